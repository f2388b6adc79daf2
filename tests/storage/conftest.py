"""What runs on a cluster is run here by this machine's own bash, in a home and with a PATH of the test's."""

import os

import pytest

from storage.quotas import checks
from storage.scans import scanning
from tests.files.local_shell import LocalShell


class ShellWithStandIns(LocalShell):
    def __init__(self, folder):
        super().__init__(folder / "home")
        self.bin = folder / "bin"
        self.bin.mkdir()
        self.path = f"{self.bin}:{os.defpath}"

    def stand_in(self, name, body):
        (self.bin / name).write_text(f"#!/bin/bash\n{body}\n")
        (self.bin / name).chmod(0o755)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    shell = ShellWithStandIns(tmp_path)
    for module in (checks, scanning):
        monkeypatch.setattr(module, "shell_of", lambda login: shell)
    return shell
