import os
import subprocess
import uuid

from clusters.shell import Result
from clusters.ssh import programs
from core import lossless


class LocalShell:
    """Runs the cluster's programs here, in a home of their own."""

    def __init__(self, home):
        self.home, self.path = home, os.environ["PATH"]
        home.mkdir()

    def run(self, command):
        environment = {"HOME": str(self.home), "PATH": self.path, **command.env}
        sent = lossless.to_bytes(command.stdin)
        done = subprocess.run(command.argv, input=sent, env=environment, capture_output=True, umask=0o022, check=False)
        return Result(done.returncode, done.stdout, done.stderr)

    def sh(self, program):
        return subprocess.check_output(["bash", "-ec", program], cwd=self.home, umask=0o022, text=True).strip()

    def operate(self, kind, *names, folder=".", target=".", **options):
        """Gives the codes of its problems."""
        request = {"id": str(uuid.uuid4()), "is_cancelling": False, "is_in_spare": False, "wait": 60, "kind": kind}
        request |= {"folder": str(self.home / folder), "names": names, "target": str(self.home / target)}
        request |= {"if_exists": "skip", "encoding": "", "usual_encoding": "cp437", "not_folders": [], "writers": ""}
        self.report = programs.ask(self, "files.remote.start.start", {"request": request | options})
        assert self.report["state"] == ("failed" if self.report["problems"] else "done")
        return [code for code, _path, _detail in self.report["problems"]]
