"""Reads a recorded sbatch, srun or salloc command line, and writes its options into a script."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from clusters.schedulers.scripts import Flavour
from clusters.schedulers.slurm.script import editing
from clusters.schedulers.slurm.script.header import Header
from clusters.schedulers.slurm.script.options import ALIASES, Option, OptionTable, Takes, table_for
from clusters.schedulers.submit_lines import Given, Invocation, SubmitRecord, paths_in, splits, value_of
from core import lossless

LINE = re.compile(r"(?:/\S*/|\.\S*/)?(sbatch|srun|salloc)(?: (.*))?", re.DOTALL)
WRAP = re.compile(r"(?:^| )--wr(?:ap?)?[= ]")
WRAPPER = "#!/bin/sh\n# This script was created by sbatch --wrap.\n\n"
SHELL = re.compile(r"(?:\S*/)?(?:ba|z|t?c|k|da|fi)?sh(?: -[il]+| --login)*")
NEXT_COMPONENT = Given(":")

# What srun and salloc take and sbatch does not, or takes differently. Written as in options.py.
OWN_OPTIONS = {
    "srun": """
        accel-bind= bcast? bcast-exclude= compress? cpu-bind= disable-status/X epilog= exact het-group= immediate/I?
        jobid= kill-on-bad-exit/K? label/l mpi= msg-timeout= multi-prog no-allocate/Z overlap preserve-env/E prolog=
        pty quit-on-interrupt relative/r= send-libs? slurmd-debug= task-epilog= task-prolog= threads/T= unbuffered/u
        wait/W= whole x11?
    """,
    "salloc": "bell immediate/I? kill-command/K? no-bell no-shell x11?",
}
TEXT_OPTIONS = "bb bbf chdir comment constraint error export export-file extra input job-name nodefile output"
# These concern the command that waits in the terminal, and not the job.
OF_THE_TERMINAL = "--parsable --quiet --verbose --immediate --pty --x11 --bell --no-bell --kill-command"
# srun's own files and variables are those of its tasks, and mean something else to a batch job.
OF_THE_STEP = "--output --error --input --open-mode --export"
# A step does not inherit these from its job, or not in every release.
OF_BOTH = "--cpus-per-task --distribution --hint --overcommit --threads-per-core"


def invocations(record: SubmitRecord, flavour: Flavour) -> list[Invocation]:
    # For a job that was first seen in the history, the command is the whole line.
    if not (line := LINE.fullmatch(record.line or record.command)):
        return [_of_a_file(None, *parts) for parts in paths_in(record.command.split(" "))]
    tool, text, table = line[1], line[2] or "", table_for(flavour)
    if tool != "sbatch":
        return list(_of_a_command(tool, text, table))
    if wrap := WRAP.search(text):
        return [_wrapped(text[: wrap.start()], text[wrap.end() :], record.script, table)]
    return [
        _of_a_file(options, *parts)
        for options, rest in splits(text, partial(_read_options, table))
        for parts in list(paths_in(rest[1:] if rest[:1] == ["--"] else rest)) or [("", ())]
    ]


def with_options(script: str, options: Sequence[Given], flavour: Flavour) -> str:
    """Each replaces the script's own, as it does on a command line. Raises ValueError for one that cannot."""
    groups: list[list[Given]] = [[]]
    for given in options:
        if given == NEXT_COMPONENT:
            groups.append([])
        else:
            groups[-1].append(given)
    count = len(Header(script, flavour).sections)
    for index in range(max(count, len(groups))):
        script = editing.add_component(script, flavour) if index >= count else script
        # sbatch applies the line's last group to each further component of the script.
        for given in groups[min(index, len(groups) - 1)]:
            value = editing.FLAG if given.value is None else given.value or None
            script = editing.Editor(script, index, flavour).set_option(given.name.removeprefix("--"), value)
    return script


def _read_options(table: OptionTable, word: str, following: Iterator[str]) -> list[Given]:
    def given(option: Option, value: str | None) -> Given:
        value = next(following) if value is None and option.takes is Takes.VALUE else value
        return Given(f"--{ALIASES.get(option.name, option.name)}", value, option.name in TEXT_OPTIONS.split())

    if word == NEXT_COMPONENT.name:
        return [NEXT_COMPONENT]
    if long := re.fullmatch(r"--([\w-]+)(?:=(.*))?", word, re.DOTALL):
        found = table.candidates(long[1])
        # One that is unknown here belongs to a plug-in of the site's.
        return [given(found[0], long[2]) if len(found) == 1 else Given(f"--{long[1]}", long[2])]
    bundle: list[Given] = []
    for end, letter in enumerate(word[1:20] if word.startswith("-") else "", 2):
        if not (option := table.by_letter.get(letter)):
            return []
        if option.takes is not Takes.NOTHING:
            return [*bundle, given(option, word[end:] or None)]
        bundle.append(given(option, None))
    return bundle


def _invocation(options: Sequence[Given], default_name: str) -> Invocation:
    left_out = [*OF_THE_TERMINAL.split(), "--wait"]
    return Invocation(
        options=[given for given in options if given.name not in left_out],
        name=value_of(options, "--job-name") or default_name,
        chdir=value_of(options, "--chdir"),
    )


def _of_a_file(options: Sequence[Given] | None, path: str, arguments: Sequence[str]) -> Invocation:
    found = _invocation(options or [], posixpath.basename(path) or "sbatch")
    return replace(
        found,
        options=None if options is None else found.options,
        path=path,
        arguments=arguments,
        unquoted=" ".join(arguments) if len(arguments) > 1 else "",
    )


def _wrapped(before: str, after: str, stored: bytes | None, table: OptionTable) -> Invocation:
    """Options may follow the command, and only the stored script tells where it ends."""
    read = partial(_read_options, table)
    command = lossless.to_text(stored or b"").removeprefix(WRAPPER).removesuffix("\n")
    maybe_options = ""
    if command and after.startswith(command):
        before += after.removeprefix(command)
    else:
        command, words = command or after, after.split(" ")
        starts = (start for start, word in enumerate(words) if start and word.startswith("-"))
        endings = (" ".join(words[start:]) for start in list(starts)[-50:])
        maybe_options = next((ending for ending in endings if _are_options(ending, table)), "")
    options, _rest = splits(before.lstrip(" "), read)[-1]
    return replace(_invocation(options, "wrap"), script=f"#!/bin/sh\n{command}\n", maybe_options=maybe_options)


def _are_options(text: str, table: OptionTable) -> bool:
    options, rest = splits(text, partial(_read_options, table))[-1]
    return not rest and all(given.name.removeprefix("--") in table.by_name for given in options)


def _of_a_command(tool: str, text: str, batch: OptionTable) -> Iterator[Invocation]:
    """A batch job that asks for the same allocation, and runs the command in it."""
    own = [Option.of(spec) for spec in OWN_OPTIONS[tool].split()]
    read = partial(_read_options, OptionTable([*batch.by_name.values(), *own], frozenset()))
    of_the_step = [*(f"--{option.name}" for option in own), *OF_THE_STEP.split()] if tool == "srun" else []
    # Each component of srun's has a command of its own.
    first, *others = text.split(" : ") if tool == "srun" else [text]
    for reading in splits(first, read):
        parts = [reading, *(splits(other, read)[0] for other in others)]
        of_the_job, steps = list[Given](), []
        for options, words in parts:
            kept = [given for given in options if given.name not in OF_THE_TERMINAL.split()]
            of_the_job += [NEXT_COMPONENT, *(given for given in kept if given.name not in of_the_step)]
            steps.append([*(str(given) for given in kept if given.name in of_the_step + OF_BOTH.split()), *words])
        command = reading[1]
        line = f"srun {' : '.join(map(shlex.join, steps))}" if tool == "srun" else shlex.join(command)
        yield replace(
            _invocation(of_the_job[1:], posixpath.basename(command[0]) if command else ""),
            script=f"#!/bin/bash\n{line}\n",
            is_interactive=not command or bool(SHELL.fullmatch(" ".join(command))),
            unquoted=" : ".join(" ".join(words) for _options, words in parts if len(words) > 2),
        )
