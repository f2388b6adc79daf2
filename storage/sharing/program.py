"""Runs `remote` on the cluster. It and the request go by standard input, so `ps` shows nobody a folder's name."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from clusters.shell import Command, CommandFailed, Shell, bash
from core import lossless
from storage.sharing import answers, remote

Answer = dict[str, Any]

NOT_FOUND = 127
# Many sites have python3 only as a module. On Red Hat's systems the system's own has another name.
PYTHON = 'exec "$(command -v python3 || echo /usr/libexec/platform-python)" -I -S -c "$1"'
LOADER = """
import json, os, sys, types
sources, request = json.loads(os.fsdecode(sys.stdin.buffer.read()))
package = sys.modules["sharing"] = types.ModuleType("sharing")
for name, source in sources:
    module = sys.modules["sharing." + name] = types.ModuleType("sharing." + name)
    module.__package__ = "sharing"
    setattr(package, name, module)
    exec(compile(source, name, "exec"), module.__dict__)
package.main.main(request)
"""


def ask(shell: Shell, action: str, **fields: object) -> Answer:
    """Its `status` is ok, refused, failed, or busy while a change goes on. Raises ClusterError."""
    stdin = json.dumps([_sources(), {"action": action, **fields}], ensure_ascii=False)
    result = shell.run(Command(bash(PYTHON, LOADER), stdin, login_shell=False, max_bytes=2**22))
    if result.status == NOT_FOUND:
        return {"status": "refused", "cause": "no_python"}
    try:
        return answers.checked(action, json.loads(lossless.to_text(result.stdout)))
    except (ValueError, RecursionError):
        raise CommandFailed(f"python3 failed: {result.message[-300:]}") from None


def umask_of(shell: Shell) -> int:
    """The looser of a terminal's and of scp's, which reads fewer of the login files."""
    umask = 0o777
    for command in (Command(bash("umask"), interactive=True), Command(bash("umask"), login_shell=False)):
        printed = shell.run(command).text
        try:
            umask &= int(printed, 8)
        except ValueError:
            raise CommandFailed(f"umask printed {printed[:100]!r}") from None
    return umask


def reason_in(answer: Answer) -> Answer:
    """Of one that was refused, or that failed."""
    return {"cause": "failed"} | {key: value for key, value in answer.items() if key != "status"}


@cache
def _sources() -> list[tuple[str, str]]:
    return [(name, Path(remote.__file__).with_name(f"{name}.py").read_text()) for name in remote.MODULES]
