"""A new folder of one person, with the pages, the API and a shell that all start in it."""

from contextlib import contextmanager
from urllib.parse import urlencode

from tests.integration.conftest import new_name

BYTES = "application/octet-stream"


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

    def upload(self, name, data, **query):
        return self.client.post(self.url("upload", "", name=name, **query), data, content_type=BYTES)

    def download(self, path):
        return b"".join(self.get(path, "download"))

    def edit(self, path):
        """Opens the editor, and gives its Save button. Given the page of a question, that agrees to it."""
        version = self.get(path).context["version"]

        def save(text, asked=None, **fields):
            consent = {"regardless": "", "stamp": asked.context["question"].stamp} if asked else {}
            data = {"text": text.replace("\n", "\r\n"), "version": version, **consent, **fields}
            return self.client.post(self.url("save", path), data, follow=True)

        return save

    def place(self, path, **more):
        return {"cluster": self.login.cluster.slug, "path": f"{self.folder}/{path}", **more}

    def api_url(self, route, path, **query):
        return f"/api/v1/files/{route}/?{urlencode(self.place(path, **query))}"

    def put(self, path, data, **query):
        return self.api.put(self.api_url("content", path, **query), data, content_type=BYTES)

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
