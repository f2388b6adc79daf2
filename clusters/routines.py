"""Runs recurring work on each cluster, in one worker at a time, however many are asked to."""

import logging
import threading
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import DatabaseError, connection
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from clusters.models import Cluster, Routine
from clusters.shell import ClusterError
from core.background import after, enqueue_on_commit, next_try

logger = logging.getLogger(__name__)

LEASE_SECONDS = 15
MAX_RETRY_SECONDS = 15
# Beat looks once a second. Due a little early, a run is not put off until the look after.
EARLY_SECONDS = 0.5
REST_FACTOR = 3
MAX_REST_SECONDS = 60


class Rest(NamedTuple):
    """From a paced routine with chores besides its query. They fill the controller's rest, and do not lengthen it."""

    pause: float
    chores: Callable[[datetime], None]
    """Is told when the rest ends."""


Work = Callable[[Cluster], float | Rest]
"""Does the work, and returns the seconds from the start of this run to the next."""

_registry: dict[str, Work] = {}
_paced: set[str] = set()
# While a cluster awaits the review of a restore, these only read it, or see to that themselves. All others wait.
DURING_REVIEW = {Routine.POLL, Routine.CATALOG, Routine.ACCESS, "intervene"}


def routine(name: str, *, paced: bool = False) -> Callable[[Work], Work]:
    """One that is `paced` queries the controller, so neither requests nor failures can make it run without a rest."""
    if paced:
        _paced.add(name)
    return lambda work: _registry.setdefault(name, work)


def request_run(cluster: Cluster, name: str) -> None:
    """Run soon. A run that is under way may have missed the change, so another follows it."""
    # With no row to lock, the very first run could begin before the change is committed, and then rest.
    Routine.objects.bulk_create(
        [Routine(cluster=cluster, name=name, requested=True)],
        update_conflicts=True,
        unique_fields=["cluster", "name"],
        update_fields=["requested"],
    )
    _enqueue(cluster.pk, name)


def is_requested(cluster: Cluster, name: str) -> bool:
    """Whether another run is wanted than the one under way."""
    return cluster.routines.filter(name=name, requested=True).exists()


def start_due() -> None:
    resting = set(Routine.objects.exclude(_is_free()).values_list("cluster_id", "name"))
    for cluster in Cluster.objects.managed().only("restored_at", "is_retired", "is_switched_off"):
        for name in _allowed(cluster):
            if (cluster.pk, name) not in resting:
                _enqueue(cluster.pk, name)


def _allowed(cluster: Cluster) -> Collection[str]:
    if cluster.is_switched_off:
        return ()
    if cluster.is_retired:
        return [Routine.ACCESS]  # It only closes accounts there.
    return DURING_REVIEW if cluster.awaits_review else _registry


def run_if_due(cluster_id: int, name: str) -> None:
    cluster = Cluster.objects.filter(pk=cluster_id).first()  # It may have been removed since the message was sent.
    if cluster is None or name not in _allowed(cluster):
        return
    state, _ = cluster.routines.get_or_create(name=name)
    row, holder, began = Routine.objects.filter(pk=state.pk), uuid.uuid4(), timezone.now()
    # It stays due until it has finished, so that a killed worker's run is repeated when the lease ends.
    if not row.filter(_is_free()).update(
        holder=holder, leased_until=after(LEASE_SECONDS), due_at=began, requested=False
    ):
        return
    mine = row.filter(holder=holder)
    try:
        with _renewing(mine):
            pause = _registry[name](state.cluster)
            rest_until = _rest_until(state, began)
            if isinstance(pause, Rest):
                pause.chores(rest_until)
                pause = pause.pause
    except Exception as error:
        logger.warning(
            "%s failed: %s",
            state,
            error,
            exc_info=not isinstance(error, ClusterError),
            extra={"fields": {"cluster": state.cluster.slug, "routine": name}},
        )
        message = str(error) if isinstance(error, ClusterError) else "An error in the portal; see its log."
        due_at = next_try(state.failures, at_most=MAX_RETRY_SECONDS)
        mine.update(error=message, failures=F("failures") + 1, due_at=due_at, leased_until=_rest_until(state, began))
    else:
        due_at = began + timedelta(seconds=pause - EARLY_SECONDS)
        mine.update(error="", failures=0, succeeded_at=began, due_at=due_at, leased_until=rest_until)
    if is_requested(state.cluster, name):
        _enqueue(cluster_id, name)


def _rest_until(state: Routine, began: datetime) -> datetime:
    """The slower the scheduler answers, the longer it is left alone."""
    if state.name not in _paced:
        return began
    took = (timezone.now() - began).total_seconds()
    rest, least = after(min(REST_FACTOR * took, MAX_REST_SECONDS)), state.cluster.follow_seconds
    if state.name == Routine.POLL:  # Any later, and the pages would call their data stale.
        least = min(least, state.cluster.poll_seconds)
    return max(rest, began + timedelta(seconds=least - EARLY_SECONDS))


def _is_free() -> Q:
    now = timezone.now()
    return Q(leased_until__lte=now) & (Q(due_at__lte=now) | Q(requested=True))


def _enqueue(cluster_id: int, name: str) -> None:
    enqueue_on_commit("clusters.tasks.run_routine", cluster_id, name)


@contextmanager
def _renewing(mine: QuerySet[Routine]) -> Iterator[None]:
    """Keep the lease while the work lasts. It can then be short, and a killed worker is soon replaced."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(LEASE_SECONDS / 3):
            with suppress(DatabaseError), closing(connection):
                mine.update(leased_until=after(LEASE_SECONDS))

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
