"""The real apps, as the demo offers them."""

import json
import re
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from portal.demo.apps import FOLDER
from tests.browser.conftest import fill, press
from tests.support import eventually

WRITE_A_RUN = """
from tensorboard.summary import Writer
writer = Writer("runs")
for step in range(20):
    writer.add_scalar("sample-loss", 1 / (step + 1), step)
writer.close()
"""
# From one app's page. Each must fail, or be sent without the portal's cookies.
REACH_OUT = """async (portal) => {
  const read = await fetch(`${portal}/api/v1/jobs/`, { credentials: "include" }).then(() => "read", () => "refused");
  return [read, document.cookie.includes("cluster-portal") || document.cookie.includes("sessionid")];
}"""


@pytest.fixture
def page(visit):
    return visit("student")


@pytest.fixture
def home(demo):
    def run(program, *arguments):
        return demo.sandbox.run("student", "bash", "-c", program, "bash", *arguments).stdout.strip()

    return run


@contextmanager
def session(page, app, folder="~"):
    page.get_by_role("link", name="Apps", exact=True).click()
    page.get_by_role("link", name=app, exact=True).click()
    fill(page, {"Time limit": "20m", "Folder": folder})
    press(page, "Start session")
    link = page.get_by_role("link", name="Open", exact=True)
    expect(link).to_be_visible(timeout=120_000)
    details = page.url
    try:
        yield link
    finally:
        page.goto(details)
        press(page, "End session")
        page.wait_for_url("**/sessions/")


@contextmanager
def in_its_own_tab(page, app, folder="~"):
    with session(page, app, folder) as link:
        with page.context.expect_page() as opened:
            link.click()
        with opened.value as tab:
            tab.set_default_timeout(120_000)
            yield tab


def test_a_notebook_cell_runs_in_jupyterlab(page, demo, home):
    with in_its_own_tab(page, "JupyterLab") as tab:
        tab.locator(".jp-LauncherCard[data-category=Notebook]").first.click()
        assert re.match(r"http://[0-9a-f]{32}\.localhost:\d+/lab", tab.url)
        expect(tab.get_by_text("| Idle")).to_be_visible(timeout=120_000)
        tab.locator(".jp-Cell .cm-content").first.fill("import os; print(6 * 7, 'in job', os.getenv('SLURM_JOB_NAME'))")
        tab.keyboard.press("Shift+Enter")
        expect(tab.locator(".jp-OutputArea-output")).to_have_text("42 in job jupyterlab")
        assert home(
            'cat /tmp/cluster-portal.*/run/kernel-*.json | grep -o \'"transport": "[a-z]*"\' | sort -u'
        ).endswith('"ipc"')
        assert tab.evaluate(REACH_OUT, demo.url) == ["refused", False]

        address = tab.url
        tab.context.clear_cookies(name="cluster-portal-entry")
        tab.goto(address)  # As from a bookmark.
        assert tab.url.startswith(address.partition("/lab")[0])

        cells = [{"cell_type": "raw", "metadata": {}, "source": "Opened from Files"}]
        notebook = json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})
        home('mkdir -p "my work"; echo "$1" >"my work/é #1.ipynb"', notebook)
        tab.goto(f"{demo.url}/files/?{urlencode({'path': 'my work/é #1.ipynb'})}")
        tab.get_by_role("link", name="Open in JupyterLab").click()
        expect(tab.locator(".jp-Cell", has_text="Opened from Files")).to_be_visible(timeout=120_000)

    page.goto("/apps/jupyterlab/")
    expect(page.get_by_label("Time limit")).to_have_value("20m")


def test_a_file_is_saved_in_vs_code(page, home):
    home("mkdir -p code; echo first >code/notes.txt")
    with in_its_own_tab(page, "VS Code", "~/code") as tab:
        tab.get_by_role("button", name="Yes, I trust the authors").click()
        tab.get_by_role("treeitem", name="notes.txt").click()
        tab.locator(".view-line", has_text="first").click()
        tab.keyboard.press("Control+End")
        tab.keyboard.insert_text("second")
        tab.keyboard.press("Control+S")
        eventually(lambda: home("cat code/notes.txt").split() == ["first", "second"], 60)


def test_a_command_is_typed_on_the_desktop_which_nobody_else_can_open(page, demo, home):
    with session(page, "Desktop") as link:
        link.click()
        expect(page.locator("#connection")).to_be_hidden()

        def typed():
            page.locator("#screen canvas").click(position={"x": 200, "y": 150})
            page.keyboard.type("\nprintenv DISPLAY >display\n", delay=20)
            return home("sleep 1; cat display")

        display = eventually(typed, 90)
        if demo.sandbox.layout.several_users:
            refused = demo.sandbox.run("researcher", "xterm", "-display", display, "-e", "true")
            assert "Authorization required" in refused.stderr


def test_tensorboard_draws_a_chart(page, home):
    home('"$1" -c "$2"', str(FOLDER / "tensorboard/bin/python"), WRITE_A_RUN)
    with in_its_own_tab(page, "TensorBoard", "~/runs") as tab:
        card = tab.locator("scalar-card", has_text="sample-loss")
        expect(card.locator("line-chart svg path").first).to_be_attached(timeout=120_000)


def test_a_sites_own_app_works(page):
    with in_its_own_tab(page, "Streamlit") as tab:
        expect(tab.get_by_role("heading", name="Welcome to Streamlit")).to_be_visible(timeout=120_000)
