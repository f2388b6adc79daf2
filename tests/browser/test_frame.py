"""What every page has: the search box, the drawer, the question before an action, and the keeping of a form."""

import gzip
import re

from playwright.sync_api import expect

from tests.browser.conftest import press, sign_in

PAGE_BYTES = 100_000


def test_the_search_box_is_used_by_keyboard_alone(visit):
    page = visit("researcher")
    page.goto("/partitions/")
    page.keyboard.press("/")
    page.keyboard.type("gpu0")
    expect(page.locator("#found a")).to_have_count(2)
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("gpu02")


def test_on_a_phone_the_sidebar_is_a_drawer_and_a_row_is_a_card(visit):
    page = visit("researcher", viewport={"width": 390, "height": 800})
    queue = page.get_by_role("navigation", name="Main").get_by_role("link", name="Queue")
    expect(queue).to_be_hidden()
    press(page, "Menu")
    queue.click()
    expect(page.locator("#queue-table td[data-label=Owner]").first).to_be_visible()
    expect(queue).to_be_hidden()


def test_a_form_outlives_its_sign_in_and_asks_before_what_cannot_be_undone(visit, demo):
    def send_after_expiry(then_who):
        page.goto("/profile/")
        page.locator("main [name=name]").fill("half typed")
        page.context.clear_cookies(name="sessionid")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Your sign-in has expired")).to_be_visible()
        sign_in(page, then_who, demo.people[then_who]["password"])
        expect(page).to_have_url(re.compile("/profile/(#tokens)?$"))
        page.wait_for_load_state()
        return page.locator("main [name=name]").input_value()

    page = visit("professor", agrees=False)
    assert send_after_expiry("coordinator") == ""
    assert send_after_expiry("coordinator") == "half typed"
    page.locator("main [name=name]").press("Enter")

    token = page.get_by_role("row", name="half typed")
    token.get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Go back").click()
    expect(token).to_be_visible()
    token.get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(token).to_have_count(0)


def test_a_page_without_an_editor_or_a_chart_loads_neither_and_stays_small(visit):
    page = visit("researcher")
    for path in ("/", "/queue/", "/jobs/", "/files/", "/projects/astro/"):
        page.goto(path)
        loaded = page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
        bodies = [page.request.get(url).body() for url in loaded if url.partition("?")[0].endswith((".js", ".css"))]
        assert not [url for url in loaded if "codemirror" in url.lower() or "uplot" in url.lower()]
        assert 20_000 < sum(len(gzip.compress(body)) for body in bodies) < PAGE_BYTES
