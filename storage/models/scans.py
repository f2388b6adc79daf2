import uuid

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from clusters.models import Login


class ScanQuerySet(models.QuerySet["Scan"]):
    def visible_to(self, user: User) -> "ScanQuerySet":
        """It holds the names of files, so not even staff see another person's."""
        return self.filter(login__in=user.logins.visible_to(user))

    def running(self) -> "ScanQuerySet":
        return self.filter(state=Scan.State.RUNNING)


class Scan(models.Model):
    """One walk through a folder, to find what is largest in it."""

    class State(models.TextChoices):
        RUNNING = "running", _("Running")
        COMPLETED = "completed", _("Completed")
        CANCELLED = "cancelled", _("Cancelled")
        FAILED = "failed", _("Failed")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    login = models.ForeignKey(Login, models.CASCADE, related_name="scans")
    path = models.TextField(help_text="Absolute, or from ~.")
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)

    due_at = models.DateTimeField(default=timezone.now, help_text="Its place in the line for the next turn.")
    turns = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField(default=0, help_text="In a row.")
    checkpoint = models.TextField(blank=True, help_text="Where the walk goes on. Only the walk reads it.")

    used_bytes = models.BigIntegerField(default=0)
    used_files = models.BigIntegerField(default=0, help_text="Folders and links count, as they do in a quota.")
    findings = models.JSONField(null=True, help_text="See `scans.findings`.")

    objects = ScanQuerySet.as_manager()

    class Meta:
        ordering = ["-started_at"]
        indexes = [models.Index("due_at", condition=models.Q(state="running"), name="scans_running")]

    def __str__(self) -> str:
        return self.path

    def get_absolute_url(self) -> str:
        return reverse("storage", query={"cluster": self.login.cluster.slug, "scan": str(self.pk)}, fragment="scan")

    @property
    def is_running(self) -> bool:
        return self.state == self.State.RUNNING
