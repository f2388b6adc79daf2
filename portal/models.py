from datetime import timedelta

from django.db import models
from django.utils import timezone


class Pulse(models.Model):
    """When a worker last ran a task that `sender` sent."""

    BEAT, DOCTOR = "beat", "doctor"
    PATIENCE = timedelta(seconds=60)

    sender = models.CharField(primary_key=True, max_length=16)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.sender

    @classmethod
    def is_beating(cls) -> bool:
        return cls.objects.filter(sender=cls.BEAT, at__gte=timezone.now() - cls.PATIENCE).exists()


class LoadedValues(models.Model):
    """What site files last said about a row. It tells a change to the file from a decision made in the portal."""

    subject_id = models.CharField(primary_key=True, max_length=100, help_text="As in the audit log.")
    values = models.JSONField(default=dict)

    def __str__(self) -> str:
        return self.subject_id


class Worker(models.Model):
    """A worker process. It reports by itself, so that a silent beat can be told from a missing worker."""

    REPORT_SECONDS = 15

    name = models.CharField(primary_key=True, max_length=300)
    started_at = models.DateTimeField()
    seen_at = models.DateTimeField()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_running(self) -> bool:
        return timezone.now() - self.seen_at < timedelta(seconds=4 * self.REPORT_SECONDS)


class Checkup(models.Model):
    """A run of `doctor` that staff asked for. A worker leases it by `due_at`, which is empty once it has finished."""

    asked_at = models.DateTimeField(default=timezone.now)
    language = models.CharField(max_length=10, help_text="That of whoever asked, and so of the findings.")
    due_at = models.DateTimeField(null=True, default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    findings = models.JSONField(default=list)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"checkup {self.pk}"


class Backup(models.Model):
    """A run of the `backup` command."""

    at = models.DateTimeField(default=timezone.now)
    path = models.TextField()
    size = models.BigIntegerField(null=True, help_text="In bytes. None if it failed.")
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.path
