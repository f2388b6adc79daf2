"""Reruns some of an array's tasks. A marked block remembers the whole array, through any number of reruns."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from django.utils.translation import gettext as _

from clusters.schedulers.indices import each, folded
from clusters.schedulers.protocol import Dialect
from clusters.schedulers.scripts import Flavour, Reading
from clusters.schedulers.values import JobKind
from jobs.composer import markers
from jobs.composer.blocks.parallel import Sweep
from jobs.composer.composition import Composer
from jobs.composer.next_run import preamble, review
from jobs.models import FAILED_STATES, Job

NAME = "rerun"


@dataclass(frozen=True)
class Rerun:
    whole: str
    """The indices of the first run."""
    tasks: list[int]


def failed_tasks(members: list[Job]) -> list[int]:
    return [int(part.member) for part in members if part.kind == JobKind.TASK and part.state in FAILED_STATES]


def only(composer: Composer, script: str, tasks: list[int], members: list[Job]) -> str:
    earlier, asked = rerun_in(composer, script), composer.context.read(script).components[0].array or ""
    whole = earlier.whole if earlier else asked.partition("%")[0]
    if not _includes(whole, tasks):
        # The script is not the one that was submitted, or the array was on a command line that is lost.
        whole = folded(sorted(each(",".join(member.member for member in members))))
        doubt = _("The script does not ask for these tasks. The whole array is taken to be %(indices)s.")
        script = review.add(script, review.Review(doubts=[doubt % {"indices": whole}]))
    return narrowed(composer, without_rerun(composer, script), Rerun(whole, tasks))


def narrowed(composer: Composer, script: str, rerun: Rerun) -> str:
    throttle = _throttle(composer.context.read(script))
    array, body = composer.context.dialect.rerun_tasks(rerun.whole, rerun.tasks)
    script = composer.set_fields(script, 0, {"array": array + throttle})
    if len(each(array)) > len(rerun.tasks):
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
    whole, tasks = str(marked.settings.get("of", "")), sorted(each(str(marked.settings.get("tasks", ""))))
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
    asked, whole = each(first.array or ""), each(rerun.whole)
    if composer.context.dialect.has_index_lists:
        holds = bool(asked) and asked <= whole
    else:
        array, _body = composer.context.dialect.rerun_tasks(rerun.whole, rerun.tasks)
        holds = asked == each(array)
    if not holds or (sweep and not sweep.is_edited and len(Sweep.values_in(sweep)) <= max(whole)):
        fix = partial(without_rerun, composer, script)
        reading.problems.error(first.line_of("array"), "another_array", fix, value=rerun.whole)


def _with_default_output(composer: Composer, script: str) -> str:
    """The tasks that leave at once would write over their earlier output."""
    first = composer.context.read(script).components[0]
    paths = {"stdout": first.stdout or "", "stderr": first.stderr or ""}
    own = {stream: path for stream, path in paths.items() if composer.context.dialect.index_in_path in path}
    doubt = _(
        "PBS must also start the tasks between these, which exit at once. To keep their earlier output, this run "
        "writes to files with the default names, and not to %(path)s."
    )
    script = composer.set_fields(script, 0, dict.fromkeys(own))
    return review.add(script, review.Review(doubts=[doubt % {"path": path} for path in own.values()]))


def _throttle(reading: Reading) -> str:
    return "".join((reading.components[0].array or "").partition("%")[1:])


def _includes(array: str, tasks: Iterable[int]) -> bool:
    return each(array).issuperset(tasks)
