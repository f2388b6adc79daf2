"""Puts lines of shell before a script's own commands, whatever language those are in."""

import hashlib
import re
import shlex

from clusters.schedulers.scripts import insert_lines
from core import lossless
from jobs.composer.blocks import ExitRecord
from jobs.composer.composition import Composer

BOURNE_SHELL = re.compile(r"#![^\n]{0,200}\b(?:ba|da|k|z)?sh\b")


def prepend(composer: Composer, script: str, lines: str) -> str:
    """After the exit record, so that even a task that leaves at once has an outcome."""
    if script.startswith("#!") and not BOURNE_SHELL.match(script):
        script = _run_by_bash(composer, script)
    record = composer.find(script, ExitRecord.name)
    return insert_lines(
        script, max(composer.context.read(script).header_end, record.end if record else 0), f"\n{lines}"
    )


def _run_by_bash(composer: Composer, script: str) -> str:
    """A bash script with the same directives, which hands the rest to its own interpreter."""
    shebang, _, header = script[: composer.context.read(script).header_end].partition("\n")
    rest = composer.context.dialect.without_directives(script).removesuffix("\n")
    end = f"END_{hashlib.sha256(lossless.to_bytes(rest)).hexdigest()[:8]}"
    # The kernel gives all that follows the interpreter to it as one argument.
    interpreter = shlex.join(shebang.removeprefix("#!").strip().split(maxsplit=1))
    # In a folder of its own: Python imports first from a script's folder, and anyone may write in /tmp.
    return (
        f"#!/bin/bash\n{header}\n"
        f"script=$(mktemp -d)/script && cat >\"$script\" <<'{end}' || exit\n{rest}\n{end}\n"
        f'exec {interpreter} "$script" "$@"\n'
    )
