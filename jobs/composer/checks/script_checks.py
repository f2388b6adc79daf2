"""Every check that needs no connection, and so runs as the person types."""

import posixpath
import re
from functools import partial
from typing import Any

from clusters.schedulers import dialects_in
from clusters.schedulers.indices import runs
from clusters.schedulers.scripts import Reading, splice
from jobs import sessions
from jobs.composer import markers, moving
from jobs.composer.blocks.parallel import Sweep
from jobs.composer.checks import cleanup, dependencies, maintenance, oversize, variables
from jobs.composer.checks.schedulers import rules_of
from jobs.composer.composition import SIZE, Composer, is_bash
from jobs.composer.next_run import arrays, review

OWN_TO_A_MEMBER = re.compile(r"%\d*[ajJ]|\^array_index\^|^/dev/|/$")
FOR_ANY_SHELL = (SIZE, arrays.NAME, review.NAME)


def check(composer: Composer, script: str, folder: str = "~") -> Reading:
    reading = composer.context.read(script)
    context, first, problems = composer.context, reading.components[0], reading.problems
    if not _offer_conversion(composer, script, reading):
        rules_of(context).check(context, script, reading, composer.set_fields)
        asked = variables.as_submitted(context, script, reading)[0]
        for whole_job in (dependencies, maintenance):
            whole_job.check(context, asked, problems, partial(_patch, composer, script, 0))
        if not sessions.is_session(script):
            oversize.check(composer, script, reading)
    if sessions.is_session(script) and (refusal := sessions.refusal(context.login, first)):
        problems.error(first.line_of("time_seconds"), "session_refused", refusal=refusal)
    _check_array_output(composer, script, reading)
    _check_blocks(composer, script, reading)
    cleanup.check(composer, script, reading.problems, folder)
    arrays.check(composer, script, reading)
    reading.problems.sort(key=lambda problem: problem.line)
    return reading


def _offer_conversion(composer: Composer, script: str, reading: Reading) -> bool:
    """A script that is all another scheduler's has one problem, with one fix."""
    written_for = dialects_in(script[: reading.body_offset])
    if len(written_for) != 1 or written_for[0] is composer.context.dialect:
        return False
    source, problems = written_for[0], reading.problems
    problems.clear()
    line = script.count("\n", 0, script.index(source.marker)) + 1
    fix = partial(moving.convert, composer, script, source)
    problems.error(line, "other_scheduler", fix, source=source.title, target=composer.context.dialect.title)
    return True


def _patch(composer: Composer, script: str, index: int, **fields: Any) -> str:
    return composer.set_fields(script, index, fields)


def _check_array_output(composer: Composer, script: str, reading: Reading) -> None:
    first, index = reading.components[0], composer.context.dialect.index_in_path
    for stream in ("stdout", "stderr") if first.array else ():
        if (path := getattr(first, stream)) and not OWN_TO_A_MEMBER.search(path):
            stem, suffix = posixpath.splitext(path)
            fix = partial(_patch, composer, script, 0, **{stream: f"{stem}-{index}{suffix}"})
            reading.problems.warn(
                first.line_of(stream), "shared_output", fix, value=path, mended=f"{stem}-{index}{suffix}"
            )


def _check_blocks(composer: Composer, script: str, reading: Reading) -> None:
    blocks, problems = markers.find(script), reading.problems
    written = [str(marked.settings.get("name")) for marked in blocks if marked.name == SIZE]
    for component in reading.components:
        if component.size in composer.context.sizes and component.size not in written:
            problems.error(
                component.line_of("size"), "size_not_written", partial(composer.resized, script), value=component.size
            )

    sweep = next((marked for marked in blocks if marked.name == Sweep.name and not marked.is_edited), None)
    if sweep:
        first, indices = reading.components[0], Sweep.indices_for(Sweep.values_in(sweep))
        # Fewer is how the failed ones are run again.
        last = max((run[-1] for run in runs(first.array or "") if run), default=None)
        if indices and (last is None or last > runs(indices)[0][-1]):
            fix = partial(_patch, composer, script, 0, array=indices)
            problems.warn(first.line_of("array"), "sweep_indices", fix, mended=indices)

    if script.startswith("#!") and not is_bash(script) and any(marked.name not in FOR_ANY_SHELL for marked in blocks):
        problems.error(1, "needs_bash", partial(splice, script, 0, script.find("\n"), "#!/bin/bash"))
