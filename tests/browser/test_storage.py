from playwright.sync_api import expect

from tests.browser.conftest import press


def test_a_warning_on_home_leads_to_the_folder_that_takes_the_space(visit):
    page = visit("researcher")
    warning = page.locator(".notice", has_text="of the quota of 16.0")
    shot(page, "home", warning)
    warning.get_by_role("link", name="See what takes the space").click()
    expect(page.locator(".card", has_text="Scratch")).to_contain_text("No quota is known here.")
    shot(page, "empty", page.get_by_role("button", name="Check again"))
    press(page, "Scan")
    page.goto("/")
    page.goto("/storage/")
    shot(page, "top", page.locator(".largest"))
    for folder in ("galaxies", "snapshots"):
        page.locator("#scan").get_by_role("link", name=folder).click()
    shot(page, "down", page.locator(".largest"))
    largest = page.locator(".largest tbody tr").first
    expect(largest).to_contain_text("8.0")
    largest.get_by_role("link", name="Show in Files").click()
    expect(page.get_by_role("link", name="halo_4.sample").first).to_be_visible()
    page.goto("/jobs/new/")
    shot(page, "composer", warning)
    page = visit("admin")
    page.goto("/clusters/sandbox/edit/")
    page.get_by_text("File systems", exact=True).click()
    page.locator("#storage").screenshot(path="/tmp/storage-console.png")


def shot(page, name, there):
    expect(there).to_be_visible()
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_timeout(400)
        page.screenshot(path=f"/tmp/storage-{name}-{width}.png", full_page=name not in ("home", "composer"))
