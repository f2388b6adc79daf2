"""Reruns some of an array's tasks. A marked block remembers the whole array, through any number of reruns."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from django.utils.translation import gettext as _

from clusters.schedulers.indices import folded, runs
from clusters.schedulers.protocol import Dialect
from clusters.schedulers.scripts import Flavour, Reading
from clusters.schedulers.values import JobKind
from jobs.composer import markers
from jobs.composer.blocks.parallel import Sweep
from jobs.composer.composition import Composer
from jobs.models import FAILED_STATES, Job
from jobs.next_run import preamble, review

NAME = "rerun"
MAX_TASKS = 100_000


@dataclass(frozen=True)
class Rerun:
    whole: str
    """The indices of the first run."""
    tasks: list[int]


def failed_tasks(members: list[Job]) -> list[int]:
    return [int(part.member) for part in members if part.kind == JobKind.TASK and part.state in FAILED_STATES]


def only(composer: Composer, script: str, tasks: list[int], members: list[Job]) -> str:
    earlier, asked = rerun_in(composer, script), composer.bench.read(script).components[0].array or ""
    whole = earlier.whole if earlier else asked.partition("%")[0]
    if not _includes(whole, tasks):
        # The script is not the one that was submitted, or the array was on a command line that is lost.
        whole = folded(sorted(_indices(",".join(member.member for member in members))))
        doubt = _("The script does not ask for these tasks. The whole array is taken to be %(indices)s.")
        script = review.add(script, review.Review(doubts=[doubt % {"indices": whole}]))
    return narrowed(composer, without_rerun(composer, script), Rerun(whole, tasks))


def narrowed(composer: Composer, script: str, rerun: Rerun) -> str:
    throttle = _throttle(composer.bench.read(script))
    array, body = _on_pbs(rerun) if composer.bench.dialect.name == "pbs" else _on_slurm(rerun)
    script = composer.set_fields(script, 0, {"array": array + throttle})
    if len(_indices(array)) > len(rerun.tasks):
        script = _with_default_output(composer, script)
    block = markers.wrap(NAME, {"of": rerun.whole, "tasks": folded(rerun.tasks)}, body)
    return preamble.prepend(composer, script, block)


def widened(composer: Composer, script: str, rerun: Rerun, dialect: Dialect) -> str:
    """The whole array again."""
    throttle = _throttle(dialect.read(script, Flavour()))
    return dialect.set_field(without_rerun(composer, script), 0, "array", rerun.whole + throttle, Flavour())


def rerun_in(composer: Composer, script: str) -> Rerun | None:
    if not (marked := composer.find(script, NAME)):
        return None
    whole, tasks = str(marked.settings.get("of", "")), sorted(_indices(str(marked.settings.get("tasks", ""))))
    return Rerun(whole, tasks) if tasks and _includes(whole, tasks) else None


def without_rerun(composer: Composer, script: str) -> str:
    if not (marked := composer.find(script, NAME)):
        return script
    return markers.remove(script, marked)


def check(composer: Composer, script: str, reading: Reading) -> None:
    """Once the script has become another array, the block would give its tasks false bounds, or make them leave."""
    if not (rerun := rerun_in(composer, script)):
        return
    first, sweep = reading.components[0], composer.find(script, Sweep.name)
    asked, whole = _indices(first.array or ""), _indices(rerun.whole)
    holds = asked == _indices(_on_pbs(rerun)[0]) if composer.bench.dialect.name == "pbs" else asked and asked <= whole
    if not holds or (sweep and not sweep.is_edited and len(Sweep.values_in(sweep)) <= max(whole)):
        fix = partial(without_rerun, composer, script)
        reading.problems.error(first.line_of("array"), "another_array", fix, value=rerun.whole)


def _on_slurm(rerun: Rerun) -> tuple[str, str]:
    """As sbatch sets them: the step is the first that is written, even in a list of several ranges."""
    whole, step = _indices(rerun.whole), re.search(r":(\d+)", rerun.whole)
    bounds = {"COUNT": len(whole), "MIN": min(whole), "MAX": max(whole), "STEP": int(step[1]) if step else 1}
    exports = "".join(f"export SLURM_ARRAY_TASK_{name}={value}\n" for name, value in bounds.items())
    return folded(rerun.tasks), f"# These tasks see the bounds of the whole array.\n{exports}"


def _on_pbs(rerun: Rerun) -> tuple[str, str]:
    """PBS tells a task no bounds. It has only ranges, of two indices or more, but a step may leap over the last."""
    first, last = rerun.tasks[0], rerun.tasks[-1]
    step = math.gcd(*(task - first for task in rerun.tasks)) or 2
    array = f"{first}-{max(last, first + 1)}" + (f":{step}" if step > 1 else "")
    guard = f"case $PBS_ARRAY_INDEX in {'|'.join(map(str, rerun.tasks))}) ;; *) exit 0 ;; esac\n"
    return array, f"# Any other task leaves at once.\n{guard}"


def _with_default_output(composer: Composer, script: str) -> str:
    """The tasks that leave at once would write over their earlier output."""
    first = composer.bench.read(script).components[0]
    paths = {"stdout": first.stdout or "", "stderr": first.stderr or ""}
    own = {stream: path for stream, path in paths.items() if composer.bench.dialect.index_in_path in path}
    doubt = _(
        "PBS must also start the tasks between these, which leave at once. So that they do not write over their "
        "earlier output, this run's goes to files with the default names, and not to %(path)s."
    )
    script = composer.set_fields(script, 0, dict.fromkeys(own))
    return review.add(script, review.Review(doubts=[doubt % {"path": path} for path in own.values()]))


def _throttle(reading: Reading) -> str:
    return "".join((reading.components[0].array or "").partition("%")[1:])


def _indices(array: str) -> set[int]:
    found: set[int] = set()
    for run in runs(array):
        found.update(run[: MAX_TASKS - len(found)])
    return found


def _includes(array: str, tasks: Iterable[int]) -> bool:
    return _indices(array).issuperset(tasks)
