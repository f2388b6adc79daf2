"""What runs on a cluster is run here by this machine's own bash, in a home and with a PATH of the test's."""

import os
import subprocess

import pytest

from clusters.shell import Result
from core import lossless
from storage.quotas import checks
from storage.scans import scanning


class LocalShell:
    def __init__(self, folder):
        self.home, self.bin = folder / "home", folder / "bin"
        self.home.mkdir()
        self.bin.mkdir()

    def run(self, command):
        env = {"HOME": str(self.home), "PATH": f"{self.bin}:{os.defpath}", **command.env}
        argv = [lossless.to_bytes(word) for word in command.argv]
        done = subprocess.run(argv, input=lossless.to_bytes(command.stdin), env=env, capture_output=True)
        return Result(done.returncode, done.stdout, done.stderr)

    def stand_in(self, name, body):
        (self.bin / name).write_text(f"#!/bin/bash\n{body}\n")
        (self.bin / name).chmod(0o755)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    shell = LocalShell(tmp_path)
    for module in (checks, scanning):
        monkeypatch.setattr(module, "shell_of", lambda login: shell)
    return shell
