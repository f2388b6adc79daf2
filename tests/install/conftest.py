import os
import subprocess
import sys

import pytest

from tests.browser.conftest import browser  # noqa: F401
from tests.install.releases import RELEASES, Program
from tests.integration.conftest import running_sandbox
from tests.support import ROOT


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    """Of the portal's Unix user, with a wheel that was built from the checkout."""
    home = tmp_path_factory.mktemp("home")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", home, ROOT], check=True
    )
    return home


@pytest.fixture(scope="package")
def environment(home, tmp_path_factory):
    """With nothing of the checkout's or of the tests' in it. pip keeps its own settings."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PORTAL_", "DJANGO_", "PYTHON", "VIRTUAL_"))
    }
    python = tmp_path_factory.mktemp("python")
    (python / "python3").symlink_to(os.path.realpath(sys.executable))
    pip = {
        "XDG_CONFIG_HOME": os.environ.get("XDG_CONFIG_HOME", f"{os.environ['HOME']}/.config"),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    return kept | pip | {"HOME": str(home), "PATH": f"{python}:/usr/bin:/bin:/usr/sbin:/sbin"}


@pytest.fixture
def unprepared(tmp_path_factory):
    with running_sandbox(tmp_path_factory.mktemp("cluster"), prepared=False) as sandbox:
        assert sandbox.run("root", "id", "portal").returncode
        yield sandbox


@pytest.fixture(scope="package", params=RELEASES, ids=lambda release: release.commit)
def release(request):
    return request.param


@pytest.fixture(scope="package")
def released_source(release, tmp_path_factory):
    return release.unpack(tmp_path_factory.mktemp("source"))


@pytest.fixture(scope="package")
def released(released_source, environment, tmp_path_factory):
    return Program.installed(released_source, tmp_path_factory.mktemp("released"), environment)


@pytest.fixture(scope="package")
def todays(released, home, tmp_path_factory):
    return released.upgraded(next(home.glob("*.whl")), tmp_path_factory.mktemp("todays") / "env")
