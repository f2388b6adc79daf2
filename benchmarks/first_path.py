"""Times the path from a request to a finished job, on a demo of its own.

Usage: .venv/bin/python -m benchmarks.first_path
"""

import json
import statistics
import tempfile
import time
from http.cookiejar import CookieJar
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, Request, build_opener

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.installation import Machine
from benchmarks.timing import timed, wait_for
from tests.fixtures.running_demo import RunningDemo, launch_chromium

ROUNDS = 7


class Visitor:
    """Someone at the pages, without a browser."""

    def __init__(self, demo: RunningDemo, who: str = "") -> None:
        self.cookies = CookieJar()
        self.opener = build_opener(HTTPCookieProcessor(self.cookies))
        if who:
            self.post(f"{demo.url}/sign-in/", username=who, password=demo.people[who]["password"])

    def get(self, url: str) -> str:
        return str(self.opener.open(url).read().decode())

    def post(self, url: str, **fields: object) -> None:
        self.get(url)
        token = next(cookie.value for cookie in self.cookies if cookie.name == "csrftoken")
        self.opener.open(url, urlencode({"csrfmiddlewaretoken": token, **fields}).encode())


def api(demo: RunningDemo, who: str, path: str, **body: str) -> Any:
    headers = {"Authorization": f"Bearer {demo.people[who]['token']}"}
    request = Request(f"{demo.url}/api/v1/{path}", urlencode(body).encode() or None, headers)
    return json.load(build_opener().open(request))


def account_approval(demo: RunningDemo, number: int) -> float:
    """From the professor's POST until the status page has every step done."""
    name, applicant, professor = f"sample{number}", Visitor(demo), Visitor(demo, "professor")
    form = applicant.get(f"{demo.url}/apply/")
    supervisor = form.partition('">Sample Professor')[0].rpartition('"')[2]
    details = {"name": name, "login": name, "email": f"{name}@example.org", "affiliation": "-", "purpose": "-"}
    applicant.post(f"{demo.url}/apply/", supervisor=supervisor, accept_policy="on", **details)
    status_page = wait_for(lambda: demo.link_mailed(f"{name}@example.org", "Confirm"))
    applicant.post(status_page, step="confirm")
    request_page = wait_for(lambda: demo.link_mailed("professor@example.org", name))

    began = time.monotonic()
    professor.post(request_page, decision="approve")
    wait_for(lambda: (page := applicant.get(status_page)).count('class="done"') == page.count("<strong>"))
    return time.monotonic() - began


def project_approval(demo: RunningDemo) -> float:
    """From the coordinator's POST until the request is active."""
    path = f"access-requests/{api(demo, 'student', 'access-requests/', project='astro', reason='-')['id']}/"
    began = time.monotonic()
    api(demo, "coordinator", f"{path}approve/", reason="-")
    wait_for(lambda: api(demo, "student", path)["state"] == "active")
    seconds = time.monotonic() - began
    api(demo, "coordinator", f"{path}revoke/", reason="-")
    time.sleep(3)
    return seconds


def job_end_to_page(demo: RunningDemo, page: Page, number: int) -> float:
    """From the job's last command until its open page says so. The lengths vary, to miss the polls' rhythm."""
    script = f"#!/bin/bash\nsleep {2 + number * 0.37}\ndate +%s.%N\n"
    job = api(demo, "student", "jobs/", cluster="sandbox", script=script)
    page.goto(f"{demo.url}/jobs/{job['id']}/")
    page.locator("#job-state .good").wait_for(state="attached")
    shown_at = time.time()
    return shown_at - float(api(demo, "student", f"jobs/{job['id']}/output/"))


def bare_provisioning(demo: RunningDemo, number: int) -> float:
    """The commands that an administrator would type."""
    name, owner = f"byhand{number}", demo.sandbox.layout.owner
    commands = f"useradd -m {name}; sacctmgr -i add user {name} account=general; sacctmgr show assoc user={name}"
    return timed(lambda: demo.sandbox.run(owner, "bash", "-c", commands))


def memory_mb(pid: int) -> float:
    """The sandbox's daemons are detached, and so are not among the demo's children."""
    root = psutil.Process(pid)
    return sum(process.memory_full_info().pss for process in [root, *root.children(recursive=True)]) / 1e6


def show(what: str, samples: list[float], baseline: list[float] | None = None) -> None:
    median = statistics.median(samples)
    ratio = f", {median / statistics.median(baseline):.1f}x the bare commands" if baseline else ""
    print(f"{what}: median {median:.1f} s, worst {max(samples):.1f} s of {len(samples)}{ratio}", flush=True)


def measure(demo: RunningDemo) -> None:
    bare = [bare_provisioning(demo, number) for number in range(ROUNDS)]
    show("Account approved to proven", [account_approval(demo, number) for number in range(ROUNDS)], bare)
    show("Project access approved to proven", [project_approval(demo) for _ in range(ROUNDS)], bare)
    with sync_playwright() as playwright:
        page = demo.signed_in(launch_chromium(playwright), "student")
        show("Job ends to its page shows it", [job_end_to_page(demo, page, number) for number in range(ROUNDS)])
    time.sleep(30)
    print(f"The demo at rest, summed PSS: {memory_mb(demo.process.pid):.0f} MB")


def measure_serve(data_dir: Path) -> None:
    """From an empty data directory until it says that it is ready."""
    machine = Machine(data_dir)
    machine.start()
    try:
        seconds = timed(lambda: wait_for(lambda: "is ready at" in machine.log.read_text()))
        time.sleep(30)
        print(f"serve ready: {seconds:.1f} s; at rest, summed PSS: {memory_mb(machine.process.pid):.0f} MB", flush=True)
    finally:
        machine.stop()


def main() -> None:
    with tempfile.TemporaryDirectory() as data_dir:
        measure_serve(Path(data_dir, "alone"))
        demo = RunningDemo(Path(data_dir))
        try:
            print(f"Demo ready, first start: {timed(demo.start):.1f} s", flush=True)
            demo.stop()
            print(f"Demo ready, second start: {timed(demo.start):.1f} s", flush=True)
            measure(demo)
        finally:
            demo.stop()
            demo.sandbox.wipe()


if __name__ == "__main__":
    main()
