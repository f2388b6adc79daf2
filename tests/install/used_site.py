"""A site that has used a release: its cluster, its mail and chat servers, and a portal to visit."""

import json
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from string import Template
from urllib.parse import urljoin

import requests
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox

from portal.demo.mailbox import letters
from tests.conftest import PASSWORD
from tests.fixtures.ports import free_port
from tests.install.releases import SCRIPTS
from tests.support import eventually

# An account from before the portal, which staff import and the comparison with the cluster lists.
VETERAN = "useradd --create-home --shell /bin/bash veteran && sacctmgr -i add user veteran account=astro"


class Site:
    def __init__(self, folder, sandbox):
        self.folder, self.sandbox = folder, sandbox
        self.port, self.mail_port, self.chat_port = free_port(), free_port(), free_port()
        self.url, self.chat = f"http://127.0.0.1:{self.port}", []
        self.gate, self.site_file = sandbox.layout.root / "gate", folder / "site.toml"

    def install(self, program, data_dir):
        """With the release's helper, which stays on the cluster after the portal is upgraded."""
        layout = self.sandbox.layout
        data_dir.mkdir()
        (data_dir / "settings.env").write_text(
            f"PORTAL_URL={self.url}\nEMAIL_URL=smtp://127.0.0.1:{self.mail_port}\n"
            f"PORTAL_WEBHOOK_HOSTS=http://127.0.0.1:{self.chat_port}\n"
        )
        place = {"port": layout.port("sshd"), "host_key": self.sandbox.host_key.strip()}
        text = Template((SCRIPTS / "site.toml").read_text())
        self.site_file.write_text(text.substitute(place, helper=layout.helper, scratch=layout.root / "tmp"))
        program.run("add_admin", "admin@example.org", "--name=Sample Administrator")
        program.run("load_site", self.site_file)
        program.run("write_helper", layout.helper)
        keys = "c = Cluster.objects.get(); print(c.operator_public_key, c.ca_public_key, sep='\\n')"
        operator_key, ca_key = program.run("shell", "-v0", "-c", keys).splitlines()
        self.sandbox.trust(operator_key=operator_key, ca_key=ca_key)
        self.as_root(VETERAN)

    def use(self, program, script):
        webhook = f"http://127.0.0.1:{self.chat_port}/secret"
        self.held = program.ask(script, password=PASSWORD, gate=str(self.gate), webhook=webhook)

    def as_root(self, program):
        done = self.sandbox.run("root", "bash", "-ec", program)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def letters(self):
        return letters(self.folder / "mail", count=1000)

    def forget_messages(self):
        self.chat.clear()
        for file in self.folder.glob("mail/new/*"):
            file.unlink()

    @contextmanager
    def taking_messages(self):
        chat = self.chat

        class Webhook(BaseHTTPRequestHandler):
            def do_POST(self):
                chat.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]))
                self.send_response(200)
                self.end_headers()

        mail = Controller(Mailbox(self.folder / "mail"), "127.0.0.1", self.mail_port, server_hostname="localhost")
        with HTTPServer(("127.0.0.1", self.chat_port), Webhook) as server:
            threading.Thread(target=server.serve_forever).start()
            mail.start()
            try:
                yield
            finally:
                mail.stop()
                server.shutdown()

    @contextmanager
    def serving(self, program, **settings):
        log = self.folder / "serve.log"
        options = {"env": program.environment | settings, "cwd": program.folder, "stderr": subprocess.STDOUT}
        argv = program.argv("serve", f"--port={self.port}")
        with log.open("w") as output, subprocess.Popen(argv, stdout=output, **options) as process:
            try:
                eventually(lambda: "is ready" in log.read_text() or process.poll() is not None, 120)
                assert process.poll() is None, log.read_text()
                yield log
            finally:
                process.terminate()

    def stranger(self):
        return Visitor(self.url)

    def browser_of(self, name):
        """Still signed in from before the upgrade."""
        visitor = Visitor(self.url)
        visitor.cookies.update(self.held["cookies"][name])
        return visitor

    def api(self, token):
        visitor = Visitor(f"{self.url}/api/v1/")
        visitor.headers["Authorization"] = f"Bearer {self.held['tokens'][token]}"
        return visitor


class Visitor(requests.Session):
    def __init__(self, base):
        super().__init__()
        self.base, self.trust_env = base, False
        self.headers["Connection"] = "close"  # Or the portal would wait for it before stopping.

    def request(self, method, url, **options):
        return super().request(method, urljoin(self.base, url), timeout=60, **options)

    def read(self, url, **query):
        response = self.get(url, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def fill(self, url, **fields):
        """Opens a page, and sends its form."""
        page = self.get(url)
        return self.post(page.url, data=fields | {"csrfmiddlewaretoken": self.cookies["csrftoken"]})
