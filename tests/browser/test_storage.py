import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import press


@pytest.mark.several_users
def test_a_warning_on_home_leads_to_the_folder_that_takes_the_space(visit):
    page = visit("researcher")
    warning = page.locator(".notice", has_text="of the quota of 16.0")
    warning.get_by_role("link", name="See what takes the space").click()
    expect(page.locator(".card", has_text="Scratch")).to_contain_text("No quota is known here.")
    expect(page.locator(".card", has_text="Astrophysics")).to_contain_text(re.compile(r"of 1\.0.GB"))
    press(page, "Scan")
    expect(page).to_have_url(re.compile("scan="))
    page.goto("/")
    page.goto("/storage/")
    for folder in ("galaxies", "snapshots"):
        page.locator("#scan").get_by_role("link", name=folder).click()
    largest = page.locator(".largest tbody tr").first
    expect(largest).to_contain_text("8.0")
    largest.get_by_role("link", name="Show in Files").click()
    expect(page.get_by_role("link", name="halo_4.sample").first).to_be_visible()
    page.goto("/jobs/new/")
    expect(warning).to_be_visible()
