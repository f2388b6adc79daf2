"""A browser rewrites a form's text in ways of its own, which no other test would see."""

import re

from playwright.sync_api import expect

from tests.browser.conftest import fill, settle

SCRIPT = b"#!/bin/bash\n# simula\xe7\xe3o\nsed 's/\r$//' in.txt\n"


def test_a_script_that_is_not_utf_8_is_edited_and_downloaded_with_its_bytes(visit):
    page = visit("student")
    page.goto("/jobs/new/")
    page.locator("#upload").set_input_files({"name": "old.sh", "mimeType": "text/plain", "buffer": SCRIPT})
    expect(page.locator("textarea[name=script]")).to_have_value(re.compile("simula"))
    fill(page, {"Time limit": "5m"})
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.path().read_bytes() == SCRIPT.replace(b"\n", b"\n#SBATCH --time=00:05:00\n", 1)
