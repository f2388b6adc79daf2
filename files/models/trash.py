from django.db import models
from django.utils import timezone

from accounts.models import User
from clusters.models import Login
from files.models.operations import Operation
from files.paths import RemotePath


class TrashEntryQuerySet(models.QuerySet["TrashEntry"]):
    def visible_to(self, person: User) -> "TrashEntryQuerySet":
        return self.filter(login__user=person).select_related("login__cluster")

    def usage(self) -> dict[str, int]:
        return self.aggregate(count=models.Count("pk"), size=models.Sum("size", default=0))


class TrashEntry(models.Model):
    """A file or folder that was seen in a trash on the cluster."""

    login = models.ForeignKey(Login, models.CASCADE, related_name="trash")
    operation = models.ForeignKey(Operation, models.CASCADE, related_name="trashed")
    """The one that put it there. It knows where that is, and where the entry came from."""
    name = models.TextField()
    is_folder = models.BooleanField()
    size = models.PositiveBigIntegerField(null=True, blank=True, help_text="The room that it takes, once measured.")
    deleted_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(db_index=True)
    taken_by = models.ForeignKey(Operation, models.SET_NULL, null=True, blank=True, related_name="taken")
    """While it is being restored or emptied, so that never both happen at once."""

    objects = TrashEntryQuerySet.as_manager()

    class Meta:
        ordering = ["-deleted_at", "id"]
        constraints = [models.UniqueConstraint(fields=["operation", "name"], name="one_name_in_a_batch")]

    def __str__(self) -> str:
        return self.name

    @property
    def origin(self) -> RemotePath:
        return self.operation.place / self.operation.target_folder / self.name

    @property
    def place(self) -> RemotePath:
        """Where it is now."""
        return self.operation.place / str(self.operation.report["batch"]) / self.name
