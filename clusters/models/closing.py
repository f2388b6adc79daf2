"""What the portal has taken away on a cluster, and what it has yet to."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from clusters.models.access import Login


class SavedAssociation(models.Model):
    """A login's place in a scheduler account, as it was before the portal blocked or removed it."""

    login = models.ForeignKey(Login, models.CASCADE, related_name="saved_associations")
    account = models.CharField(max_length=64, blank=True)
    rows = models.JSONField(help_text="Its limits and rights, in a form that only the scheduler reads.")
    is_removed = models.BooleanField(default=False, help_text="If it is gone, that was the portal's doing.")
    needs_grant = models.BooleanField(default=False, help_text="A decision ended it, so only another brings it back.")
    was_default = models.BooleanField(default=False)
    default_moved_to = models.CharField(max_length=64, blank=True)
    problem = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["login", "account"], name="one_saved_association_for_each_account")
        ]

    def __str__(self) -> str:
        return f"{self.login} in {self.account or 'every queue'}"


class Closure(models.Model):
    """A suspension or an expiry, for as long as some part of it has not been read back from the cluster."""

    class Shortfall(models.TextChoices):
        LOCK = "lock", _("The lock on the Unix account is not confirmed, so they may still be able to log in.")
        BLOCK = "block", _("The scheduler has not confirmed that their new jobs are blocked.")
        CANCEL = "cancel", _("The scheduler has not confirmed that their jobs are cancelled.")

    login = models.OneToOneField(Login, models.CASCADE, related_name="closure")
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    changed_at = models.DateTimeField(default=timezone.now)
    is_blocked = models.BooleanField(default=False)
    cancel_jobs = models.BooleanField(default=False, help_text="Until none is left after the block.")
    cancelled_at = models.DateTimeField(null=True, help_text="When the scheduler last accepted that.")
    shortfalls = models.JSONField(default=dict, help_text="The cause of each. Staff have been told of these.")

    def __str__(self) -> str:
        return str(self.login)

    @property
    def shortfalls_in_words(self) -> list[tuple[str, str]]:
        return [(str(kind.label), self.shortfalls[kind]) for kind in self.Shortfall if kind in self.shortfalls]
