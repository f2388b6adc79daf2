import pytest
from playwright.sync_api import expect

from tests.browser.conftest import fill, press

pytestmark = pytest.mark.several_users


def test_sharing_a_folder_from_files_and_taking_it_back(visit, demo):
    def student_reads():
        return demo.sandbox.run("student", "cat", f"{folder}/file").returncode == 0

    folder = f"{demo.sandbox.layout.root}/tmp/sample-results"
    made = 'umask 077; mkdir "$0" && echo hello >"$0/file"'
    assert demo.sandbox.run("researcher", "bash", "-c", made, folder).returncode == 0
    page = visit("researcher")
    page.goto(f"/files/?path={folder}")
    page.get_by_role("link", name="Share", exact=True).click()
    fill(page, {"A colleague's login": "student"})
    press(page, "Share")
    expect(page.locator("#sharing .state.good")).to_have_text("Shared")
    expect(page.get_by_role("row", name="student Read", exact=True)).to_be_visible()
    assert student_reads()

    page.get_by_role("link", name="Shared with me").click()
    expect(page.get_by_role("row", name="Sample Postdoc")).to_contain_text("/home/postdoc/survey")
    press(page, "Stop sharing")
    expect(page.get_by_text("To share a folder, open it in Files")).to_be_visible()
    assert not student_reads()
    assert demo.sandbox.run("student", "cat", "/home/postdoc/survey/catalogue.csv").returncode == 0
