from django import template
from django.db.models import Exists, OuterRef

from accounts.models import User
from allocations import run_lists
from allocations.models import Run
from clusters.schedulers.values import JobState
from jobs.models import FAILED_STATES, Job

register = template.Library()

SHOWN = 10
STATE_GROUPS = {"failed": FAILED_STATES, "unfinished": (JobState.RUNNING,)}


@register.simple_tag
def earlier_jobs(user: User, words: str, state: str) -> list[Run]:
    """For the end of My jobs: those that only the scheduler's record has."""
    followed = Job.objects.filter(scheduler_id=OuterRef("scheduler_id"), cluster=OuterRef("cluster"), login__user=user)
    runs = run_lists.own_runs(user).exclude(Exists(followed))
    if state in STATE_GROUPS:
        runs, state = runs.filter(state__in=STATE_GROUPS[state]), ""
    return list(run_lists.listed(runs, user, words, state)[:SHOWN])
