from django import template
from django.db.models import Exists, OuterRef

from accounts.models import User
from allocations import run_lists
from allocations.models import Run
from jobs.models import Job

register = template.Library()

SHOWN = 10


@register.simple_tag
def earlier_jobs(user: User, words: str, state: str) -> list[Run]:
    """For the end of My jobs: those that only the scheduler's record has."""
    followed = Job.objects.filter(scheduler_id=OuterRef("scheduler_id"), cluster=OuterRef("cluster"), login__user=user)
    return list(run_lists.listed(run_lists.own_runs(user).exclude(Exists(followed)), user, words, state)[:SHOWN])
