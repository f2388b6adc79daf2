from django.core import signing
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.formats import date_format
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.models.project import Membership, speaks_for_a_coordinator
from accounts.models.request import Request
from accounts.models.user import User

LINK_SALT = "accounts.renewal"


def renewal_path(user: User) -> str:
    """Someone whose account has expired cannot sign in, so this link is their credential for asking."""
    return reverse("renew-by-link", args=[renewal_signer(user).sign(str(user.pk))])


def renewal_signer(user: User) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=LINK_SALT + user.link_salt, sep=".")


class RenewalQuerySet(models.QuerySet["Renewal"]):
    def decided_by(self, user: User) -> "RenewalQuerySet":
        professors = User.objects.professors_represented_by(user)
        theirs = Q(membership=None, user__supervisor__in=professors) | speaks_for_a_coordinator(
            user, "membership__project"
        )
        return (self if user.is_staff else self.filter(theirs)).exclude(user=user)

    def pending(self) -> "RenewalQuerySet":
        return self.filter(state=Renewal.State.PENDING)

    def awaiting(self, user: User) -> "RenewalQuerySet":
        return self.decided_by(user).pending()


class Renewal(Request):
    """A request for a later end to an account, or to one membership."""

    class State(models.TextChoices):
        PENDING = "pending", _("Pending approval")
        APPROVED = "approved", _("Approved")
        DECLINED = "declined", _("Declined")
        WITHDRAWN = "withdrawn", _("No longer applies")

    kind = "renewal"

    user = models.ForeignKey(User, models.PROTECT, related_name="renewals")
    membership = models.ForeignKey(Membership, models.PROTECT, null=True, blank=True, related_name="renewals")
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    ends_on = models.DateField(null=True)
    reason = models.TextField(max_length=2000)

    objects = RenewalQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["user"], condition=Q(state="pending", membership=None), name="one_renewal_of_an_account"
            ),
            models.UniqueConstraint(
                fields=["membership"], condition=Q(state="pending"), name="one_renewal_of_a_membership"
            ),
        ]

    def __str__(self) -> str:
        return str(self.membership or self.user.username)

    def get_absolute_url(self) -> str:
        return reverse("renewal", args=[self.pk])

    @property
    def applicant(self) -> tuple[str, str]:
        return str(self.user), self.user.email

    @property
    def asks_for(self) -> str:
        words = {
            "project": self.membership and self.membership.project,
            "date": self.ends_on and date_format(self.ends_on),
        }
        if not self.ends_on:
            return (gettext("Renewal in %(project)s") if self.membership else gettext("Renewal of the account")) % words
        if self.membership:
            return gettext("Renewal in %(project)s until %(date)s") % words
        return gettext("Renewal of the account until %(date)s") % words

    @property
    def applicant_path(self) -> str:
        return renewal_path(self.user)

    def approvers(self) -> list[User]:
        if self.membership:
            return self.membership.approvers()
        return User.objects.to_ask_for(self.user.supervisor, but=self.user)
