"""A new folder of one person, with the pages, the API and a shell that all start in it."""

from contextlib import contextmanager
from functools import cached_property
from urllib.parse import quote, urlencode

import requests
from django.utils import timezone

from files.models import Operation
from files.operations.words import Summary
from tests.integration.conftest import new_name
from tests.support import eventually

BYTES = "application/octet-stream"
CSRF = "a" * 32


class Paused:
    """A body that has something happen before its last byte."""

    def __init__(self, data, action):
        self.data, self.action = data, action

    def __len__(self):
        return len(self.data)

    def __iter__(self):
        yield self.data[:-1]
        self.action()
        yield self.data[-1:]


class Folder:
    def __init__(self, lab, login, client, api):
        self.lab, self.login, self.client, self.api = lab, login, client, api
        self.folder = lab.sh(login.name, 'cd; mkdir "$1"; cd "$1"; pwd', new_name())

    def sh(self, program, *arguments):
        return self.lab.sh(self.login.name, f"cd {self.folder}; {program}", *arguments)

    def as_admin(self, program):
        return self.lab.as_admin(f"cd {self.folder}; {program}")

    def url(self, action, path, **query):
        return f"/files/{action}{'/' * bool(action)}?{urlencode({'path': f'{self.folder}/{path}', **query})}"

    def get(self, path="", action="", **query):
        return self.client.get(self.url(action, path, **query))

    def post(self, action, path="", **data):
        return self.client.post(self.url(action, path), data)

    @cached_property
    def token(self):
        return self.lab.gateway.token_of(self.login.user)["Authorization"]

    def send(self, method, url, data=None, headers=None, **options):
        """Through the gateway, as a transfer must go."""
        signed_in = {"Cookie": f"sessionid={self.client.session.session_key}; csrftoken={CSRF}", "X-CSRFToken": CSRF}
        own = {"Authorization": self.token} if url.startswith("/api/") else signed_in
        headers = {"Content-Type": BYTES, **own, **(headers or {})}
        return requests.request(method, self.lab.gateway.url + url, data=data, headers=headers, timeout=60, **options)

    def meanwhile(self, data, action):
        """A body, during whose upload something happens."""

        def once_begun():
            eventually(lambda: self.sh("find ~ -path '*/.upload-*/data' 2>/dev/null || true"))
            action()

        return Paused(data, once_begun)

    def upload(self, name, data, **query):
        return self.send("POST", self.url("upload", "", name=name, **query), data)

    def download(self, path):
        return self.send("GET", self.url("download", path)).content

    def names(self, path="", **query):
        return [row.name for row in self.get(path, **query).context["listing"].rows]

    def operate(self, kind, *names, path="", **fields):
        """As from the page. A folder's name ends in a slash. Gives the operation once it has ended."""
        self.post("selected", path, kind=kind, entry=[quote(name) for name in names], **fields)
        return self.settled()

    def settled(self):
        def has_ended():
            if operations.open().update(due_at=timezone.now()):
                self.lab.run("files")
            return not operations.open().exists()

        operations = Operation.objects.filter(login=self.login)
        self.lab.eventually(has_ended)
        return Summary(operations.first())

    def edit(self, path):
        """Opens the editor, and gives its Save button. Given the page of a question, that agrees to it."""
        version = self.get(path, view="text").context["version"]

        def save(text, asked=None, **fields):
            question = asked and asked.context["question"]
            consent = {"regardless": "", "stamp": question.stamp} if question else {}
            data = {"text": text.replace("\n", "\r\n"), "version": version, **consent, **fields}
            return self.client.post(self.url("save", path), data, follow=True)

        return save

    def place(self, path, **more):
        return {"cluster": self.login.cluster.slug, "path": f"{self.folder}/{path}", **more}

    def api_url(self, route, path, **query):
        return f"/api/v1/files/{route}/?{urlencode(self.place(path, **query))}"

    def put(self, path, data, **query):
        return self.send("PUT", self.api_url("content", path, **query), data)

    def replace_in_each_way(self, path):
        """Yields each text once it has been sent, with the answer."""
        yield "saved by the editor", self.edit(path)("saved by the editor")
        yield "up", self.upload(path, b"up", replace="")
        yield "put through the API, at length", self.put(path, b"put through the API, at length", replace="true")

    @contextmanager
    def on_small_disk(self):
        self.lab.as_admin(f"mount -t tmpfs -o size=256k small {self.folder}")
        try:
            yield
        finally:
            self.lab.as_admin(f"umount --lazy {self.folder}")
