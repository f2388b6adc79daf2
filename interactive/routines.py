"""Looks after each cluster's sessions and terminals."""

import logging
import time
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import TypeVar

from django.core.cache import cache
from django.db.models import Q
from django.utils import timezone

from clusters.models import Cluster, Login
from clusters.routines import routine
from clusters.schedulers.values import FINAL_STATES, JobState
from clusters.shell import ClusterError
from clusters.ssh import LoginRefused
from core.turns import first_in_turn
from interactive import endings, readiness, terminals, tunnels
from interactive.models import Ending, Session, Terminal
from jobs.models import Job, JobSettings

logger = logging.getLogger(__name__)

Row = TypeVar("Row", Job, Terminal)

SESSIONS = "sessions"
BATCH = 20
# A login node that has been replaced will never be reached again.
GIVE_UP_AFTER = timedelta(days=1)
# Someone whose home folder hangs is passed over for a while, so that others do not wait for them in every run.
HUNG_SECONDS = 4.5
PASSED_OVER_SECONDS = 30


@routine(SESSIONS)
def check_sessions(cluster: Cluster) -> float:
    jobs = cluster.jobs.filter(is_session=True, session__in=(Job.Session.WAITING, Job.Session.READY))
    jobs = jobs.select_related("login__user", "app_session")
    idle_limit = timedelta(minutes=JobSettings.of(cluster).session_idle_minutes)
    unfinished = list(jobs.exclude(state__in=FINAL_STATES))
    _each((job for job in unfinished if job.state == JobState.RUNNING), lambda job: _watch(job, idle_limit))
    _each(first_in_turn(jobs.filter(state__in=FINAL_STATES), BATCH, whose="login", since="created_at"), _clear)
    return 1 if any(job.session == Job.Session.WAITING for job in unfinished) else 2


@routine(terminals.TERMINALS)
def check_terminals(cluster: Cluster) -> float:
    watched = Terminal.objects.filter(login__cluster=cluster, is_cleared=False).select_related("login__user", "job")
    limit = timedelta(minutes=JobSettings.of(cluster).terminal_idle_minutes)
    closed = Q(login__user__is_active=False) | Q(login__state=Login.State.CLOSED)
    _each(watched.open().filter(closed), lambda one: terminals.end(one, Ending.LOGIN))
    _each(watched.open().filter(job__state__in=FINAL_STATES), lambda one: terminals.end(one, Ending.JOB))
    unused = watched.open().filter(used_at__lt=timezone.now() - limit)
    _each(first_in_turn(unused, BATCH, whose="login", since="used_at"), lambda one: _end_if_idle(one, limit))
    _each(first_in_turn(watched.exclude(ended_at=None), BATCH, whose="login", since="ended_at"), _stop)
    return 15


def _each(rows: Iterable[Row], step: Callable[[Row], object]) -> None:
    for row in list(rows):
        mark, began = f"interactive-hung-{row.login_id}-{row.login.name}", time.monotonic()
        if cache.get(mark):
            continue
        try:
            step(row)
        except ClusterError as error:
            logger.warning("%s %s could not be looked at: %s", type(row).__name__, row.pk, error)
        if time.monotonic() - began > HUNG_SECONDS:
            cache.set(mark, True, PASSED_OVER_SECONDS)


def _watch(job: Job, idle_limit: timedelta) -> None:
    session: Session | None = getattr(job, "app_session", None)
    if session is None:
        if job.session == Job.Session.WAITING and tunnels.is_ready(job):
            Job.objects.filter(pk=job.pk, state=job.state, restarts=job.restarts).update(session=Job.Session.READY)
    elif session.is_open:
        endings.warn_of_time_limit(session)
        if idle_limit:
            endings.end_if_idle(session, idle_limit)
    elif not session.is_ending:
        readiness.check(session)


def _clear(job: Job) -> None:
    if session := getattr(job, "app_session", None):
        endings.clear(session)
    else:
        tunnels.clear(job)
    Job.objects.filter(pk=job.pk, state=job.state).update(session=Job.Session.CLOSED)


def _end_if_idle(terminal: Terminal, limit: timedelta) -> None:
    """It is looked at first however old its last use is, since the portal may have been away, or been restored."""
    try:
        terminals.end_if_idle(terminal, limit)
    except ClusterError:
        if terminal.used_at > timezone.now() - limit - GIVE_UP_AFTER:
            raise
        terminals.end(terminal, Ending.IDLE)


def _stop(terminal: Terminal) -> None:
    """Locking an account ends its processes. Trying a refused login again could get the portal's address banned."""
    try:
        terminals.stop(terminal)
    except ClusterError as error:
        is_old = terminal.ended_at and terminal.ended_at < timezone.now() - GIVE_UP_AFTER
        if not (is_old or isinstance(error, LoginRefused)):
            raise
    Terminal.objects.filter(pk=terminal.pk).update(is_cleared=True)
