from html.parser import HTMLParser
from io import BytesIO

import pytest
from PIL import Image


class Page(HTMLParser):
    """A console page, whose form is sent as a browser would send it."""

    def __init__(self, client, response):
        super().__init__()
        self.client, self.text, self.status = client, response.text, response.status_code
        self.values, self.action, self._open = {}, None, None
        form = self.text.partition('class="with-preview"')[2]
        self.feed(form.partition("</form>")[0])
        self.preview = form.partition('class="preview"')[2]

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "form":
            self.action = attrs["action"]
        elif tag in ("textarea", "select"):
            self._open = tag, attrs["name"]
        elif tag == "option" and ("selected" in attrs or self._open[1] not in self.values):
            self.values[self._open[1]] = attrs["value"]
        elif tag == "input" and attrs["type"] == "checkbox":
            self.values |= {attrs["name"]: "on"} if "checked" in attrs else {}
        elif tag == "input" and attrs["type"] != "file":
            self.values[attrs["name"]] = attrs.get("value", "")

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self._open = None

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] = data.removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")

    def send(self, **typed):
        return Page(self.client, self.client.post(self.action, self.values | typed, follow=True))


@pytest.fixture
def open_page(people, as_user):
    def open_page(path=""):
        client = as_user(people.admin)
        return Page(client, client.get(f"/console/site/{path}"))

    return open_page


def picture(kind="PNG", size=(40, 20), colour="red"):
    Image.new("RGB", size, colour).save(file := BytesIO(), kind)
    return file.getvalue()
