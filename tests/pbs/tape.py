"""What a real PBS server answered to one test's commands, kept so that the test can run again without one."""

import itertools
import json
import re
import uuid
from collections import defaultdict, deque
from contextlib import nullcontext
from datetime import UTC, datetime

import pytest
from django.utils import timezone

from clusters.shell import Result
from clusters.ssh import SshShell
from jobs.models import Job
from tests.support import ROOT


class Tape:
    """Each command's answers, in order. A replay also has the recording's date, and its ids for jobs."""

    def __init__(self, name, monkeypatch):
        self.path = ROOT / "tests/recordings/pbs/tapes" / f"{re.sub(r'[^a-z0-9]+', '_', name.lower()).strip('_')}.json"
        self.monkeypatch = monkeypatch

    def record(self):
        self.began, self.answers, self.calls = datetime.now(UTC), [], defaultdict(list)
        self._number_jobs_from(self.began)

        def run(shell, command, real=SshShell.run):
            result = real(shell, command)
            answer = [result.status, *(data.decode("latin-1").split("\n") for data in (result.stdout, result.stderr))]
            self.answers += [answer] * (answer not in self.answers)
            self.calls[_key(shell, command)].append(self.answers.index(answer))
            return result

        self.monkeypatch.setattr(SshShell, "run", run)

    def save(self):
        calls = ",\n".join(f"  {json.dumps(key)}: {json.dumps(numbers)}" for key, numbers in self.calls.items())
        answers = ",\n".join(f"  {json.dumps(answer)}" for answer in self.answers)
        self.path.write_text(f'{{"began": "{self.began}", "calls": {{\n{calls}\n}}, "answers": [\n{answers}\n]}}\n')

    def replay(self):
        stored = json.loads(self.path.read_text())
        calls = {key: deque(numbers) for key, numbers in stored["calls"].items()}
        began = datetime.fromisoformat(stored["began"])
        self._number_jobs_from(began)
        since = datetime.now(UTC) - began

        class Then(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.now(tz) - since

        def run(shell, command):
            if not (numbers := calls.get(key := _key(shell, command))):
                pytest.fail(f"{self.path.name} has no answer left for {key!r}. See docs/development.md to record it.")
            status, *streams = stored["answers"][numbers.popleft()]
            return Result(status, *("\n".join(lines).encode("latin-1") for lines in streams))

        self.monkeypatch.setattr(timezone, "datetime", Then)
        self.monkeypatch.setattr(SshShell, "logging_in", lambda shell, interactive: nullcontext(shell))
        self.monkeypatch.setattr(SshShell, "run", run)

    def _number_jobs_from(self, began):
        def next_id():
            return uuid.uuid5(uuid.NAMESPACE_OID, f"{began} {next(numbers)}")

        numbers = itertools.count()
        self.monkeypatch.setattr(Job._meta.pk, "_get_default", next_id)


def _key(shell, command):
    """Without any program's text, which may change without changing what it is asked, or what it answers."""
    argv = list(command.argv)
    words = [word for before, word in zip(["", *argv], argv, strict=False) if before != "-c" or argv[0] == "qmgr"]
    return f"{shell.route.target.user}: " + re.sub(r"(?<=\.ge\.)\d+|\b[0-9a-f]{64}\b", "*", " ".join(words))
