"""Debian's PostgreSQL, started on first use and stopped with the tests. It listens only on a socket of its own."""

import atexit
import functools
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

IS_WANTED = bool(os.environ.get("PORTAL_TEST_POSTGRESQL"))


def new_database():
    name = f"portal_{secrets.token_hex(4)}"
    _run("createdb", "--host", _server(), "--username=portal", name)
    return f"postgresql://portal@{quote(_server(), safe='')}/{name}"


def own_database():
    """The settings that put another portal on the kind of database that the tests are using."""
    return {"DATABASE_URL": new_database()} if IS_WANTED else {}


@functools.cache
def _server():
    folder = tempfile.mkdtemp(prefix="portal-postgresql-", dir="/var/tmp")
    if os.geteuid() == 0:
        shutil.chown(folder, "nobody")
    atexit.register(shutil.rmtree, folder)
    data = f"--pgdata={folder}/data"
    _run("initdb", data, "--username=portal", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")
    _run("pg_ctl", "start", data, f"--log={folder}/log", f"--options=-k {folder} -h '' -F -N 300")
    atexit.register(_run, "pg_ctl", "stop", data, "--mode=immediate")
    return folder


def _run(program, *arguments):
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
    assert found, "PostgreSQL is not installed; bin/test installs it"
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    subprocess.run([found[-1], *arguments], user=user, cwd="/", check=True, stdout=subprocess.DEVNULL)
