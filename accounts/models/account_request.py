import uuid

from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.user import User


class AccountRequestQuerySet(models.QuerySet["AccountRequest"]):
    def decided_by(self, user: User) -> "AccountRequestQuerySet":
        """The requests that a person may see and decide. An unconfirmed one reaches nobody."""
        confirmed = self.exclude(state=AccountRequest.State.UNCONFIRMED)
        return confirmed if user.is_staff else confirmed.filter(supervisor=user)

    def pending(self) -> "AccountRequestQuerySet":
        return self.filter(state=AccountRequest.State.PENDING)


class AccountRequest(models.Model):
    """A stranger's request for an account. Approval makes the User."""

    class State(models.TextChoices):
        UNCONFIRMED = "unconfirmed", _("Address not confirmed")
        PENDING = "pending", _("Waiting for a decision")
        APPROVED = "approved", _("Approved")
        DECLINED = "declined", _("Declined")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    state = models.CharField(max_length=16, choices=State, default=State.UNCONFIRMED)

    name = models.CharField(_("Full name"), max_length=150)
    email = models.EmailField(_("E-mail"))
    login = models.CharField(_("Login"), max_length=32)
    affiliation = models.CharField(_("Affiliation"), max_length=200)
    supervisor = models.ForeignKey(User, models.PROTECT, related_name="+", verbose_name=_("Supervising professor"))
    purpose = models.TextField(_("Purpose"), max_length=2000)
    ssh_key = models.TextField(_("SSH public key"), blank=True, max_length=16384)
    accepted_policy = models.TextField(blank=True, help_text="The usage policy as it read when it was accepted.")

    created_at = models.DateTimeField(default=timezone.now)
    confirmed_at = models.DateTimeField(null=True, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)
    decider = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    decision_reason = models.TextField(blank=True)
    user = models.OneToOneField(User, models.PROTECT, null=True, blank=True, related_name="account_request")
    login_refused = models.BooleanField(default=False, help_text="A cluster turned out to have this login already.")

    objects = AccountRequestQuerySet.as_manager()

    class Meta:
        ordering = ["created_at"]
        constraints = [
            models.UniqueConstraint(fields=["login"], condition=Q(state="pending"), name="one_pending_per_login"),
            models.UniqueConstraint(Lower("email"), condition=Q(state="pending"), name="one_pending_per_email"),
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.login})"

    def get_absolute_url(self) -> str:
        return reverse("account-request", args=[self.pk])
