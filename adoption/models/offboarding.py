"""Someone who has left, and what becomes of their homes."""

import uuid
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.models import Mail, User
from clusters.models import Login

LEFT_OUT = {
    "private": _("Hidden at the top of the home, or a key or password"),
    "not_theirs": _("Owned by someone else"),
    "unreadable": _("Not readable by their owner"),
    "mounted": _("On another mount"),
    "special": _("Sockets, pipes and devices"),
}


def in_words(problem: str) -> str:
    """A worker stores a problem in English, with a colon before any detail. This gives it in the reader's language."""
    return ": ".join(map(gettext, problem.split(": ")))


class Offboarding(models.Model):
    """It goes when the person is reinstated. The audit log keeps the history."""

    user = models.OneToOneField(User, models.PROTECT, related_name="offboarding")
    actor = models.ForeignKey(User, models.PROTECT, related_name="+")
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.user.username

    def get_absolute_url(self) -> str:
        return reverse("offboard", args=[self.user_id])


class HomeSurvey(models.Model):
    """What the helper last said of a home, and of what root allows to be done with it."""

    login = models.OneToOneField(Login, models.CASCADE, related_name="home_survey")
    is_wanted = models.BooleanField(default=True, help_text="It has yet to be read, or is to be read again.")
    read_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)
    plans = models.JSONField(default=list)
    wait_days = models.PositiveIntegerField(null=True)
    uid = models.BigIntegerField(null=True)
    home = models.TextField(blank=True)
    bytes = models.BigIntegerField(null=True)
    entries = models.BigIntegerField(null=True, help_text="Files, folders and links.")
    is_whole = models.BooleanField(default=True, help_text="If not, counting stopped early, and the home is larger.")
    keys = models.PositiveIntegerField(null=True, help_text="In authorized_keys, whoever put them there.")

    def __str__(self) -> str:
        return str(self.login)


class SchedulerRoles(models.Model):
    """The rights with which a login could lift its own block, as the scheduler last gave them."""

    login = models.OneToOneField(Login, models.CASCADE, related_name="scheduler_roles")
    is_wanted = models.BooleanField(default=True, help_text="They have yet to be read, or are to be read again.")
    is_ending = models.BooleanField(default=False, help_text="From its closing until it coordinates nothing.")
    read_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)
    accounts = models.JSONField(default=list, help_text="Those that it coordinates.")
    taken = models.JSONField(default=list, help_text="Those that it coordinates again when it is reopened.")
    is_administrator = models.BooleanField(default=False, help_text="It has an AdminLevel, or is a PBS operator.")

    def __str__(self) -> str:
        return str(self.login)


class HomeCopyQuerySet(models.QuerySet["HomeCopy"]):
    def open(self) -> "HomeCopyQuerySet":
        return self.exclude(state__in=HomeCopy.ENDED)

    def move(self, state: str, **values: Any) -> bool:
        """Gives whether any row matched."""
        return bool(self.update(**{"state": state, "problem": "", "changed_at": timezone.now(), **values}))


class HomeCopy(models.Model):
    """A hand-over or an archive of one home. The helper knows it by the same id."""

    class Plan(models.TextChoices):
        HAND_OVER = "hand_over", _("Hand a copy to a supervisor")
        ARCHIVE = "archive", _("Archive a copy, which only root can read")

    class State(models.TextChoices):
        LOCKING = "locking", _("Waiting for the account to be locked")
        NOTIFYING = "notifying", _("Sending the notice")
        WAITING = "waiting", _("In the waiting period")
        COPYING = "copying", _("Being copied")
        COMPLETED = "completed", _("Copied")
        FAILED = "failed", _("Not copied")
        CANCELLING = "cancelling", _("Being cancelled")
        CANCELLED = "cancelled", _("Cancelled")

    ENDED = (State.COMPLETED, State.CANCELLED)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    login = models.ForeignKey(Login, models.CASCADE, related_name="home_copies")
    uid = models.BigIntegerField()
    actor = models.ForeignKey(User, models.PROTECT, related_name="+")
    plan = models.CharField(max_length=16, choices=Plan)
    recipient = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    recipient_login = models.CharField(max_length=64, blank=True)
    recipient_uid = models.BigIntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=16, choices=State, default=State.LOCKING)
    changed_at = models.DateTimeField(default=timezone.now)
    problem = models.TextField(blank=True)
    address = models.EmailField(help_text="Where the notice goes.")
    notice = models.ForeignKey(Mail, models.SET_NULL, null=True, related_name="+")
    noticed_at = models.DateTimeField(null=True, help_text="When the mail server accepted the notice.")
    wait_days = models.PositiveIntegerField(null=True)
    due_at = models.DateTimeField(null=True, help_text="When the waiting period ends.")
    attempt = models.PositiveIntegerField(default=0, help_text="The helper starts one copy for each number.")

    place = models.TextField(blank=True)
    bytes = models.BigIntegerField(null=True)
    entries = models.BigIntegerField(null=True, help_text="Null if a site's hook made the copy.")
    left_out = models.JSONField(default=dict, help_text="By reason, how many files and folders.")

    objects = HomeCopyQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["login"], condition=~models.Q(state__in=["completed", "cancelled"]), name="one_open_home_copy"
            )
        ]

    def __str__(self) -> str:
        return str(self.login)

    @property
    def is_open(self) -> bool:
        return self.state not in self.ENDED

    @property
    def summary(self) -> str:
        """For the audit log."""
        return f"hand over to {self.recipient_login}" if self.recipient_login else "archive"

    @property
    def problem_in_words(self) -> str:
        return in_words(self.problem)

    @property
    def left_out_in_words(self) -> list[tuple[str, int]]:
        return [(str(LEFT_OUT.get(reason, reason)), count) for reason, count in sorted(self.left_out.items())]

    def unchanged(self) -> HomeCopyQuerySet:
        """Its row, unless someone else has moved it since this was read."""
        return HomeCopy.objects.filter(pk=self.pk, state=self.state)
