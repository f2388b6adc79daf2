"""Running a job again, as the same job.

1. `recovery` makes one script of a job from a shell: its script, options, arguments and variables.
2. `arrays` narrows an array to some of its tasks, and `sizing` asks for more, or for what was used.
3. `review` holds the script back until the person has confirmed whatever could not be known.
"""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clusters.schedulers.values import JobState
from jobs.composer.composition import Composer
from jobs.composer.next_run import arrays, sizing
from jobs.composer.next_run.arrays import failed_tasks
from jobs.composer.next_run.sizing import needs_of, use_of
from jobs.models import Job

__all__ = ["FAILED", "FITTED", "MORE", "adjusted", "needs_of", "use_of", "ways_to_rerun"]

MORE, FITTED, FAILED = "more", "fitted", "failed"


def ways_to_rerun(job: Job, members: list[Job]) -> dict[str, str]:
    """The label of each change that the job's ending calls for."""
    starved = _starved(job, members)
    ways = {MORE: _label_for_more(starved)} if starved else {}
    if failed_tasks(members) != failed_tasks(starved):
        ways[FAILED] = _label_for_failed(starved)
    return ways


def adjusted(composer: Composer, script: str, job: Job, how: str) -> str:
    """Raises ValidationError where the job gives no ground for that change, rather than run all of it unchanged."""
    members = job.members()
    if how == FITTED and (use := needs_of(job, members)) and use.suggestion:
        return sizing.fitted(composer, script, use, use.suggestion)
    starved = _starved(job, members)
    if how == FAILED and (failed := failed_tasks(members)):
        return arrays.only(composer, sizing.with_more(composer, script, starved), failed, members)
    if how == MORE and starved:
        script, tasks = sizing.with_more(composer, script, starved), failed_tasks(starved)
        return arrays.only(composer, script, tasks, members) if tasks else script
    raise ValidationError(
        _("That kind of rerun does not apply to the way this job ended. The job's page lists those that do.")
    )


def _starved(job: Job, members: list[Job]) -> list[Job]:
    return [part for part in members or [job] if part.state in sizing.RAN_OUT]


def _label_for_more(starved: list[Job]) -> str:
    lacked = _lacked(starved)
    if not failed_tasks(starved):
        return _("Run again with more time") if JobState.TIMEOUT in lacked else _("Run again with more memory")
    return {
        (JobState.TIMEOUT,): _("Rerun the tasks that timed out, with more time"),
        (JobState.OUT_OF_MEMORY,): _("Rerun the tasks that ran out of memory, with more memory"),
        sizing.RAN_OUT: _("Rerun the tasks that hit a limit, with more time and memory"),
    }[lacked]


def _label_for_failed(starved: list[Job]) -> str:
    return {
        (): _("Rerun the failed tasks"),
        (JobState.TIMEOUT,): _("Rerun all failed tasks, with more time"),
        (JobState.OUT_OF_MEMORY,): _("Rerun all failed tasks, with more memory"),
        sizing.RAN_OUT: _("Rerun all failed tasks, with more time and memory"),
    }[_lacked(starved)]


def _lacked(starved: list[Job]) -> tuple[JobState, ...]:
    return tuple(state for state in sizing.RAN_OUT if any(part.state == state for part in starved))
