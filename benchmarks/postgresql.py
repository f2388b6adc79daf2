"""Debian's PostgreSQL, in a folder of its own. It listens only on a socket there."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

USER = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.


class PostgreSQL:
    def __init__(self) -> None:
        self.folder = tempfile.mkdtemp(prefix="portal-postgresql-", dir="/var/tmp")
        shutil.chown(self.folder, USER or os.geteuid())
        self._data = f"--pgdata={self.folder}/data"
        _run("initdb", self._data, "--username=portal", "--auth=trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        self.start()

    def new_database(self) -> str:
        name = f"portal_{secrets.token_hex(4)}"
        _run("createdb", "--host", self.folder, "--username=portal", name)
        return f"postgresql://portal@{quote(self.folder, safe='')}/{name}"

    def start(self) -> None:
        _run("pg_ctl", "start", self._data, f"--log={self.folder}/log", f"--options=-k {self.folder} -h '' -F -N 300")

    def crash(self) -> None:
        """Without a checkpoint, so that the next start recovers from the log."""
        _run("pg_ctl", "stop", self._data, "--mode=immediate")

    def remove(self) -> None:
        self.crash()
        shutil.rmtree(self.folder)


def _run(program: str, *arguments: str) -> None:
    if not (found := sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))):
        raise FileNotFoundError("PostgreSQL is not installed; bin/test installs it.")
    subprocess.run([found[-1], *arguments], user=USER, cwd="/", check=True, stdout=subprocess.DEVNULL)
