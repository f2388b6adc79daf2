"""Mistakes that sbatch passes over in silence, and the missing #! line."""

import re
from collections.abc import Iterator
from functools import partial

from clusters.schedulers.scripts import MAX_PROBLEMS, Severity, insert_lines, splice
from clusters.schedulers.slurm.script import variables
from clusters.schedulers.slurm.script.editing import with_value
from clusters.schedulers.slurm.script.header import Directive, Header
from clusters.schedulers.slurm.script.words import SEPARATOR, Line, lines_of

VARIABLE = re.compile(r"\$(?:\{(\w+)\}|([A-Za-z_]\w*)|\()", re.ASCII)
SLURM_VARIABLE = re.compile(r"\$\{?((?:SLURM|SLUMR|SLRUM|SLUM)\w{1,60})", re.IGNORECASE | re.ASCII)
ASSIGNMENT = re.compile(r"\b(SL\w{3,60})=", re.IGNORECASE | re.ASCII)
SETS_GPUS = re.compile(
    r"""^\s*+(?:export\s++)?(?:\w++=\S*+\s++){0,5}?CUDA_VISIBLE_DEVICES=["']?\d[\d,]*+["']?[ \t]*+"""
)
NEARLY_A_DIRECTIVE = re.compile(r"[ \t\u00a0]*+#!?(?:SBATCH|SBTACH|SBACTH|SBATH|BATCH)(?=[ \t]+-)", re.IGNORECASE)
HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*+["'\\]?([A-Za-z_]\w*)""")
FILE_OPTIONS = ("output", "error", "input")


def check(header: Header) -> None:
    _check_first_line(header)
    for section in header.sections:
        if (line := section.separator) and (word := SEPARATOR.search(line.text, 6)) and word[1].lower() == "packjob":
            fix = partial(splice, header.script, line.start + word.start(1), line.start + word.end(1), "hetjob")
            header.problems.warn(line.number, "packjob", fix)
        for directive in section.directives:
            _check_expansions(header, directive)
    not_slips = set(ASSIGNMENT.findall(header.script))
    budget = len(not_slips) + 4 * MAX_PROBLEMS
    for line in _own_lines(header.script):
        if not header.problems.has_room(Severity.WARNING):
            return
        _check_placement(header, line)
        if line.is_command:
            _check_gpu_choice(header, line)
            for name in SLURM_VARIABLE.findall(line.text):
                if name not in not_slips and len(not_slips) < budget:
                    not_slips.add(name)
                    _check_spelling(header, line, name)


def _own_lines(script: str) -> Iterator[Line]:
    """Not those of a here-document, which may well be another job's script."""
    terminator = None
    for line in lines_of(script):
        if terminator:
            terminator = None if line.text.strip() == terminator else terminator
        else:
            yield line
            if "<<" in line.text and line.is_command and (opening := HERE_DOCUMENT.search(line.text)):
                terminator = opening[1]


def _check_first_line(header: Header) -> None:
    script = header.script
    if script.startswith("#!"):
        return
    # One that stands lower, or after a space, is moved; otherwise bash is supposed.
    lower = re.search(r"^[ \t]*+(#![ \t]*/.*)\n?", script[: header.body_offset], re.MULTILINE)
    first, rest = (lower[1], splice(script, lower.start(), lower.end())) if lower else ("#!/bin/bash", script)
    header.problems.error(1, "no_shebang", lambda: f"{first}\n{rest}")


def _check_expansions(header: Header, directive: Directive) -> None:
    value, number, option = directive.value, directive.line.number, f"--{directive.name}"
    if directive.name != "comment" and (variable := VARIABLE.search(value)):
        mended = VARIABLE.sub(lambda found: variables.PLACEHOLDERS.get(found[1] or found[2], found[0]), value)
        can_mend = directive.name in FILE_OPTIONS and not VARIABLE.search(mended)
        fix = partial(with_value, header.script, directive, mended) if can_mend else None
        header.problems.warn(number, "variable_in_directive", fix, variable=variable[0], mended=mended)
    elif directive.name in (*FILE_OPTIONS, "chdir") and value.startswith("~"):
        header.problems.warn(number, "tilde_in_directive", option=option)
    if not directive.value_word and directive.prefix[1] != "-" and value[:1] == "=" and value[1:]:
        fix = partial(with_value, header.script, directive, value[1:])
        if not any(problem.line == number for problem in header.problems):
            header.problems.warn(number, "equals_after_letter", fix, option=directive.prefix, value=value)


def _check_placement(header: Header, line: Line) -> None:
    script, in_body = header.script, line.start >= header.body_offset
    if line.text.startswith("#SBATCH"):
        if in_body:
            header.problems.warn(line.number, "late_directive", partial(_moved_up, header, line))
    elif line.text.startswith("#SLURM") and not in_body:
        header.problems.warn(line.number, "old_marker", partial(splice, script, line.start, line.start + 6, "#SBATCH"))
    elif not in_body and (marker := NEARLY_A_DIRECTIVE.match(line.text)):
        fix = partial(splice, script, line.start, line.start + marker.end(), "#SBATCH")
        header.problems.warn(line.number, "nearly_a_directive", fix)


def _moved_up(header: Header, line: Line) -> str:
    return insert_lines(splice(header.script, line.start, line.end + 1), header.end_of(-1), f"{line.text}\n")


def _check_gpu_choice(header: Header, line: Line) -> None:
    if "CUDA_VISIBLE_DEVICES" in line.text and (assignment := SETS_GPUS.match(line.text)):
        # Alone on its line, it can be commented out; before a command, the command must stay.
        is_alone = line.text[assignment.end() :][:1] in ("", "#") and assignment[0].count("=") == 1
        fix = partial(splice, header.script, line.start, line.start, ": # ") if is_alone else None
        header.problems.warn(line.number, "sets_cuda_devices", fix)


def _check_spelling(header: Header, line: Line, name: str) -> None:
    if meant := variables.meant_by(name):
        fix = partial(re.sub, rf"(?<=[${{]){name}\b", meant, header.script)
        header.problems.warn(line.number, "misspelt_variable", fix, variable=name, nearest=meant)
