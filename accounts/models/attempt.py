from django.db import models
from django.utils import timezone


class Attempt(models.Model):
    """One use of something rate-limited. In the database, so that the limits hold while Redis is down."""

    key = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["key", "at"])]

    def __str__(self) -> str:
        return self.key
