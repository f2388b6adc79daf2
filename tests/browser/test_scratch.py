"""The card that says what became of a job's files in scratch."""

from playwright.sync_api import expect

from tests.browser.conftest import edited, fill, press, settle
from tests.browser.test_composed_jobs import use

COMMANDS = "echo new >history.log; echo model >model.pt"


def test_on_a_phone_both_versions_are_reached_and_a_second_fetch_loses_no_edit(visit, demo):
    def at_home(program):
        return demo.sandbox.run("student", "bash", "-c", f"mkdir -p ~/card; cd ~/card; {program}").stdout

    at_home("echo old >history.log")
    page = visit("student", viewport={"width": 390, "height": 800})
    page.goto("/jobs/new/")
    fill(page, {"Script": f"#!/bin/bash\n{COMMANDS}\n", "Folder": "~/card"})
    use(page, "Work in scratch", {"Copy back": "history.log"})
    settle(page)
    press(page, "Submit job")
    expect(page.get_by_text("Not copied back:")).to_contain_text("model.pt")
    expect(page.locator("#job-script")).to_contain_text(COMMANDS)
    expect(page.locator("#job-script")).not_to_contain_text("stage_note")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_role("link", name="history.log.kept-").click()
    expect(edited(page)).to_have_value("new\n")

    for button in ("Fetch it", "Fetch it again"):
        page.go_back()
        press(page, button)
        expect(page.locator("#log")).to_contain_text("Copied to")
        expect(page.locator("#job-state")).to_have_text("Completed")
        at_home("echo edited | tee -a scratch.kept-*/model.pt")
    assert at_home("cat scratch.kept-*/model.pt.~1~") == "model\nedited\n"
    page.go_back()
    page.get_by_role("link", name="scratch.kept-").click()
    expect(page.get_by_role("link", name="model.pt", exact=True)).to_be_visible()
