"""What a supervisor sees of their people's jobs: what the queue shows, and never a script or its output."""

from collections import Counter
from collections.abc import Iterable

from django import template
from django.db.models import Count

from accounts.models import User
from clusters.models import Login
from clusters.schedulers.values import WAITING_STATES
from jobs.models import Job

register = template.Library()

SHOWN_JOBS = 20


@register.filter
def with_job_counts(people: Iterable[User]) -> list[tuple[User, int, int]]:
    """Each with how many of their jobs run, and how many wait."""
    people, counts = list(people), Counter[tuple[int, bool]]()
    jobs = Job.objects.queued().filter(login__in=Login.objects.filter(user__in=people)).order_by()
    for user_id, state, count in jobs.values_list("login__user", "state").annotate(count=Count("*")):
        counts[user_id, state in WAITING_STATES] += count
    return [(person, counts[person.pk, False], counts[person.pk, True]) for person in people]


@register.simple_tag
def latest_jobs(person: User) -> Iterable[Job]:
    return Job.objects.visible_to(person)[:SHOWN_JOBS]
