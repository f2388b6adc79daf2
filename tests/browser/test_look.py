import pytest
from playwright.sync_api import expect

from tests.browser.conftest import press

PAGES = {
    None: ["/", "/apply/", "/apply/professor/", "/apply/sent/", "/api/v1/docs/", "/claim/", "/sign-in/", "/password/"],
    "researcher": [
        "/",
        "/jobs/",
        "/jobs/new/",
        "/jobs/new/?cluster=pbs-sample",
        "/files/",
        "/files/trash/",
        "/files/operations/",
        "/storage/",
        "/interactive/",
        "/apps/",
        "/apps/jupyterlab/",
        "/sessions/",
        "/usage/",
        "/usage/waste/",
        "/jobs/history/",
        "/search/?q=a",
        "/demo/components/",
        "/notices/",
        "/run-now/",
        "/nodes/?view=grid",
        "/nodes/sandbox/gpu02/",
        "/templates/",
        "/queue/",
        "/nodes/",
        "/partitions/",
        "/projects/",
        "/profile/",
        "/profile/keys/",
        "/profile/sign-on/",
        "/profile/second-factor/",
        "/renew/",
        "/profile/locale/",
        "/password/change/",
        "/projects/astro/",
    ],
    "admin": [
        "/requests/",
        "/requests/access/1/",
        "/projects/astro/",
        "/projects/astro/edit/",
        "/projects/astro/archive/",
        "/console/health/",
        "/console/outbox/",
        "/people/",
        "/people/6/",
        "/people/6/edit/",
        "/people/new/",
        "/classes/new/",
        "/clusters/",
        "/clusters/new/",
        "/clusters/sandbox/edit/",
        "/clusters/sandbox/retire/",
        "/console/site-file/",
        "/clusters/sandbox/connection/",
        "/requests/preferences/",
        "/console/site/",
        "/console/site/announcements/new/",
        "/console/site/sizes/",
        "/console/site/snippets/new/",
        "/clusters/sandbox/import/",
        "/usage/ledger/sandbox/earlier/?show=all",
        "/audit/",
        "/demo/mail/",
    ],
}
EVERYONE = ["Home", "New job", "Queue", "Nodes", "Partitions", "Usage", "Projects"]


@pytest.mark.parametrize("who", PAGES)
def test_no_page_is_wider_than_a_phone(visit, who):
    page = visit(who, viewport={"width": 390, "height": 800})
    for path in PAGES[who]:
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
        assert not page.evaluate("[...document.querySelectorAll('.table')].some(t => t.scrollWidth > t.clientWidth)"), (
            path
        )


@pytest.mark.parametrize(
    ("who", "more"),
    [
        ("student", {"Terminal", "Apps", "Sessions", "My jobs", "Files", "Storage"}),
        ("professor", {"Requests", "People", "Yearly review"}),
        (
            "admin",
            {"Requests", "People", "Console", "The site", "Clusters", "All sessions", "Health", "Outbox", "Audit"}
            | {"Offboarding", "Yearly review"},
        ),
    ],
)
def test_the_navigation_follows_the_role(visit, who, more):
    links = visit(who).get_by_role("navigation", name="Main").get_by_role("link").all_inner_texts()
    assert {link.rstrip(" \n0123456789") for link in links} == {*EVERYONE, *more}


def test_the_theme_follows_the_system_until_it_is_switched(visit):
    page = visit(color_scheme="dark")
    page.goto("/")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
    press(page, "Switch between light and dark")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_an_open_page_says_so_while_the_portal_does_not_answer(visit):
    page = visit("researcher")
    page.goto("/nodes/")
    notice = page.get_by_text("The portal is not answering")
    expect(notice).to_be_hidden()
    page.route("**/nodes/", lambda route: route.abort())
    expect(notice).to_be_visible(timeout=15000)
    page.unroute("**/nodes/")
    expect(notice).to_be_hidden(timeout=15000)


def test_a_refresh_keeps_focus_scroll_and_selection(visit):
    page = visit("researcher", viewport={"width": 660, "height": 800})  # Any narrower, and its rows are cards.
    page.goto("/queue/")
    table = page.locator("#queue-table")
    page.get_by_role("link", name="Cores").focus()
    table.evaluate("box => { box.scrollLeft = 20; box.dataset.old = '' }")
    page.locator("#live").evaluate("live => { live.dataset.tag = 'out of date' }")  # Or the answer may be 304.

    expect(page.locator("[data-old]")).to_have_count(0)
    expect(page.get_by_role("link", name="Cores")).to_be_focused()
    assert table.evaluate("box => box.scrollLeft") == 20

    page.locator("h1").select_text()
    for _ in range(2):
        with page.expect_response(lambda response: "/queue/" in response.url):
            pass
    assert page.evaluate("getSelection().toString()") == "Queue"
