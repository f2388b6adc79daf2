from datetime import timedelta

from django.db import models
from django.utils import timezone


class Pulse(models.Model):
    """When a worker last ran a task that `sender` sent."""

    BEAT, DOCTOR = "beat", "doctor"

    sender = models.CharField(primary_key=True, max_length=16)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.sender

    @classmethod
    def is_beating(cls) -> bool:
        return cls.objects.filter(sender=cls.BEAT, at__gte=timezone.now() - timedelta(seconds=60)).exists()


class LoadedValues(models.Model):
    """What site files last said about a row. It tells a change to the file from a decision made in the portal."""

    subject_id = models.CharField(primary_key=True, max_length=100, help_text="As in the audit log.")
    values = models.JSONField(default=dict)

    def __str__(self) -> str:
        return self.subject_id
