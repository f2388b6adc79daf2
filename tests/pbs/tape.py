"""What a real PBS server answered to one test's commands, kept so that the test can run again without one."""

import json
import re
from collections import defaultdict, deque

import pytest

from clusters.shell import Result
from clusters.ssh import SshShell
from tests.support import ROOT

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Tape:
    """Each command's answers, in order. The portal's own ids are numbered as they first appear."""

    def __init__(self, name):
        self.path = ROOT / "tests/recordings/pbs/tapes" / f"{re.sub(r'[^a-z0-9]+', '_', name.lower()).strip('_')}.json"
        self.ids = {}

    def key(self, shell, command):
        argv = list(command.argv)
        # A program's text may change without changing what it is asked, or what it answers.
        words = [word for before, word in zip(["", *argv], argv, strict=False) if before != "-c" or argv[0] == "qmgr"]
        text = re.sub(r"\.ge\.\d+", ".ge.TIME", " ".join(words))
        text = re.sub(UUID, lambda found: self.ids.setdefault(found[0], f"<job {len(self.ids) + 1}>"), text)
        return f"{shell.route.target.user}: {re.sub(r'[0-9a-f]{64}', '<digest>', text)}"

    def record(self, monkeypatch):
        self.answers, self.calls = [], defaultdict(list)

        def run(shell, command, real=SshShell.run):
            key, result = self.key(shell, command), real(shell, command)
            answer = [result.status, *(self._lines(stream) for stream in (result.stdout, result.stderr))]
            self.answers += [answer] * (answer not in self.answers)
            self.calls[key].append(self.answers.index(answer))
            return result

        monkeypatch.setattr(SshShell, "run", run)

    def _lines(self, data):
        return re.sub(UUID, lambda found: self.ids.get(found[0], found[0]), data.decode("latin-1")).split("\n")

    def save(self):
        rows = [f"  {json.dumps(answer)}" for answer in self.answers]
        calls = [f"  {json.dumps(key)}: {json.dumps(numbers)}" for key, numbers in self.calls.items()]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text('{"calls": {\n' + ",\n".join(calls) + '\n}, "answers": [\n' + ",\n".join(rows) + "\n]}\n")

    def replay(self, monkeypatch):
        stored = json.loads(self.path.read_text())
        calls = {key: deque(numbers) for key, numbers in stored["calls"].items()}

        def run(shell, command):
            if not (numbers := calls.get(key := self.key(shell, command))):
                pytest.fail(f"{self.path.name} has no answer left for {key!r}. See docs/development.md to record it.")
            status, *streams = stored["answers"][numbers.popleft()]
            names = {name: uuid for uuid, name in self.ids.items()}
            texts = (re.sub(r"<job \d+>", lambda found: names[found[0]], "\n".join(lines)) for lines in streams)
            return Result(status, *(text.encode("latin-1") for text in texts))

        monkeypatch.setattr(SshShell, "run", run)
