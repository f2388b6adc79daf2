"""Checks that nothing in a script keeps the generated blocks from cleaning up, or from bringing results home."""

import posixpath
import re
from dataclasses import replace
from functools import partial

from clusters.schedulers.scripts import Problems, splice
from jobs.composer import markers
from jobs.composer.blocks.helpers import GUARD
from jobs.composer.blocks.staging import FUNCTIONS, REPLACED, Staging
from jobs.composer.composition import Composer
from jobs.composer.markers import Marked

OWN_TRAP = re.compile(r"^[ \t]*+(?:trap .{0,300} (?:EXIT|0)\b|exec [^\s<>\d{])", re.MULTILINE)
RETURNS_TO_FOLDER = re.compile(
    r"""^[ \t]*+cd "?\$\{?(?:PBS_O_WORKDIR|SLURM_SUBMIT_DIR)\}?"?(?: \|\| exit)?$""", re.MULTILINE
)
NEEDED_FOR_STAGING = ("at-exit", "every-node", "keep-on-nodes", GUARD, FUNCTIONS)


def check(composer: Composer, script: str, problems: Problems, folder: str) -> None:
    blocks = markers.find(script)
    present = {marked.name: marked for marked in reversed(blocks)}
    if staging := present.get(Staging.name):
        _check_staging(composer, script, problems, present, folder)
        if back := RETURNS_TO_FOLDER.search(script, staging.end):
            fix = partial(splice, script, back.start(), back.start(), "# ")
            problems.warn(_line_at(script, back.start()), "leaves_scratch", fix)
    if (note := script.find(REPLACED)) >= 0:
        problems.warn(_line_at(script, note), "staging_replaced", partial(splice, script, note, note + len(REPLACED)))
    if at_exit := present.get("at-exit"):
        guarded_from = present[GUARD].start if GUARD in present else len(script)
        traps = (trap.start() for trap in OWN_TRAP.finditer(script, at_exit.end, guarded_from))
        if own := next((at for at in traps if not any(marked.start < at < marked.end for marked in blocks)), None):
            problems.warn(_line_at(script, own), "own_exit_trap")


def _check_staging(
    composer: Composer, script: str, problems: Problems, present: dict[str, Marked], folder: str
) -> None:
    staging = present[Staging.name]
    line = _line_at(script, staging.start)
    if Staging.is_outdated(staging):
        problems.error(line, "old_staging", partial(composer.rewritten, script, staging))
    elif missing := next((name for name in NEEDED_FOR_STAGING if name not in present), None):
        problems.error(line, "missing_helper", partial(composer.with_helpers, script), name=missing)
    elif Staging.takes_home(staging, starts_at_home=posixpath.normpath(folder) in ("~", ".")):
        allowed = replace(staging, settings=staging.settings | {"whole_home": True})
        problems.error(line, "whole_home", partial(composer.rewritten, script, allowed))


def _line_at(script: str, offset: int) -> int:
    return script.count("\n", 0, offset) + 1
