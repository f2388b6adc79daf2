import uuid
from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from clusters.models import Login
from clusters.schedulers.values import JobState
from core.encryption import EncryptedField
from gateway.messages import Kind
from jobs.models import Job

WARNING = timedelta(minutes=10)


class Ending(models.TextChoices):
    OWNER = "owner", _("You ended it.")
    STAFF = "staff", _("An administrator ended it.")
    IDLE = "idle", _("It was ended because it was idle.")
    EXITED = "exited", _("Its shell has ended.")
    JOB = "job", _("Its job has ended.")
    LOGIN = "login", _("Your login was closed.")


class TerminalQuerySet(models.QuerySet["Terminal"]):
    def visible_to(self, user: User) -> "TerminalQuerySet":
        return self.filter(login__user=user)

    def open(self) -> "TerminalQuerySet":
        return self.filter(ended_at=None)


class Terminal(models.Model):
    """A shell on the login node, or from there in one of its owner's jobs."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    login = models.ForeignKey(Login, models.CASCADE, related_name="terminals")
    job = models.ForeignKey(Job, models.CASCADE, null=True, blank=True, related_name="+")
    folder = models.TextField(help_text="Where it began, as its owner would type it.")
    host = models.TextField(blank=True, help_text="Which of several login nodes it is on.")
    tmux = models.TextField(
        blank=True, help_text="The program's path. Without one, the shell ends with its connection."
    )
    created_at = models.DateTimeField(default=timezone.now)
    used_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True, help_text="Nobody is let in from then on.")
    ending = models.CharField(max_length=8, choices=Ending, blank=True)
    is_cleared = models.BooleanField(default=False, help_text="Nothing more is to be done on the login node.")

    objects = TerminalQuerySet.as_manager()

    class Meta:
        ordering = ["created_at"]
        indexes = [models.Index("login", condition=models.Q(is_cleared=False), name="terminals_to_watch")]

    def __str__(self) -> str:
        return f"{self.login}, job {self.job.scheduler_id}" if self.job else str(self.login)

    def get_absolute_url(self) -> str:
        return reverse("terminal", args=[self.pk])


class SessionQuerySet(models.QuerySet["Session"]):
    def visible_to(self, user: User) -> "SessionQuerySet":
        """Staff see that one exists, on their own page, and nothing of what is in it."""
        return self.filter(job__login__user=user).select_related("job__cluster", "job__login")


class Session(models.Model):
    """A job that runs an app, which its owner reaches through the gateway."""

    class State(models.TextChoices):
        PENDING = "pending", _("Pending")
        STARTING = "starting", _("Starting")
        READY = "ready", _("Ready")
        ENDED = "ended", _("Ended")

    id = models.UUIDField(primary_key=True, editable=False)
    job = models.OneToOneField(Job, models.CASCADE, related_name="app_session")
    app = models.SlugField(db_index=False)
    kind = models.CharField(max_length=8, choices=[(kind.value, kind.value) for kind in Kind if kind != Kind.TRANSFER])
    choices = models.JSONField(default=dict, help_text="What was chosen, for the next form.")
    created_at = models.DateTimeField(default=timezone.now)

    run = models.TextField(blank=True, help_text="The job's run in which the app answered.")
    relay_host = models.TextField(blank=True, help_text="From the scheduler, and never from the job.")
    relay_port = models.PositiveIntegerField(default=0)
    encrypted_secret = EncryptedField(blank=True)
    trouble = models.CharField(max_length=20, blank=True, help_text="Why it could not be reached at the last try.")
    detail = models.TextField(blank=True)

    used_at = models.DateTimeField(default=timezone.now)
    idle_until = models.DateTimeField(null=True, blank=True, help_text="Its owner was told that it ends then.")
    is_told_of_limit = models.BooleanField(default=False)
    ending = models.CharField(max_length=8, choices=Ending, blank=True)
    log = models.TextField(blank=True, help_text="The end of it, kept when its files are removed.")

    objects = SessionQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.app} of {self.job.login}"

    def get_absolute_url(self) -> str:
        return reverse("session", args=[self.pk])

    @property
    def state(self) -> str:
        if self.job.is_final:
            return self.State.ENDED
        if self.job.state not in (JobState.STARTING, JobState.RUNNING):
            return self.State.PENDING
        has_answered = self.job.state == JobState.RUNNING and self.run == run_of(self.job)
        return self.State.READY if has_answered else self.State.STARTING

    def get_state_display(self) -> str:
        return str(_("Ending") if self.is_ending else self.State(self.state).label)

    @property
    def is_ending(self) -> bool:
        return bool(self.job.cancel_requested_at) and not self.job.is_final

    @property
    def is_cleared(self) -> bool:
        return self.job.session == Job.Session.CLOSED

    @property
    def is_open(self) -> bool:
        return self.state == self.State.READY and not self.is_ending

    @property
    def url(self) -> str:
        """The app's root. A web app has none while the site has no wildcard name."""
        if self.kind != Kind.WEB:
            return settings.PORTAL_URL + reverse("session-open", args=[self.pk])
        return f"{settings.PORTAL_APPS_URL}/".replace("*", self.pk.hex) if settings.PORTAL_APPS_URL else ""

    @property
    def folder(self) -> str:
        """For its log, and for the relay's port and secret."""
        return folder_of(self.pk)

    @property
    def ends_at(self) -> datetime | None:
        is_timed = self.job.state == JobState.RUNNING and self.job.time_limit
        return timezone.now() + timedelta(seconds=self.job.time_left) if is_timed else None

    @property
    def ends_soon(self) -> bool:
        """In the last ten minutes, or the last quarter of a short one."""
        limit = min(WARNING.total_seconds(), (self.job.time_limit or 0) / 4)
        return bool(self.ends_at) and self.job.time_left <= limit


def folder_of(session_id: uuid.UUID) -> str:
    return f"~/.cluster-portal/sessions/{session_id}"


def run_of(job: Job) -> str:
    """A job that is requeued starts another relay, perhaps on another node."""
    return f"{job.restarts} {job.node_list}"


class Ticket(models.Model):
    """Lets one browser into a web app. It is exchanged, once, for an entry, which lasts as the sign-in does."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="tickets")
    sign_in = models.CharField(max_length=40)
    digest = models.CharField(max_length=64, unique=True)
    entry_digest = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.session)
