"""Every check that needs no connection, and so runs as the person types."""

import re
from functools import partial
from typing import Any

from clusters.schedulers.scripts import Reading, splice
from jobs.composer import dependencies, markers
from jobs.composer.blocks.parallel import Sweep
from jobs.composer.composition import SIZE, Composer, is_bash
from jobs.composer.limits import LimitCheck

OWN_TRAP = re.compile(r"^[ \t]*+(?:trap .{0,300} (?:EXIT|0)\b|exec [^\s<>\d{])", re.MULTILINE)


def check(composer: Composer, script: str) -> Reading:
    reading = composer.bench.read(script)
    for index, component in enumerate(reading.components):
        patch = partial(_patch, composer, script, index)
        LimitCheck(composer.bench, component, reading.problems, patch).run()
        if index == 0:
            dependencies.check(composer.bench, component, reading.problems, patch)
    _check_blocks(composer, script, reading)
    reading.problems.sort(key=lambda problem: problem.line)
    return reading


def _patch(composer: Composer, script: str, index: int, **fields: Any) -> str:
    return composer.set_fields(script, index, fields)


def _check_blocks(composer: Composer, script: str, reading: Reading) -> None:
    blocks, problems = markers.find(script), reading.problems
    written = [str(marked.settings.get("name")) for marked in blocks if marked.name == SIZE]
    for component in reading.components:
        if component.size in composer.bench.sizes and component.size not in written:
            problems.error(
                component.line_of("size"), "size_not_written", partial(composer.resized, script), value=component.size
            )

    sweep = next((marked for marked in blocks if marked.name == Sweep.name and not marked.is_edited), None)
    if sweep:
        first, indices = reading.components[0], f"0-{len(Sweep.values_in(sweep)) - 1}"
        if (first.array or "").partition("%")[0] != indices:
            fix = partial(_patch, composer, script, 0, array=indices)
            problems.warn(first.line_of("array"), "sweep_indices", fix, mended=indices)

    if script.startswith("#!") and not is_bash(script) and any(marked.name != SIZE for marked in blocks):
        problems.error(1, "needs_bash", partial(splice, script, 0, script.find("\n"), "#!/bin/bash"))
    at_exit = next((marked for marked in blocks if marked.name == "at-exit"), None)
    traps = (trap.start() for trap in OWN_TRAP.finditer(script, at_exit.end)) if at_exit else ()
    if own := next((at for at in traps if not any(marked.start < at < marked.end for marked in blocks)), None):
        problems.warn(script.count("\n", 0, own) + 1, "own_exit_trap")
