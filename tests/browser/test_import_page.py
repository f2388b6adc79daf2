"""The import page's own template and script, with more accounts than the demo's cluster has."""

from types import SimpleNamespace

from django.template.loader import render_to_string
from playwright.sync_api import expect

from tests.support import ROOT

ACCOUNTS = {"ana": 900, "bea": 10000, "anton": 1001}


def test_searching_and_sorting_keep_the_choices_and_the_address(browser, rf):
    people = [{"user": {"name": name, "uid": uid}, "accounts": [], "groups": []} for name, uid in ACCOUNTS.items()]
    context = {
        "layout": "components/content_only.html",
        "found": SimpleNamespace(people=people),
        "request": rf.get("/"),
    }
    html = render_to_string("clusters/import.html", context | {"csrf_token": "sample"})
    page = browser.new_page()
    page.route("**/*", lambda route: route.fulfill(content_type="text/html", body=f'<html lang="en">{html}'))
    page.goto("http://localhost/?sort=-uid")
    page.add_script_tag(path=ROOT / "clusters/static/clusters/import.js")
    shown = page.locator("td.name:visible")
    expect(shown).to_have_text(["bea", "anton", "ana"])

    page.get_by_label("Leave out: bea").check()
    page.get_by_role("searchbox").fill("AN")
    page.get_by_role("searchbox").press("Enter")
    page.get_by_role("link", name="Login").click()
    expect(shown).to_have_text(["ana", "anton"])
    expect(page).to_have_url("http://localhost/?sort=login&q=AN")
    assert page.evaluate("new FormData(document.forms[0]).getAll('left_out')") == ["bea"]
    page.close()
