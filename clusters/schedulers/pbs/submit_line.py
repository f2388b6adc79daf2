"""Reads a recorded qsub command line, and writes its options into a script."""

import posixpath
import shlex
from collections.abc import Iterator, Sequence

from clusters.schedulers.pbs.script.header import FLAGS, WITH_VALUE, Header
from clusters.schedulers.pbs.script.patching import put
from clusters.schedulers.pbs.script.words import quote
from clusters.schedulers.scripts import Flavour, insert_lines
from clusters.schedulers.submit_lines import Given, Invocation, SubmitRecord, splits, value_of
from core import lossless

TEXT_OPTIONS = "AelovW"
# These concern the command that waits in the terminal, and not the job.
OF_THE_TERMINAL = ("-f", "-z", "-X", "-G")
# The job's record has the variables themselves, with the values that they had.
OF_VARIABLES = ("-v", "-V")


def invocations(record: SubmitRecord, flavour: Flavour) -> list[Invocation]:
    if not record.line:
        return [Invocation(path=record.command, name=posixpath.basename(record.command))]
    text = record.line.partition(" ")[2]
    return [_invocation(options, rest, record.script) for options, rest in splits(text, _read_options)]


def with_options(script: str, options: Sequence[Given], flavour: Flavour) -> str:
    """Each replaces the script's own, as it does on a command line. Raises ValueError for one that cannot."""
    # Of a resource that is given twice the first counts, as it does in a script.
    given = Header("".join(_directive(option) for option in options if option.name not in OF_VARIABLES))
    for setting in given.in_force:
        if setting.value and setting.key != "-W block":
            script = put(script, setting.key, setting.value)
        elif not setting.value and not (header := Header(script)).get(setting.key):
            script = insert_lines(script, header.end, f"#PBS {'-l ' if setting.is_resource else ''}{setting.key}\n")
    return put(script, "-v", None) if value_of(options, "-v") else script


def _directive(option: Given) -> str:
    return f"#PBS {option.name}{'' if option.value is None else ' ' + quote(option.value)}\n"


def _read_options(word: str, following: Iterator[str]) -> list[Given]:
    bundle: list[Given] = []
    for end, letter in enumerate(word[1:20] if word.startswith("-") else "", 2):
        if letter in WITH_VALUE:
            return [*bundle, Given(f"-{letter}", word[end:] or next(following), letter in TEXT_OPTIONS)]
        if letter not in FLAGS:
            return []
        bundle.append(Given(f"-{letter}"))
    return bundle


def _invocation(options: Sequence[Given], rest: Sequence[str], stored: bytes | None) -> Invocation:
    """A script takes no arguments, so whatever follows the options is its path, or else a command."""
    is_command = bool(rest) and rest[0] == "--"
    path = "" if is_command or rest == ["-"] else " ".join(rest)
    script = lossless.to_text(stored) if stored else f"#!/bin/bash\n{shlex.join(rest[1:])}\n"
    return Invocation(
        options=[given for given in options if given.name not in OF_THE_TERMINAL],
        path=path,
        script=script if is_command else "",
        name=value_of(options, "-N") or posixpath.basename(path) or "STDIN",
        is_interactive=any(given.name == "-I" for given in options),
        unquoted=" ".join(rest[1:]) if is_command and not stored and len(rest) > 3 else "",
    )
