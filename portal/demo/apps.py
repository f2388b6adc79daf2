"""Fetches the apps that the demo offers, where the sandbox's users can run them. They are kept for the next demo.

As a program it fetches JupyterLab, and then each app that a session asks for. With `all`, it fetches them all and ends.
"""

import fcntl
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, NoReturn

FOLDER = Path(f"/var/tmp/cluster-portal-apps-{os.geteuid()}")
PYTHON = "/usr/bin/python3"  # The portal's own may be in a home that the sandbox hides.
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]

# code-server's makers publish no wheel. py-rattler installs conda-forge's build, with no conda on this machine.
INSTALL_FROM_CONDA_FORGE = """
import asyncio, sys, rattler
async def install(package, prefix):
    records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
    print("Downloading", sum(record.size or 0 for record in records) // 10**6, "MB ...", flush=True)
    await rattler.install(records, prefix, cache_dir=prefix + ".cache", show_progress=False)
asyncio.run(install(*sys.argv[1:]))
"""
# In the job. What it prints is the session's log, on the session's page.
WAIT = """\
apps={folder}
if [ ! -e "$apps/{name}.ready" ]; then
  echo "The demo is fetching this app. That happens only once."
  request=$(mktemp "$apps/wanted/{name}.XXXXXX") || exit
  tail -n +1 -F "$apps/{name}.log" 2>/dev/null &
  while [ -e "$request" ]; do sleep 0.5; done
  sleep 1; kill $!
fi
PATH=$apps/{name}/bin:$PATH
"""
STREAMLIT = """\
exec streamlit hello --server.port "$PORT" --server.headless true --browser.gatherUsageStats false
"""

Run = Callable[..., object]


def _from_pypi(name: str, run: Run) -> None:
    run(PYTHON, "-m", "venv", "--clear", "--without-pip", FOLDER / name)
    run(*PIP, "--python", FOLDER / name / "bin/python", "install", "--progress-bar=off", name)


def _code_server(name: str, run: Run) -> None:
    run(*PIP, "install", "--progress-bar=off", "--upgrade", "--target", FOLDER / "rattler", "py-rattler")
    run(
        "env",
        f"PYTHONPATH={FOLDER / 'rattler'}",
        sys.executable,
        "-c",
        INSTALL_FROM_CONDA_FORGE,
        "code-server",
        FOLDER / name,
    )


RECIPES = {"jupyterlab": _from_pypi, "vscode": _code_server, "tensorboard": _from_pypi, "streamlit": _from_pypi}


def site_apps() -> list[dict[str, str]]:
    """As a site file would give them."""
    apps = {name: {"name": name, "setup": WAIT.format(folder=shlex.quote(str(FOLDER)), name=name)} for name in RECIPES}
    apps["streamlit"] |= {
        "title": "Streamlit",
        "description": "A sample of an app that a site has added.",
        "command": STREAMLIT,
        "listens": "port",
    }
    return list(apps.values())


def fetcher() -> list[str]:
    return [sys.executable, "-m", "portal.demo.apps"]


def fetch(name: str) -> bool:
    with (FOLDER / f"{name}.log").open("a") as log:
        fcntl.flock(log, fcntl.LOCK_EX)  # Another demo may be at it.
        if not (FOLDER / f"{name}.ready").exists():
            log.truncate(0)
            _follow_recipe(name, log)
    return (FOLDER / f"{name}.ready").exists()


def _follow_recipe(name: str, log: IO[str]) -> None:
    try:
        RECIPES[name](name, lambda *argv: subprocess.run(argv, stdout=log, stderr=log, check=True))
    except (OSError, subprocess.CalledProcessError):
        print("The demo could not fetch it. Is this machine online?", file=log)
    else:
        (FOLDER / f"{name}.ready").touch()


def _make_folder() -> None:
    os.umask(0o022)
    FOLDER.mkdir(exist_ok=True)
    if FOLDER.lstat().st_uid != os.geteuid():
        sys.exit(f"{FOLDER} belongs to someone else. Remove it.")
    (FOLDER / "wanted").mkdir(exist_ok=True)
    (FOLDER / "wanted").chmod(0o1777)


def _serve() -> NoReturn:
    fetch("jupyterlab")
    while True:
        for request in (FOLDER / "wanted").iterdir():
            if request.stem in RECIPES:
                fetch(request.stem)
            with suppress(OSError):
                request.unlink()
        time.sleep(0.5)


if __name__ == "__main__":
    _make_folder()
    if sys.argv[1:] != ["all"]:
        os.nice(10)
        _serve()
    if failed := [name for name in RECIPES if not fetch(name)]:
        sys.exit("".join((FOLDER / f"{name}.log").read_text() for name in failed))
