"""docs/install.md, followed from an empty virtualenv to a student's job."""

import json
import re
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
import tomli_w
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox
from playwright.sync_api import expect

from portal.demo.mailbox import letters
from tests.browser.conftest import AGREE, fill, press
from tests.browser.test_apps import in_its_own_tab
from tests.browser.test_terminal import run
from tests.conftest import PASSWORD
from tests.fixtures.ports import free_port
from tests.fixtures.running_demo import RunningDemo
from tests.fixtures.sample_app import as_a_sites_app
from tests.support import ROOT, blocks_of, eventually, listens

pytestmark = pytest.mark.several_users
# The first and fourth blocks need a machine of their own, with systemd.
_, INSTALL, CONFIGURE, _, DOCTOR = blocks_of("install.md")


def typed(environment, lines):
    done = subprocess.run(
        ["bash", "-ec", lines], cwd=environment["HOME"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(home, environment):
    path = typed(environment, INSTALL.replace("~/source", str(next(home.glob("*.whl")))) + "echo $PATH").splitlines()[
        -1
    ]
    return environment | {"PATH": path}


@contextmanager
def running(argv, port, **options):
    with subprocess.Popen(argv, **options) as process:
        try:
            eventually(lambda: listens(port), 90)
            yield
        finally:
            process.terminate()


def nginx(folder, port, portal_port):
    names = "subjectAltName=DNS:localhost,DNS:*.apps.localhost"
    certificate = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext {names}"
    subprocess.run(
        ["openssl", *certificate.split(), "-keyout", folder / "privkey.pem", "-out", folder / "fullchain.pem"],
        check=True,
    )
    site = "".join((ROOT / "deploy" / name).read_text() for name in ("nginx.conf", "nginx-apps.conf"))
    for theirs, ours in {
        "listen 80": f"listen 127.0.0.1:{free_port()}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8000": f"127.0.0.1:{portal_port}",
        "/etc/letsencrypt/live/portal.example.org": folder,
        "/etc/letsencrypt/live/apps.example.org": folder,
        "*.apps.example.org": "*.apps.localhost",
        "/var/log/nginx": folder,
    }.items():
        site = site.replace(theirs, str(ours))
    (folder / "nginx.conf").write_text(f"daemon off; pid {folder}/pid; events {{}} http {{ {site} }}")
    return running(["/usr/sbin/nginx", "-e", "stderr", "-c", folder / "nginx.conf"], port)


def set_password(page, button):
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    press(page, button)


def use_a_terminal_and_an_app(student, installed, folder):
    student.get_by_role("link", name="Terminal", exact=True).click()
    run(student, "echo $(whoami)-$((6 * 7))", "student-42")

    site = {"clusters": [{"slug": "lab", "jobs": {"apps": [as_a_sites_app("sample")]}}]}
    (folder / "apps.toml").write_text(tomli_w.dumps(site))
    typed(installed, f"cluster-portal load_site {folder / 'apps.toml'}")
    with in_its_own_tab(student, "sample") as tab:
        expect(tab.locator("body")).to_contain_text('"X-Forwarded-Proto": "https"')
        assert "Cookie" not in json.loads(tab.locator("body").inner_text())["headers"]
    cookies = {cookie["name"] for cookie in student.context.cookies()}
    assert {"__Host-sessionid", "__Host-csrftoken", "__Host-cluster-portal-entry"} <= cookies


def test_the_page_leads_from_nothing_to_a_students_job(installed, unprepared, browser, tmp_path):
    def as_root(lines):
        done = unprepared.run("root", "bash", "-e", stdin=lines)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def link_mailed(subject):
        letter = eventually(lambda: next((one for one in letters(tmp_path / "mail") if subject in one.subject), None))
        return re.search(r"https://\S+", letter.body)[0]

    https, http, smtp = free_port(), free_port(), free_port()
    names = CONFIGURE.replace("portal.example.org\n", f"localhost:{https}\n").replace(
        "mail.example.org:25", f"127.0.0.1:{smtp}"
    )
    trust = {"SSL_CERT_FILE": str(tmp_path / "fullchain.pem")}
    installed = installed | trust | {"PORTAL_APPS_URL": f"https://*.apps.localhost:{https}"}
    with ExitStack() as stack:
        (mail := Controller(Mailbox(tmp_path / "mail"), hostname="127.0.0.1", port=smtp)).start()
        stack.callback(mail.stop)
        first_link = typed(installed, names).split()[-1]
        stack.enter_context(
            running(["cluster-portal", "serve", f"--port={http}"], http, env=installed, cwd=installed["HOME"])
        )
        stack.enter_context(nginx(tmp_path, https, http))
        admin, student = (stack.enter_context(browser.new_context(ignore_https_errors=True)).new_page() for _ in "ab")
        student.add_init_script(AGREE)

        admin.goto(first_link)
        set_password(admin, "Set password")
        admin.get_by_role("link", name="Connect a cluster").click()
        place = {"Login node": "127.0.0.1", "Port": str(unprepared.layout.port("sshd"))}
        fill(admin, {"Name": "Lab", "Short name": "lab", **place, "Default account (everyone joins it)": "general"})
        admin.get_by_label("What the portal does").select_option(label="Also create accounts")
        press(admin, "Save")
        assert admin.locator("#fingerprint").inner_text() in as_root(admin.locator("#fingerprint-command").inner_text())
        press(admin, "They are the same")
        with admin.expect_download() as download:
            admin.get_by_role("link", name="Download the helper").click()
        shutil.copy(download.value.path(), unprepared.layout.home("root") / "cluster-portal-helper")
        for lines in 2 * admin.locator(".root-lines").all_inner_texts():
            as_root(lines)
        press(admin, "Check")
        expect(admin.locator("#checks")).to_contain_text("The operator may manage access")
        expect(admin.locator("#checks")).not_to_contain_text("Fails")
        assert "FAILED" not in typed(installed, DOCTOR)

        student.goto(f"https://localhost:{https}/")
        student.get_by_role("link", name="Request an account").click()
        student.get_by_text("My professor is not listed").click()
        fill(
            student,
            {
                "Full name": "Sample Student",
                "E-mail": "student@example.org",
                "Login": "student",
                "Affiliation": "Physics",
            },
        )
        fill(
            student,
            {
                "Your professor's name": "Sample Professor",
                "Your professor's e-mail": "professor@example.org",
                "Purpose": "Work",
            },
        )
        student.get_by_label("I accept the usage policy").check()
        press(student, "Send request")
        student.goto(status_page := link_mailed("Confirm"))
        press(student, "Confirm my e-mail address")
        admin.get_by_role("link", name="Requests").click()
        admin.get_by_role("link", name="Sample Student").click()
        press(admin, "List this professor, and ask them")
        press(admin, "Approve")
        expect(student.locator(".steps .done")).to_have_count(5)
        set_password(student, "Set password and sign in")
        student.get_by_role("link", name="New job", exact=True).first.click()
        press(student, "Submit job")
        expect(student.locator("#job-state")).to_have_text("Completed")

        eventually(lambda: as_root("sacct -nX -u student -o State").split() == ["COMPLETED"])
        assert set(re.findall(r"(?m)^\w+", typed(installed, DOCTOR))) == {"ok"}
        student.get_by_role("link", name="Files").click()
        student.get_by_label("Upload files").set_input_files(
            {"name": "large", "mimeType": "text/plain", "buffer": b"x" * 12_000_000}
        )
        eventually(lambda: as_root("stat -c %s ~student/large || true").strip() == "12000000")
        use_a_terminal_and_an_app(student, installed, tmp_path)
        press(student, "Русский")
        expect(student.get_by_role("link", name="Очередь", exact=True)).to_be_visible()
    assert status_page.split("/")[-2] not in (tmp_path / "cluster-portal.log").read_text()


def test_the_demo_runs_from_a_git_address(installed, home, tmp_path, monkeypatch):
    typed(installed, f"pip uninstall --yes cluster-portal; pip install git+file://{ROOT}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    demo = RunningDemo(tmp_path)
    demo.program = [str(home / "env/bin/cluster-portal")]
    try:
        demo.start()
        page = typed(installed, f"curl -sSf -H 'Accept-Language: ja' {demo.url}/ {demo.url}/static/portal/tokens.css")
        licences = typed(installed, f"curl -sSf {demo.url}/static/libraries/LICENSES.txt")
        editor = typed(installed, f"curl -sSf {demo.url}/static/libraries/codemirror.js")
    finally:
        demo.stop()
        demo.sandbox.wipe()
    assert ("サインイン" in page, "--accent" in page) == (True, True)
    assert ("@codemirror/view" in licences, "EditorView" in editor) == (True, True)
