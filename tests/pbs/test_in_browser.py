"""One portal with both schedulers: the demo, and the real PBS server added to it."""

import re

from playwright.sync_api import expect

from tests.browser.conftest import browser, demo, fill, press, settle, visit  # noqa: F401
from tests.browser.test_composed_jobs import ends, send
from tests.pbs.conftest import SERVER, live_only
from tests.support import ROOT, manage

pytestmark = live_only

LINK = """
from pathlib import Path
from clusters.encryption import encrypt
key = encrypt(Path({key_file!r}).read_text())
cluster = Cluster.objects.get(slug="gpu-server")
Cluster.objects.filter(pk=cluster.pk).update(encrypted_operator_key=key, poll_seconds=2)
student = User.objects.get(username="student")
cluster.logins.create(user=student, name="user02", origin="linked", proof="key", encrypted_key=key)
cluster.routines.update(requested=True)
"""


def connect(demo, tmp_path):  # noqa: F811
    site = (ROOT / "examples/pbs-gpu-server.toml").read_text()
    address = f'host = "{SERVER["host"]}"\nport = {SERVER["port"]}\nhost_keys = ["{SERVER["host_key"]}"]\n'
    (tmp_path / "site.toml").write_text(re.sub(r"host = .*\nhost_keys = .*\n", address, site))
    assert manage(demo.data_dir, "load_site", tmp_path / "site.toml", **demo.settings).returncode == 0
    assert manage(demo.data_dir, "shell", "-c", LINK.format(**SERVER), **demo.settings).returncode == 0


def test_from_composing_to_output(demo, visit, tmp_path):  # noqa: F811
    connect(demo, tmp_path)
    page = visit("student")
    expect(page.locator(".offer", has_text="a6500g10q").get_by_text("New job here")).to_be_visible()

    for template, text in [
        ("Two GPUs for a minute", "In /home/user02 on a6500g10"),
        ("The whole server", "8 MPI tasks"),
    ]:
        page.goto("/jobs/new/?cluster=gpu-server")
        page.get_by_text("Templates", exact=True).click()
        page.get_by_text(template, exact=True).click()
        page.wait_for_url(re.compile("template="))
        ends(page, send(page), "Completed", text, "from a6500g10_short")

    # A job from the Slurm cluster, moved, renamed, made too large, mended and followed as it runs.
    page.goto("/jobs/new/?cluster=sandbox")
    fill(page, {"Script": '#!/bin/bash\n#SBATCH -t 600\necho "id $SLURM_JOB_ID"; sleep 300\n'})
    page.get_by_text("Move to", exact=True).click()
    page.get_by_role("button", name="GPU server").click()
    expect(page.locator("#landing")).to_contain_text("a6500g10_middle")
    fill(page, {"Job name": "Мой расчёт", "GPUs per chunk": "8"})
    press(page, "Submit job")
    press(page, "Request that instead")
    settle(page)
    expect(page.locator("#landing")).to_contain_text("a6500g10_short")
    ends(page, send(page), "Running", re.compile(r"id \d+\.vm"))
    expect(page.locator("h1")).to_have_text("Мой расчёт")
    press(page, "Cancel job")
    expect(page.locator("#job-state")).to_have_text("Cancelled")
