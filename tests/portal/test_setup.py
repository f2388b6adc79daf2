"""bin/lib/setup.sh, with stand-ins for id, sudo and apt-get. CI runs the real install."""

import shutil
import subprocess

import pytest

from tests.support import ROOT


@pytest.fixture
def ensure(tmp_path):
    def ensure(*needs, tools=("apt-get", "sudo"), answer="", **environment):
        for name in ("sort", "grep", "cat"):
            (tmp_path / name).symlink_to(shutil.which(name))
        for name, body in {
            "id": "echo 1000",
            "python3": "true",
            **dict.fromkeys(tools, 'echo "RAN ${0##*/} $*"'),
        }.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        argv = [shutil.which("bash"), "-euc", '. bin/lib/setup.sh; ensure_packages "$@"', "bash", *needs]
        done = subprocess.run(
            argv, cwd=ROOT, env={"PATH": str(tmp_path), **environment}, input=answer, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    return ensure


def test_only_what_is_missing_is_listed_and_installed(ensure):
    status, output = ensure("cat:coreutils", "absent:wanted", answer="y\n")
    assert (status, output.splitlines()[-1]) == (0, "RAN sudo bin/lib/install-packages wanted")


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_nothing_is_installed_without_a_yes(ensure, answer):
    status, output = ensure("absent:wanted", answer=answer)
    assert (status, "missing: wanted" in output, "RAN" in output) == (1, True, False)


def test_ci_is_not_asked(ensure):
    assert "RAN sudo" in ensure("absent:wanted", CI="true")[1]


def test_another_system_is_told_what_is_missing_and_about_a_real_cluster(ensure):
    status, output = ensure("absent:wanted", tools=())
    assert (status, "Missing here: wanted" in output, "real cluster" in output) == (1, True, True)
