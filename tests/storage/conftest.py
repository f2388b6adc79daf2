"""What runs on a cluster is run here by this machine's own bash, in a home and with a PATH of the test's."""

import os
import shutil
import subprocess
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from clusters.shell import Result
from core import lossless
from storage.quotas import checks
from storage.scans import scanning
from storage.sharing import program
from tests.files.local_shell import LocalShell
from tests.support import missing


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


class Home:
    def __init__(self, path):
        self.path, self.environment = path, {"HOME": str(path), "PATH": "/usr/bin:/bin", "LC_ALL": "C"}
        self.umask, self.groups, self.count = 0o077, None, 0

    def run(self, command):
        argv = [shutil.which(command.argv[0]), *command.argv[1:]]
        sent, self.count = lossless.to_bytes(command.stdin), self.count + 1
        done = subprocess.run(
            argv, input=sent, capture_output=True, env=self.environment, umask=self.umask, extra_groups=self.groups
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def sh(self, commands):
        argv = ["bash", "-ec", f"umask 077; {commands}"]
        return lossless.to_text(subprocess.run(argv, cwd=self.path, check=True, capture_output=True).stdout)

    def acls(self, paths="."):
        return self.sh(f"find {paths} -name .cluster-portal -prune -o ! -type l -print0 | sort -z | xargs -0 getfacl")

    def ask(self, action, share, **fields):
        request = {"ticket": uuid.uuid4().hex, "patience": 60, "record": None, "umask": 0o077, "trash": []}
        request |= {"may_pass": True} | share | fields
        return program.ask(self, action, **request)

    def share(self, folder, user="nobody", can_write=False):
        path = f"{self.path}/{folder}".rstrip("/")
        return {"id": uuid.uuid4().hex, "path": path, "user": user, "group": "", "can_write": can_write}

    def give(self, *args, **kwargs):
        answer = self.ask("give", share := self.share(*args, **kwargs))
        assert answer["status"] == "ok", answer
        return share | {"record": answer["record"]}

    def take(self, share):
        assert self.ask("take", share) == {"status": "ok", "left": 0}

    def reach(self, folder):
        rows = program.ask(self, "reach", path=f"{self.path}/{folder}")["rows"]
        return {(row["kind"], row["name"]): (row["access"], row["blocked_at"]) for row in rows}


@pytest.fixture
def home():
    """Not in tmp_path, whose own parents are private."""
    if not shutil.which("getfacl"):
        missing("getfacl is not installed; bin/test installs it")
    with TemporaryDirectory(dir="/tmp") as folder:
        home = Home(Path(folder).resolve())
        home.sh("mkdir -p .ssh work/data/deep work/more; echo >.ssh/authorized_keys; echo >work/data/file")
        yield home
