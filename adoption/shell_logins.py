"""Keeps `Login.last_active_on` fresh between imports, from the login node's `last` and from the jobs that polls saw."""

import re
from contextlib import suppress
from datetime import date, datetime

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from adoption.models import ShellLog
from clusters.connections import operator_shell
from clusters.models import Cluster
from clusters.routines import routine
from clusters.schedulers.values import JobState
from clusters.shell import ClusterError, Command, CommandFailed
from jobs.models import Job

ACTIVITY = "activity"
READ_EVERY_SECONDS = 3600
LAST = Command(["last", "--fullnames", "--nohostname", "--time-format", "iso"], env={"LC_ALL": "C"}, login_shell=False)
SESSION = re.compile(r"^(\S+) +(?:pts/|tty|ssh|:)\S* +(\d{4}-\S+)(.*)", re.MULTILINE)


@routine(ACTIVITY)
def read_activity(cluster: Cluster) -> float:
    _note_jobs(cluster)
    if not cluster.is_shared:
        _note_shell_logins(cluster)
    return READ_EVERY_SECONDS


def sessions_in(listing: str) -> list[tuple[str, date]]:
    """Who logged in, and when. A session that is still open counts as today's."""
    sessions = []
    for name, start, end in SESSION.findall(listing):
        with suppress(ValueError):
            sessions.append((name, timezone.localdate(datetime.fromisoformat(start))))
        if "still logged in" in end:
            sessions.append((name, timezone.localdate()))
    return sessions


def _note_jobs(cluster: Cluster) -> None:
    """The ledger has only runs that have ended, and only where the scheduler keeps a history."""
    latest = Job.objects.filter(login=OuterRef("pk"), parent=None).order_by("-created_at").values("submitted_at")
    submitted = cluster.logins.values_list("name", Subquery(latest[:1]))
    running = cluster.queue.filter(state=JobState.RUNNING).order_by().values_list("owner", flat=True).distinct()
    days = {name: timezone.localdate(moment) for name, moment in submitted if moment}
    cluster.logins.note_activity(days | dict.fromkeys(running, timezone.localdate()))


def _note_shell_logins(cluster: Cluster) -> None:
    """A site may keep the record from the operator. That is said beside the list, and is no fault of the cluster's."""
    log = ShellLog.objects.filter(cluster=cluster).first() or ShellLog(cluster=cluster)
    try:
        if (result := operator_shell(cluster).run(LAST)).status:
            raise CommandFailed(result.message[:300])
    except ClusterError as error:
        log.problem = str(error)
    else:
        sessions = sorted(sessions_in(result.text), key=lambda session: session[1])
        cluster.logins.note_activity(dict(sessions))
        log.since = min(filter(None, [log.since, *(day for _name, day in sessions[:1])]), default=None)
        log.read_at, log.problem = timezone.now(), ""
    log.save()
