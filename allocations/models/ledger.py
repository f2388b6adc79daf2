"""Every run of every job. Times are seconds since 1970, as the schedulers give them."""

import time
from datetime import UTC, datetime

from django.db import models
from django.db.models import Exists, OuterRef, Q, Sum
from django.utils.translation import gettext_lazy as _

from accounts.models import Membership, Project, User
from clusters.models import Cluster, Login, ProjectPartition
from clusters.schedulers.accounting import REQUEUED, RESIZED
from clusters.schedulers.values import FINAL_STATES, JobState
from clusters.words.job_states import JOB_STATES

HAVE_JOINED = (*Membership.GRANTED, Membership.State.REVOKED, Membership.State.EXPIRED)
RUN_STATES = {
    **{state.value: JOB_STATES[state] for state in (JobState.RUNNING, *FINAL_STATES)},
    REQUEUED: _("Requeued"),
    RESIZED: _("Resized"),
}


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class Ledger(models.Model):
    """How far one cluster's records have been read: everything from `read_from` until `read_until`."""

    ROUTINE = "ledger"

    class Basis(models.TextChoices):
        RECORDS = "records", _("The scheduler's accounting, for everyone's jobs.")
        HISTORY = (
            "history",
            _(
                "The server's job history. It lacks what ended before its oldest job, and the earlier runs of "
                "requeued jobs that the portal did not follow."
            ),
        )
        OWN = "own", _("The scheduler's record of the one login that everyone shares.")
        POLLS = (
            "polls",
            _(
                "The portal's own polls, since the scheduler keeps no record. They cover only people with a "
                "verified login, and miss a job that comes and goes between two polls."
            ),
        )

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="ledger")
    basis = models.CharField(max_length=8, choices=Basis)
    log_folder = models.TextField(blank=True, help_text="With another, or another basis, the past is read again.")
    read_from = models.BigIntegerField()
    read_until = models.BigIntegerField()
    has_whole_past = models.BooleanField(default=False)
    behind_since = models.BigIntegerField(null=True, help_text="Records from then on were still on their way.")
    window = models.BigIntegerField(default=3600, help_text="The seconds that one query may cover.")
    first_end = models.BigIntegerField(null=True, help_text="Of any run. The scheduler's memory goes back that far.")
    gpus_tracked_since = models.BigIntegerField(null=True)
    gpus_measured_until = models.BigIntegerField(null=True, help_text="Prometheus was asked about what ended before.")
    checked_on = models.DateField(null=True)
    time_zone = models.CharField(max_length=64, help_text="In which the rollups' days were cut.")
    recounted_up_to = models.BigIntegerField(null=True, help_text="A run's id, while the rollups are made again.")
    attribution = models.CharField(max_length=64, blank=True, help_text="A digest of whose names and accounts are.")

    def __str__(self) -> str:
        return str(self.cluster)

    @property
    def read_from_at(self) -> datetime:
        return moment(self.first_end if self.has_whole_past and self.first_end else self.read_from)

    @property
    def read_until_at(self) -> datetime:
        return moment(self.read_until)

    @property
    def is_late(self) -> bool:
        return time.time() - self.read_until > 3600 + 4 * self.cluster.poll_seconds

    @property
    def has_bare_names(self) -> bool:
        """Its records go back before a login was linked, and tell of an owner only the name."""
        return not self.cluster.dialect.records_uids and self.basis in (self.Basis.RECORDS, self.Basis.HISTORY)

    def runs_ended(self) -> int:
        months = self.cluster.tallies.filter(is_month__in=[True])
        return months.aggregate(ended=Sum("runs"))["ended"] or 0


class ConsumerQuerySet(models.QuerySet["Consumer"]):
    def visible_to(self, user: User) -> "ConsumerQuerySet":
        """One's own, one's students', and whatever ran for one's projects or on their machines.

        Where usage is private, the last is only that of people who are or were members.
        """
        if user.is_staff:
            return self.all()
        projects = Project.objects.coordinated_by(user)
        members = Membership.objects.filter(project=OuterRef("project"), user=OuterRef("user"), state__in=HAVE_JOINED)
        owners = ProjectPartition.objects.filter(cluster=OuterRef("cluster"), name=OuterRef("partition"))
        on_their_own = Q(Exists(owners.filter(project__in=projects)), ~Exists(owners.exclude(project__in=projects)))
        is_public = ~Q(cluster__in=Cluster.objects.filter(privacy__usage=True))
        of_projects = Q(project__in=projects) & (is_public | Q(Exists(members))) | is_public & on_their_own
        return self.filter(_own(user) | Q(supervisor=user) | of_projects)

    def of(self, user: User) -> "ConsumerQuerySet":
        return self.filter(_own(user))

    def nameless_for(self, user: User) -> "ConsumerQuerySet":
        """Those whose jobs' names are kept from them. Where jobs are private, only a verified login shows its own."""
        if user.is_staff:
            return self.none()
        unproven = Login.objects.unproven().filter(cluster=OuterRef("cluster"), user=OuterRef("user"))
        is_private = Q(cluster__in=Cluster.objects.filter(privacy__usage=True))
        return self.filter(Q(cluster__hides_others_jobs=True) | is_private & Q(Exists(unproven))).exclude(_own(user))


def _own(user: User) -> Q:
    """A login that only staff say is theirs may be a stranger's."""
    return Q(user=user) & ~Q(cluster__in=user.logins.unproven().values("cluster"))


class Consumer(models.Model):
    """What a run is charged to: a Unix user, under an account, in a partition, on a model of GPU.

    The person, supervisor and project are those of the time. Where there was none, they are filled in later.
    """

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    owner = models.TextField()
    uid = models.BigIntegerField(null=True)
    account = models.TextField(blank=True)
    partition = models.TextField()
    gpu_model = models.TextField(blank=True)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    unlinked_name = models.TextField(blank=True, help_text="The owner, while that is nobody in the portal.")
    supervisor = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    project = models.ForeignKey(Project, models.SET_NULL, null=True, related_name="+")
    is_carried = models.BooleanField(default=False, help_text="It has version 0.1's figures, and no runs.")

    objects = ConsumerQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.owner} in {self.partition}"


class Run(models.Model):
    """One stretch for which a job, an array task or a component held resources. See RunRecord for the fields."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+", db_index=False)
    scheduler_id = models.TextField()
    started = models.BigIntegerField()
    until = models.BigIntegerField(help_text="Its end, or while it runs, how far it is charged.")
    consumer = models.ForeignKey(Consumer, models.CASCADE, related_name="runs", db_index=False)
    state = models.CharField(max_length=16, choices=RUN_STATES)
    exit_code = models.IntegerField(null=True)
    raw_id = models.TextField(blank=True)
    name = models.TextField(blank=True)
    submitted = models.BigIntegerField()
    eligible = models.BigIntegerField()
    time_limit = models.BigIntegerField(null=True)
    suspended = models.BigIntegerField(default=0)
    nodes = models.IntegerField()
    node_list = models.TextField(blank=True)
    cpus = models.IntegerField()
    memory_mib = models.BigIntegerField()
    billing = models.BigIntegerField(default=0)
    gpus = models.IntegerField(null=True, help_text="Null is unknown, as in the three below.")
    cpu_seconds = models.BigIntegerField(null=True)
    peak_memory_mib = models.BigIntegerField(null=True)
    gpu_percent = models.FloatField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["consumer", "until"], name="runs_of_a_consumer"),
            models.Index(fields=["until"], name="runs_by_end"),
            models.Index(fields=["state", "cluster"], name="runs_going_on", condition=Q(state="running")),
        ]
        # The cluster comes last, or SQLite would take this index for any query that names one.
        constraints = [models.UniqueConstraint(fields=["scheduler_id", "started", "cluster"], name="one_run_once")]

    def __str__(self) -> str:
        return self.scheduler_id

    @property
    def started_at(self) -> datetime:
        return moment(self.started)

    @property
    def ended_at(self) -> datetime | None:
        return None if self.state == JobState.RUNNING else moment(self.until)

    @property
    def seconds(self) -> int:
        return self.until - self.started

    @property
    def cpu_percent(self) -> float | None:
        held = self.cpus * (self.seconds - self.suspended)
        return None if self.cpu_seconds is None or held <= 0 else min(100 * self.cpu_seconds / held, 100)

    @property
    def memory_percent(self) -> float | None:
        return 100 * self.peak_memory_mib / self.memory_mib if self.peak_memory_mib and self.memory_mib else None


class Check(models.Model):
    """One day's core-seconds, by the scheduler and by the reports."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()
    by_scheduler = models.BigIntegerField()
    by_ledger = models.BigIntegerField()
    found_late = models.BigIntegerField(default=0, help_text="What the checks themselves brought into the ledger.")

    class Meta:
        ordering = ["-day"]
        constraints = [models.UniqueConstraint(fields=["cluster", "day"], name="one_check_a_day")]

    def __str__(self) -> str:
        return str(self.day)

    @property
    def difference(self) -> int:
        return self.by_ledger - self.by_scheduler
