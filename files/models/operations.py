import posixpath
import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from clusters.models import Login
from files.paths import RemotePath
from files.remote.run import MAY_BE_WRITTEN_TO


class OperationQuerySet(models.QuerySet["Operation"]):
    def visible_to(self, person: User) -> "OperationQuerySet":
        return self.filter(login__user=person).select_related("login__cluster", "source__cluster")

    def involving(self, login: Login) -> "OperationQuerySet":
        """A copy between clusters shows on both."""
        either = models.Q(login=login) | models.Q(source=login)
        return self.filter(either).select_related("login__cluster", "source__cluster")

    def open(self) -> "OperationQuerySet":
        return self.filter(state__in=Operation.OPEN)


class Operation(models.Model):
    """Work on some entries of one folder, which runs on the cluster as their owner."""

    class Kind(models.TextChoices):
        COPY = "copy"
        MOVE = "move"
        PACK = "pack"
        UNPACK = "unpack"
        TRASH = "trash"
        DELETE = "delete"
        RESTORE = "restore"
        EMPTY = "empty"

    class IfExists(models.TextChoices):
        SKIP = "skip", _("Leave it, and tell me")
        KEEP_BOTH = "keep_both", _("Keep both")
        REPLACE = "replace", _("Replace it, and put the old one in the trash")

    class State(models.TextChoices):
        WAITING = "waiting", _("Pending")
        RUNNING = "running", _("Running")
        DONE = "done", _("Completed")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")
        INTERRUPTED = "interrupted", _("Interrupted")
        UNKNOWN = "unknown", _("Unknown")

    OPEN = (State.WAITING, State.RUNNING)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    login = models.ForeignKey(Login, models.CASCADE, related_name="file_operations")
    source = models.ForeignKey(
        Login, models.CASCADE, related_name="+", null=True, blank=True, help_text="If `folder` is on another cluster."
    )
    idempotency_key = models.CharField(max_length=255, blank=True)
    kind = models.CharField(max_length=16, choices=Kind)
    home = models.TextField()
    folder = models.TextField()
    names = models.JSONField()
    target = models.TextField(blank=True, help_text="A folder, or the archive that is to be made.")
    if_exists = models.CharField(max_length=16, choices=IfExists, default=IfExists.SKIP)
    options = models.JSONField(default=dict, blank=True)

    state = models.CharField(max_length=16, choices=State, default=State.WAITING)
    is_cancelling = models.BooleanField(default=False)
    is_in_spare = models.BooleanField(default=False, help_text="The home had no room for its record.")
    is_dismissed = models.BooleanField(default=False)
    report = models.JSONField(default=dict, blank=True, help_text="The last that the cluster said of it.")
    trouble = models.TextField(blank=True, help_text="Why the cluster could not be asked.")
    created_at = models.DateTimeField(default=timezone.now)
    heard_at = models.DateTimeField(default=timezone.now, help_text="When it last gave a sign of life.")
    due_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True)

    objects = OperationQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at", "id"]
        indexes = [models.Index(fields=["state", "due_at"], name="file_operations_due")]
        constraints = [
            models.UniqueConstraint(
                fields=["login", "idempotency_key"], condition=~models.Q(idempotency_key=""), name="one_operation_a_key"
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN

    @property
    def doubted_names(self) -> list[str]:
        """Those that were left undone only because one of the person's jobs may be writing there."""
        if self.state != self.State.FAILED:
            return []
        if self.kind in (self.Kind.COPY, self.Kind.MOVE):
            doubted = set(self.report.get("doubted", ()))
            return [name for name in self.names if name in doubted]
        is_doubted = any(code == MAY_BE_WRITTEN_TO for code, _path, _detail in self.report.get("problems", ()))
        return list(self.names) if is_doubted and not self.report["placed"] else []

    @property
    def place(self) -> RemotePath:
        return RemotePath(self.login, self.home, self.folder)

    @property
    def target_folder(self) -> str:
        return posixpath.dirname(self.target) if self.kind == self.Kind.PACK else self.target
