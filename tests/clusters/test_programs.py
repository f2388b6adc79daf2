import os
import subprocess

import pytest

from clusters.shell import CommandFailed, Result
from clusters.ssh import programs
from core import lossless

MODULES = {
    "__init__": "import only_on_the_portal",
    "near": "def first(text): return text[0]",
    "far": "import os\ndef raw(text): return list(os.fsencode(text))",
    "main": "from . import near\nfrom sample.far import raw\ndef run(text): return text, near.first(text), raw(text)",
}


class Here:
    def __init__(self, folder):
        self.folder = folder

    def run(self, command):
        sent, env = lossless.to_bytes(command.stdin), {"PATH": os.defpath, "PYTHONPATH": str(self.folder)}
        done = subprocess.run(command.argv, input=sent, env=env, cwd=self.folder, capture_output=True)
        return Result(done.returncode, done.stdout, done.stderr)


def test_a_function_is_sent_with_its_imports_and_gets_text_as_its_bytes(tmp_path, monkeypatch):
    (tmp_path / "sample").mkdir()
    for name, source in MODULES.items():
        (tmp_path / "sample" / f"{name}.py").write_text(source)
    (tmp_path / "only_on_the_portal.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    (home := tmp_path / "home").mkdir()
    (home / "json.py").write_text("raise SystemExit('A module of the person was used.')")
    text = lossless.to_text(name := b"a '\"\n\r\xe9 \xc3\xa9")
    assert programs.ask(Here(home), "sample.main.run", {"text": text}) == [text, "a", list(name)]
    with pytest.raises(CommandFailed, match="IndexError"):
        programs.ask(Here(home), "sample.main.run", {"text": ""})
