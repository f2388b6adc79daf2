"""Reads the quotas of those who have asked, in the order in which they did."""

import time

from django.db import transaction
from django.utils import timezone

from accounts.models import User
from clusters.connections import shell_of
from clusters.models import Cluster, Login
from clusters.routines import request_run, routine
from clusters.shell import ClusterError, CommandFailed, ReplyLost
from jobs.submission.services import working_login
from storage.models import QuotaCheck, Reading
from storage.models.quotas import KEPT_AFTER_FAILURE
from storage.quotas import asking
from storage.quotas.places import Place, places_of

QUOTAS = "quotas"
BATCH = 20
# After this long the rest of a person's folders are passed over, so that a hung disk does not hold up everyone.
TURN_SECONDS = 30
AT_REST_SECONDS = 300


@transaction.atomic
def ask(cluster: Cluster, actor: User) -> None:
    """A person has one place in the line. Asking again moves them to its end."""
    check = QuotaCheck(login=working_login(cluster, actor), asked_at=timezone.now())
    QuotaCheck.objects.bulk_create([check], update_conflicts=True, unique_fields=["login"], update_fields=["asked_at"])
    request_run(cluster, QUOTAS)


@routine(QUOTAS)
def check_quotas(cluster: Cluster) -> float:
    waiting = QuotaCheck.objects.filter(login__cluster=cluster).exclude(asked_at=None)
    for check in waiting.select_related("login__user", "login__cluster").order_by("asked_at")[:BATCH]:
        try:
            _record(check, _read_all(check.login), "")
        except ClusterError as error:
            _record(check, None, asking.brief(str(error)))
    return 0 if waiting.exists() else AT_REST_SECONDS


def _read_all(login: Login) -> list[Reading]:
    shell, began = shell_of(login), time.monotonic()
    earlier = {_key(reading): reading for reading in login.quota_readings.all()}
    readings = []
    for place in places_of(login):
        try:
            if time.monotonic() - began > TURN_SECONDS:
                raise ReplyLost("It was passed over, because other folders took so long.")
            reading = asking.read(shell, login, place)
        except asking.NoFolder as error:
            readings += [] if place.is_a_guess else [_failed(login, place, error)]
            continue
        except (CommandFailed, ReplyLost) as error:
            reading = _failed(login, place, error)
        readings.append(_or_earlier(reading, earlier.get(_key(reading))))
    return readings


def _failed(login: Login, place: Place, error: ClusterError) -> Reading:
    reading = asking.unread(login, place)
    reading.problem = asking.brief(str(error))
    return reading


def _or_earlier(reading: Reading, earlier: Reading | None) -> Reading:
    """A failure does not end a warning. The earlier figures stay for a day, and show their age."""
    if not (reading.problem and earlier and earlier.has_quota):
        return reading
    if earlier.read_at < timezone.now() - KEPT_AFTER_FAILURE:
        return reading
    earlier.pk, earlier.problem = None, reading.problem
    return earlier


def _key(reading: Reading) -> tuple[object, ...]:
    return reading.project_id, reading.name, reading.path, reading.quota_of


@transaction.atomic
def _record(check: QuotaCheck, readings: list[Reading] | None, problem: str) -> None:
    stored = QuotaCheck.objects.filter(pk=check.pk)
    if not stored.update(tried_at=timezone.now(), problem=problem):
        return  # The login has been unlinked meanwhile.
    stored.filter(asked_at=check.asked_at).update(asked_at=None)
    if readings is not None:
        check.login.quota_readings.all().delete()
        Reading.objects.bulk_create(readings)
