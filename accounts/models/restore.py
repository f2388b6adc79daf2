import uuid

from django.db import models
from django.utils import timezone


class Restore(models.Model):
    """The database was filled from a backup. Until staff have reviewed that, what it holds is not acted on."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    backed_up_at = models.DateTimeField()
    restored_at = models.DateTimeField(default=timezone.now)
    is_waiting = models.BooleanField(default=True, help_text="Until it is reviewed, or a later restore replaces it.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["is_waiting"], condition=models.Q(is_waiting=True), name="one_restore_waits"
            )
        ]

    def __str__(self) -> str:
        return f"backup of {self.backed_up_at:%Y-%m-%d %H:%M %Z}"

    @classmethod
    def waiting(cls) -> "Restore | None":
        return cls.objects.filter(is_waiting=True).first()
