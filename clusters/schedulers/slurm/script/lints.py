"""Mistakes that sbatch passes over in silence, and the missing #! line."""

import re
from functools import partial

from clusters.schedulers.lines import Line, own_lines
from clusters.schedulers.lints import VARIABLE, LineCheck, moved_up, with_shebang_first
from clusters.schedulers.scripts import Severity, splice
from clusters.schedulers.slurm.script import variables
from clusters.schedulers.slurm.script.editing import with_value
from clusters.schedulers.slurm.script.header import Directive, Header
from clusters.schedulers.slurm.script.words import SEPARATOR

NEARLY_A_DIRECTIVE = re.compile(r"[ \t\u00a0]*+#!?(?:SBATCH|SBTACH|SBACTH|SBATH|BATCH)(?=[ \t]+-)", re.IGNORECASE)
FILE_OPTIONS = ("output", "error", "input")


def check(header: Header) -> None:
    if not header.script.startswith("#!"):
        header.problems.error(1, "no_shebang", partial(with_shebang_first, header.script, header.body_offset))
    for section in header.sections:
        if (line := section.separator) and (word := SEPARATOR.search(line.text, 6)) and word[1].lower() == "packjob":
            fix = partial(splice, header.script, line.start + word.start(1), line.start + word.end(1), "hetjob")
            header.problems.warn(line.number, "packjob", fix)
        for directive in section.directives:
            _check_expansions(header, directive)
    check_line = LineCheck(header.script, header.problems, variables.VOCABULARY)
    for line in own_lines(header.script):
        if not header.problems.has_room(Severity.WARNING):
            return
        _check_placement(header, line)
        check_line(line)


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
            header.problems.warn(line.number, "late_directive", partial(moved_up, script, line, header.end_of(-1)))
    elif line.text.startswith("#SLURM") and not in_body:
        header.problems.warn(line.number, "old_marker", partial(splice, script, line.start, line.start + 6, "#SBATCH"))
    elif not in_body and (marker := NEARLY_A_DIRECTIVE.match(line.text)):
        fix = partial(splice, script, line.start, line.start + marker.end(), "#SBATCH")
        header.problems.warn(line.number, "nearly_a_directive", fix, marker="#SBATCH")
