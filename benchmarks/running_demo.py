"""Drives a demo from outside, as its users do. The browser tests use it too."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, Playwright

from benchmarks.ports import free_port
from portal.demo.mailbox import letters
from portal.sandbox import Sandbox

START_SECONDS = 180
CHROMIUM = shutil.which(os.environ.get("PORTAL_TEST_BROWSER", "chromium-headless-shell")) or shutil.which("chromium")


def launch_chromium(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic", "--disable-gpu"])


class RunningDemo:
    def __init__(self, data_dir: Path, settings: dict[str, str] | None = None) -> None:
        self.settings = {
            "PORTAL_DATA_DIR": str(data_dir),
            "DJANGO_SETTINGS_MODULE": "portal.settings",
            **(settings or {}),
        }
        self.program = [sys.executable, "-m", "django"]
        self.data_dir = data_dir
        self.sandbox = Sandbox(data_dir)
        self.log = data_dir / "demo.log"

    def start(self) -> None:
        with self.log.open("w") as log:
            argv = [*self.program, "demo", f"--port={free_port()}"]
            self.process = subprocess.Popen(argv, env=os.environ | self.settings, stdout=log, stderr=log)
        deadline = time.monotonic() + START_SECONDS
        while "Press Ctrl-C" not in self.log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"The demo did not start:\n{self.log.read_text()}")
            time.sleep(0.05)
        described = json.loads((self.data_dir / "demo.json").read_text())
        self.url: str = described["url"]
        self.people: dict[str, dict[str, Any]] = described["people"]

    def stop(self) -> int:
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(START_SECONDS)

    def signed_in(self, browser: Browser, who: str) -> Page:
        page = browser.new_page()
        page.goto(f"{self.url}/sign-in/")
        page.fill("[name=username]", who)
        page.fill("[name=password]", self.people[who]["password"])
        page.click("main button")
        return page

    def link_mailed(self, address: str, subject: str) -> str | None:
        for letter in letters(self.data_dir / "demo-mail"):
            if letter.to == address and subject in letter.subject:
                return next(word for word in letter.body.split() if word.startswith(self.url))
        return None
