"""How the portal is doing, from the database alone, and which of that needs staff."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from accounts.mail import unsent
from allocations.ledger import checking
from clusters.models import Cluster, Routine
from portal.models import Backup, Checkup, Pulse, Worker
from portal.ops import checkups

# A weekly backup is never so old.
BACKUP_IS_OLD_AFTER = timedelta(days=8)
# One failure is retried within seconds, and is seldom worth anyone's time.
FAILURES_TO_MENTION = 3
ROUTINES = {
    "poll": gettext_lazy("Queue and nodes"),
    "follow": gettext_lazy("The portal's own jobs"),
    "catalog": gettext_lazy("Modules, accounts and limits"),
    "access": gettext_lazy("Granting and revoking access"),
    "drift": gettext_lazy("Looking for sync problems"),
    "homes": gettext_lazy("The homes of people who have left"),
    "roles": gettext_lazy("The scheduler rights of people who have left"),
    "activity": gettext_lazy("Reading who has been active"),
    "intervene": gettext_lazy("Staff's actions on jobs and nodes"),
    "sessions": gettext_lazy("Interactive jobs"),
    "terminals": gettext_lazy("Terminals"),
    "files": gettext_lazy("Operations on files, and the trash"),
    "uploads": gettext_lazy("Clearing abandoned uploads"),
    "quotas": gettext_lazy("Reading quotas"),
    "scans": gettext_lazy("Scanning folders"),
    "folders": gettext_lazy("Making projects' folders"),
    "shares": gettext_lazy("Sharing folders"),
    "notice": gettext_lazy("Job notifications"),
    "adopt": gettext_lazy("Looking for accounts to import"),
    "count": gettext_lazy("Reading what jobs used"),
    "ledger": gettext_lazy("Importing usage"),
    "gpu_use": gettext_lazy("Reading GPU use from Prometheus"),
    "open": gettext_lazy("Showing a new cluster once it works"),
}


@dataclass(frozen=True)
class Concern:
    code: str
    words: str
    path: str
    is_urgent: bool = True


@dataclass(frozen=True)
class Poll:
    """One of a cluster's routines."""

    cluster: Cluster
    routine: Routine
    is_late: bool

    @property
    def title(self) -> str:
        return str(ROUTINES.get(self.routine.name, self.routine.name))

    @property
    def state(self) -> str:
        if self.routine.error:
            return "failing"
        if not self.routine.succeeded_at:
            return "not_run"
        return "late" if self.is_late else "ok"


class Status:
    @cached_property
    def beat_at(self) -> datetime | None:
        """When a task last went from beat, through Redis, to a worker."""
        return Pulse.objects.filter(sender=Pulse.BEAT).values_list("at", flat=True).first()

    @property
    def is_beating(self) -> bool:
        return self.beat_at is not None and timezone.now() - self.beat_at <= Pulse.PATIENCE

    @cached_property
    def workers(self) -> list[Worker]:
        return list(Worker.objects.all())

    @cached_property
    def polls(self) -> list[Poll]:
        clusters = Cluster.objects.connected().prefetch_related("routines")
        return [poll for cluster in clusters for poll in _polls_of(cluster)]

    @cached_property
    def last_backup(self) -> Backup | None:
        return Backup.objects.filter(error="").first()

    @cached_property
    def failed_backup(self) -> Backup | None:
        """Only if none has been written since."""
        last = Backup.objects.first()
        return last if last and last.error else None

    @property
    def is_backup_old(self) -> bool:
        return self.last_backup is not None and timezone.now() - self.last_backup.at > BACKUP_IS_OLD_AFTER

    @cached_property
    def checkup(self) -> Checkup | None:
        return checkups.latest()

    @cached_property
    def next_checkup(self) -> Checkup | None:
        return checkups.under_way()

    @cached_property
    def concerns(self) -> list[Concern]:
        found = [*self._of_background(), *self._of_polls(), *self._of_mail(), *self._of_checkup(), *self._of_backup()]
        found += self._of_usage()
        return sorted(found, key=lambda concern: not concern.is_urgent)

    def _of_background(self) -> Iterator[Concern]:
        if self.is_beating:
            return
        if any(worker.is_running for worker in self.workers):
            words = _("A worker runs, but gets no tasks from beat. Nothing is polled, and nothing is retried.")
            yield Concern("beat", words, _section("workers"))
        else:
            words = _("No worker is running. Nothing is polled, and no job or e-mail is sent.")
            yield Concern("workers", words, _section("workers"))

    def _of_polls(self) -> Iterator[Concern]:
        """One for each cluster, since all of its routines fail when it cannot be reached."""
        found: dict[Cluster, str] = {}
        for poll in self.polls:
            names = {"cluster": poll.cluster, "work": poll.title}
            if poll.routine.name == Routine.POLL and poll.routine.error:
                found[poll.cluster] = _("%(cluster)s cannot be polled.") % names
            elif poll.routine.name == Routine.POLL and poll.state == "late" and self.is_beating:
                found[poll.cluster] = _("The poll of %(cluster)s is late.") % names
            elif poll.routine.failures >= FAILURES_TO_MENTION:
                found.setdefault(poll.cluster, _("This keeps failing on %(cluster)s: %(work)s.") % names)
        return (Concern("poll", words, _section("polls")) for words in found.values())

    def _of_mail(self) -> Iterator[Concern]:
        if count := unsent.news_for_staff().count():
            words = ngettext("%(count)s e-mail has not been sent.", "%(count)s e-mails have not been sent.", count)
            yield Concern("mail", words % {"count": count}, f"{reverse('console-outbox')}?state=unsent")

    def _of_checkup(self) -> Iterator[Concern]:
        if self.checkup and (count := sum(finding["level"] == "failed" for finding in self.checkup.findings)):
            words = ngettext("The last health check found %d fault.", "The last health check found %d faults.", count)
            yield Concern("checkup", words % count, _section("checks"))

    def _of_usage(self) -> Iterator[Concern]:
        if checking.differences().exists():
            yield Concern("usage", _("Usage differs from the scheduler's record."), reverse("ledger"), is_urgent=False)

    def _of_backup(self) -> Iterator[Concern]:
        if self.failed_backup:
            yield Concern("backup", _("The last backup failed."), _section("backup"))
        elif not self.last_backup:
            yield Concern("backup", _("No backup has been recorded."), _section("backup"), is_urgent=False)
        elif self.is_backup_old:
            yield Concern("backup", _("The last backup is over a week old."), _section("backup"), is_urgent=False)


def _polls_of(cluster: Cluster) -> list[Poll]:
    routines = {routine.name: routine for routine in cluster.routines.all()}
    poll = routines.setdefault(Routine.POLL, Routine(cluster=cluster, name=Routine.POLL))
    cluster.polls = [poll]
    ordered = [routines[name] for name in dict.fromkeys([*ROUTINES, *routines]) if name in routines]
    return [Poll(cluster, one, cluster.is_stale if one is poll else _is_overdue(cluster, one)) for one in ordered]


def _is_overdue(cluster: Cluster, routine: Routine) -> bool:
    """A run that is under way keeps its lease. After a restore, most routines are meant to wait."""
    free_since = max(routine.due_at, routine.leased_until)
    return not cluster.awaits_review and timezone.now() - free_since > Pulse.PATIENCE


def _section(name: str) -> str:
    return f"{reverse('console-health')}#{name}"
