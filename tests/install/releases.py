"""Each release, and today's code, as programs that pip has installed."""

import json
import shutil
import site
import subprocess
import sys
import venv
from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.support import ROOT, missing

SCRIPTS = Path(__file__).with_name("scripts")


@dataclass(frozen=True)
class Release:
    commit: str
    used_by: str
    """The script that makes a used installation. Releases share one for as long as the functions it calls remain."""

    def unpack(self, folder):
        archive = shutil.which("git") and subprocess.run(
            ["git", "-C", ROOT, "archive", self.commit], capture_output=True
        )
        if not archive or archive.returncode:
            missing(f"needs git, and a clone that has release {self.commit}; in a shallow one: git fetch --unshallow")
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        return folder


RELEASES = [
    Release("892fbd0", used_by="use_0_1.py"),
]


@dataclass(frozen=True)
class Program:
    """`cluster-portal` in a virtualenv of its own."""

    folder: Path
    environment: dict[str, str] = field(repr=False)

    @classmethod
    def installed(cls, source, folder, environment):
        """It borrows the tests' libraries, so pip fetches only those that the portal has since stopped using."""
        venv.create(folder, symlinks=True)
        packages = folder / f"lib/python3.{sys.version_info.minor}/site-packages"
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        program = cls(folder, environment)
        program._pip_install(source)
        return program

    def upgraded(self, wheel, folder):
        """A copy, so that the release is still there for the next test."""
        program = replace(self, folder=shutil.copytree(self.folder, folder, symlinks=True))
        program._pip_install("--upgrade", wheel)
        return program

    def on(self, data_dir, **settings):
        return replace(self, environment=self.environment | {"PORTAL_DATA_DIR": str(data_dir), **settings})

    def argv(self, *arguments):
        return [self.folder / "bin/cluster-portal", *arguments]

    def attempt(self, *arguments):
        return self._run(self.argv(*arguments))

    def run(self, *arguments):
        return _output_of(self.attempt(*arguments))

    def ask(self, script, **arguments):
        """Calls `main` of a script inside this version, and gives what it returns."""
        call = f"runpy.run_path({str(SCRIPTS / script)!r})['main'](**{arguments!r})"
        code = f"import json, runpy; print(json.dumps({call}, default=str))"
        return json.loads(self.run("shell", "--no-imports", "--command", code))

    def _pip_install(self, *arguments):
        _output_of(self._run([self.folder / "bin/python", "-m", "pip", "install", *arguments]))

    def _run(self, argv):
        return subprocess.run(argv, env=self.environment, cwd=self.folder, capture_output=True, text=True, timeout=300)


def _output_of(done):
    assert done.returncode == 0, done.stdout + done.stderr[-5000:]
    return done.stdout
