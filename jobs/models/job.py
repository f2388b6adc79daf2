import re
import uuid
from collections import Counter

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from clusters.models import Cluster, Login
from clusters.schedulers import indices
from clusters.schedulers.values import FINAL_STATES, QUEUED_STATES, JobKind, JobState
from clusters.words.job_states import JOB_STATES

UNSENT_STATES = (JobState.SUBMITTING, JobState.UNCONFIRMED)
FAILED_STATES = tuple(
    state for state in FINAL_STATES if state not in (JobState.COMPLETED, JobState.CANCELLED, JobState.UNKNOWN)
)
HAS_PENDING_ACTION = (
    models.Q(cancel_requested_at__isnull=False)
    | models.Q(hold_requested__isnull=False)
    | models.Q(requeue_requested=True)
)
STATE_GROUPS = {
    "unfinished": QUEUED_STATES + UNSENT_STATES,
    "completed": (JobState.COMPLETED,),
    "failed": FAILED_STATES,
    "cancelled": (JobState.CANCELLED,),
}
STAFF_HOLD = re.compile(r"JobHeldAdmin|Hold_Types = u?o")
IS_WHOLE = models.Q(parent=None)
TO_SWEEP = ["cluster", "parent", "state"]


class JobQuerySet(models.QuerySet["Job"]):
    def visible_to(self, user: User) -> "JobQuerySet":
        """A script and its output are their owner's alone, as the files are: not even staff see them."""
        return self.filter(login__user=user, parent=None)

    def queued(self) -> "JobQuerySet":
        """Those that the scheduler has accepted and has not been seen to end."""
        return self.filter(parent=None, state__in=QUEUED_STATES)

    def matching(self, words: str, state: str) -> "JobQuerySet":
        words = words.replace("\0", "").strip()[:200]
        found = self.filter(state__in=STATE_GROUPS[state]) if state in STATE_GROUPS else self
        fields = ("name", "title", "scheduler_id", "partition", "directory")
        return (
            found.filter(models.Q(*((f"{name}__icontains", words) for name in fields), _connector="OR"))
            if words
            else found
        )

    def unfinished(self) -> "JobQuerySet":
        return self.filter(parent=None, state__in=QUEUED_STATES + UNSENT_STATES)


class Job(models.Model):
    """A job of someone with a login, submitted here or from a shell. Its members are child rows."""

    class Noticed(models.TextChoices):
        NOTHING = "nothing"
        STUCK = "stuck"
        START = "start"
        END = "end"

    class Session(models.TextChoices):
        WAITING = "waiting"
        READY = "ready"
        """It runs, and its web program, if it has one, has answered."""
        CLOSED = "closed"
        """It has ended, and the file with its token has been removed."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="jobs", db_index=False)
    login = models.ForeignKey(Login, models.PROTECT, related_name="jobs", db_index=False)
    owner = models.TextField(help_text="The Unix user. On a shared login it is not the Login's name.")
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="children", db_index=False)
    kind = models.CharField(max_length=16, choices=[(kind.value, kind.value) for kind in JobKind], default="job")
    member = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=16, choices=JOB_STATES, default="submitting")
    scheduler_id = models.TextField(blank=True, help_text="Reused in time, so never enough to identify a job.")
    cancel_requested_at = models.DateTimeField(null=True, blank=True)
    cancel_sent_at = models.DateTimeField(null=True, blank=True, help_text="When the scheduler last accepted it.")
    cancel_accepted = models.BooleanField(default=False, help_text="Where there is no history, all that shows it.")
    hold_requested = models.BooleanField(null=True, help_text="False asks for a release. Null once it has been tried.")
    requeue_requested = models.BooleanField(default=False)
    control_error = models.TextField(blank=True, help_text="Why the last thing that was asked of it did not work.")
    title = models.TextField(blank=True, help_text="What its owner calls it, where the scheduler refuses that name.")
    known_at = models.DateTimeField(null=True, blank=True, help_text="A poll begun before this is out of date.")
    freed_at = models.DateTimeField(
        null=True, blank=True, help_text="When a hold, a dependency or a start time let it go."
    )
    missing_since = models.DateTimeField(null=True, blank=True)
    ended_booting = models.BooleanField(default=False, help_text="It was last seen waiting for its nodes to boot.")
    digest = models.BigIntegerField(default=0, help_text="Of its last reports, so that a poll can pass over it.")

    is_followed = models.BooleanField(
        default=False, help_text="It was submitted or changed here, so it is polled often."
    )
    is_session = models.BooleanField(default=False, help_text="Someone is waiting to work in it.")
    session = models.CharField(max_length=8, choices=Session, default=Session.WAITING)
    noticed = models.CharField(
        max_length=8, choices=Noticed, default=Noticed.NOTHING, help_text="The last event dealt with."
    )
    is_measured = models.BooleanField(default=False, help_text="The history has been asked for the two below.")
    cpu_seconds = models.BigIntegerField(null=True, blank=True)
    peak_memory_mib = models.BigIntegerField(null=True, blank=True)

    # As in the scheduler's last report.
    qos = models.TextField(blank=True)
    dependency = models.TextField(blank=True)
    starts_at = models.DateTimeField(null=True, blank=True)
    memory_mib = models.BigIntegerField(default=0)
    name = models.TextField(blank=True)
    account = models.TextField(blank=True)
    partition = models.TextField(blank=True)
    raw_state = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    submitted_at = models.DateTimeField(null=True, blank=True)
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)
    time_limit = models.BigIntegerField(null=True, blank=True)
    nodes = models.IntegerField(null=True, blank=True)
    cpus = models.IntegerField(null=True, blank=True)
    gpus = models.IntegerField(null=True, blank=True)
    node_list = models.TextField(blank=True)
    command = models.TextField(blank=True)
    directory = models.TextField(blank=True)
    stdout_path = models.TextField(blank=True)
    stderr_path = models.TextField(blank=True)
    output_is_live = models.BooleanField(default=True)
    request = models.TextField(blank=True)
    exit_code = models.IntegerField(null=True, blank=True)
    signal = models.IntegerField(null=True, blank=True)
    restarts = models.IntegerField(default=0)
    suspended_at = models.DateTimeField(null=True, blank=True)
    suspended_seconds = models.BigIntegerField(default=0)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        # SQLite takes whichever index has the most columns that must equal something. Nearly every job has the same
        # cluster and no parent, so no index of them all may begin with either.
        indexes = [
            models.Index(fields=["parent", "state"], name="jobs_members", condition=models.Q(parent__isnull=False)),
            models.Index(fields=["login", "-created_at", "parent"], name="jobs_of_a_login", condition=IS_WHOLE),
            models.Index(fields=["login", "state", "-created_at", "parent"], name="jobs_of_a_login_by_state"),
            models.Index(
                fields=["login", "parent", "-created_at"], name="jobs_sessions", condition=models.Q(is_session=True)
            ),
            models.Index(fields=["state", "cluster", "partition"], name="jobs_by_state"),
            models.Index(fields=["scheduler_id", "cluster"], name="jobs_by_id"),
            models.Index(fields=["ended_at"], name="jobs_by_end", condition=models.Q(ended_at__isnull=False)),
            # The sweeps look only at these few, however long the history grows.
            models.Index(fields=TO_SWEEP, name="jobs_to_follow", condition=models.Q(is_followed=True) & IS_WHOLE),
            models.Index(fields=TO_SWEEP, name="jobs_to_notice", condition=~models.Q(noticed="end") & IS_WHOLE),
            models.Index(fields=TO_SWEEP, name="jobs_to_measure", condition=models.Q(is_measured=False) & IS_WHOLE),
            models.Index(fields=["cluster", "session"], name="jobs_open_sessions", condition=models.Q(is_session=True)),
            models.Index(
                fields=["cluster", "kind"], name="jobs_runs_to_read", condition=models.Q(kind="run", is_measured=False)
            ),
        ]

    def __str__(self) -> str:
        return self.title or self.name or self.scheduler_id or str(self.pk)

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    @property
    def failed_to_boot(self) -> bool:
        return (self.ended_booting and self.state == JobState.NODE_FAILURE) or self.raw_state == "BOOT_FAIL"

    @property
    def has_pending_action(self) -> bool:
        """Its owner has asked for something that the scheduler has yet to be told."""
        return bool(self.cancel_requested_at or self.hold_requested is not None or self.requeue_requested)

    @property
    def is_final(self) -> bool:
        return self.state in FINAL_STATES

    @property
    def state_if_lost(self) -> JobState:
        """What to say of it, or of a member, when nothing records the ending."""
        return JobState.CANCELLED if self.cancel_accepted else JobState.UNKNOWN

    @property
    def from_portal(self) -> bool:
        return hasattr(self, "submission")

    @property
    def can_hold(self) -> bool:
        """A job that waits, or an array with members that do."""
        return self._is_or_has(JobState.PENDING)

    @property
    def can_requeue(self) -> bool:
        return self.state == JobState.RUNNING and not (self.cancel_requested_at or self.requeue_requested)

    @property
    def seconds_used(self) -> int | None:
        """Without the time for which it was suspended."""
        if not self.started_at:
            return None
        until = self.suspended_at or self.ended_at or timezone.now()
        return max(int((until - self.started_at).total_seconds()) - self.suspended_seconds, 0)

    @property
    def time_left(self) -> int:
        return max((self.time_limit or 0) - (self.seconds_used or 0), 0)

    @property
    def can_release(self) -> bool:
        return self._is_or_has(JobState.HELD)

    @property
    def is_held_by_staff(self) -> bool:
        """Its owner cannot lift such a hold."""
        held = [self] if self.state == JobState.HELD else self.children.filter(state=JobState.HELD)
        return self.can_release and any(STAFF_HOLD.match(part.reason) for part in held)

    def _is_or_has(self, state: JobState) -> bool:
        is_queued = self.state in QUEUED_STATES and not self.cancel_requested_at
        return is_queued and (self.state == state or self.children.filter(state=state).exists())

    def tally(self) -> list[tuple[object, int]]:
        """How many of its members are in each state."""
        counts = Counter[str]()
        for member, state in self.children.exclude(kind=JobKind.RUN).order_by("state").values_list("member", "state"):
            counts[state] += sum(map(len, indices.runs(member)))
        return [(JOB_STATES[state], count) for state, count in counts.items() if count]

    def members(self) -> list["Job"]:
        """Tasks and components by number, then whatever is still folded."""
        members = self.children.exclude(kind=JobKind.RUN)
        return sorted(members, key=lambda child: (child.kind == JobKind.RANGE, len(child.member), child.member))


class Submission(models.Model):
    """What a person asked the portal to submit, and how far the sending has come."""

    class Problem(models.TextChoices):
        UNREACHABLE = (
            "unreachable",
            _("The cluster cannot be reached. The job is saved, and will be submitted when the cluster answers."),
        )
        REPLY_LOST = (
            "reply_lost",
            _(
                "The cluster's answer was lost, so the job may or may not be in the queue. The portal keeps "
                "looking and will never send it twice. Cancel it before you submit it again."
            ),
        )
        LOGIN = "login", _("The cluster refused your login, which may have expired. Tell the administrators.")
        LOGIN_FILES = "login_files", _("Your login files, such as .bash_profile, stopped the job from being sent.")
        HOME = "home", _("The script could not be saved in your home directory, which may be full or missing.")
        DIRECTORY = "directory", _("The job's folder does not exist, or you may not enter it.")
        REFUSED = "refused", _("The scheduler refused this job.")
        RESTORED = (
            "restored",
            _(
                "The portal was restored from a backup, in which this job was waiting to be sent. It was not sent "
                "afterwards. If you still want it, check that it has not run, and submit it again."
            ),
        )

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="submission")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    script = models.TextField()
    script_name = models.CharField(max_length=255, default="job.sh")
    directory = models.TextField(help_text="Absolute, or starting with . and relative to the home.")
    make_directory = models.BooleanField(default=False)
    converted = models.BooleanField(default=False, help_text="Windows line ends or a byte-order mark were removed.")
    idempotency_key = models.CharField(max_length=255, blank=True)

    due_at = models.DateTimeField(
        default=timezone.now, null=True, help_text="The next try; null when there is to be none."
    )
    tries = models.PositiveIntegerField(default=0)
    ticket = models.PositiveIntegerField(
        db_column="claim",
        default=1,
        help_text="Allows one try on the cluster. It rises only when the last one certainly made no job.",
    )
    maybe_sent = models.BooleanField(default=False, help_text="The submit command may have run under this ticket.")
    problem = models.CharField(max_length=16, choices=Problem, blank=True)
    message = models.TextField(blank=True, help_text="The cluster's own words.")

    class Meta:
        indexes = [
            models.Index("due_at", condition=models.Q(due_at__isnull=False), name="submissions_due"),
            models.Index("user", "due_at", condition=models.Q(due_at__isnull=False), name="submissions_due_of_a_user"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["user", "idempotency_key"], condition=~models.Q(idempotency_key=""), name="one_job_for_each_key"
            )
        ]

    def __str__(self) -> str:
        return str(self.job)
