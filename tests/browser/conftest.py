"""The demo itself, with its own sandbox, Redis, worker and mail server, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from portal.sandbox.cluster import PROGRAMS
from portal.sandbox.layout import PATH
from tests.fixtures.running_demo import CHROMIUM, RunningDemo, launch_chromium
from tests.postgresql import own_database
from tests.support import missing, quicken_logins

# The demo shares the processors with the other tests' sandboxes.
PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)

# Answers yes when the page asks whether the person is sure.
AGREE = """new MutationObserver(() => document.querySelector("#confirm[open] [data-answer]")?.click())
  .observe(document, { subtree: true, attributeFilter: ["open"] })"""


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    if absent := [name for name in (*PROGRAMS, "redis-server") if not shutil.which(name, path=PATH)]:
        missing(f"{', '.join(absent)} not installed; bin/test installs them")
    demo = RunningDemo(tmp_path_factory.mktemp("demo"), own_database())
    try:
        demo.start()
        quicken_logins(demo.sandbox)
        yield demo
    finally:
        demo.stop()
        demo.sandbox.wipe()
    assert "Traceback" not in demo.log.read_text()


# Not for the whole session: Playwright's event loop would make Django refuse the other tests' queries.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        missing("Chromium is not installed; bin/test installs it")
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def visit(browser, demo):
    """A page for a visitor of their own, signed in if `who` is given. A script error fails the test."""
    contexts, errors = [], []

    def visit(who=None, agrees=True, **options):
        contexts.append(browser.new_context(base_url=demo.url, **options))
        contexts[-1].set_default_timeout(PATIENCE_MS)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.on(
            "dialog", lambda dialog: dialog.accept() if dialog.type == "beforeunload" else errors.append(dialog.message)
        )
        if agrees:
            page.add_init_script(AGREE)
        if who:
            page.goto("/sign-in/")
            sign_in(page, who, demo.people[who]["password"])
        return page

    yield visit
    for context in contexts:
        context.close()
    assert errors == []


def sign_in(page, name, password):
    page.get_by_label("E-mail or username").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")


def press(page, button):
    page.get_by_role("button", name=button, exact=True).click()


def choose(page, action):
    """From the menu of a folder or a file."""
    page.get_by_text("More", exact=True).click()
    page.locator(".menu").get_by_text(action, exact=True).click()


def create(page, name, kind="New folder"):
    press(page, "New")
    page.get_by_role("dialog").get_by_label("Name", exact=True).fill(name)
    press(page, kind)


def fill(page, fields):
    """An editor's textarea has its label too, until the editor has loaded."""
    for label, value in fields.items():
        page.get_by_label(label, exact=True).and_(page.locator(":not(textarea[data-editor])")).fill(value)


def edited(page):
    """The hidden field that holds all of an editor's text. The editor itself draws only the lines in view."""
    return page.locator("textarea[data-editor]")


def settle(page):
    """Wait until the composer has had the answer to everything typed."""
    page.wait_for_timeout(200)
    expect(page.locator("#composer")).not_to_have_attribute("aria-busy", "true")


def submit(page, name, commands, partition="batch"):
    page.goto("/jobs/new/")
    fill(page, {"Script": f"#!/bin/bash\n{commands}\n", "Job name": name})
    page.get_by_label("Partition", exact=True).select_option(partition)
    press(page, "Submit job")
    return page.locator("#job-state")
