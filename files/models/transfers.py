import uuid

from django.db import models
from django.utils import timezone

from accounts.models import User
from clusters.models import Login


class UploadQuerySet(models.QuerySet["Upload"]):
    def visible_to(self, person: User) -> "UploadQuerySet":
        return self.filter(login__user=person)


class Upload(models.Model):
    """One that goes in pieces, for as long as it is unfinished."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    login = models.ForeignKey(Login, models.CASCADE, related_name="+")
    home = models.TextField()
    path = models.TextField()
    size = models.PositiveBigIntegerField()
    received = models.PositiveBigIntegerField(default=0)
    used_at = models.DateTimeField(default=timezone.now)

    objects = UploadQuerySet.as_manager()

    class Meta:
        ordering = ["used_at", "id"]

    def __str__(self) -> str:
        return self.path
