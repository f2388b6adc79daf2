import uuid
from datetime import datetime

from django.core import signing
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils.translation import get_language, gettext
from django.utils.translation import gettext_lazy as _

from accounts.models.enrolment import Enrolment
from accounts.models.project import Project
from accounts.models.request import Request
from accounts.models.site import Site
from accounts.models.user import User

STATUS_SALT = "accounts.status-page"


def present_language() -> str:
    return get_language() or ""


class AccountRequestQuerySet(models.QuerySet["AccountRequest"]):
    def decided_by(self, user: User) -> "AccountRequestQuerySet":
        """The requests that a person may see and decide. An unconfirmed one reaches nobody."""
        confirmed = self.exclude(state=AccountRequest.State.UNCONFIRMED)
        return (
            confirmed
            if user.is_staff
            else confirmed.filter(supervisor__in=User.objects.professors_represented_by(user))
        )

    def pending(self) -> "AccountRequestQuerySet":
        return self.filter(state=AccountRequest.State.PENDING)

    def awaiting(self, user: User) -> "AccountRequestQuerySet":
        """Less those in which this person has done their part."""
        theirs = Q(endorser=None, supervisor__in=User.objects.professors_represented_by(user))
        for_staff = Q(verifier=None) | Q(chased=Request.Chased.ESCALATED)
        return self.pending().filter(theirs | for_staff if user.is_staff else theirs)


class AccountRequest(Request):
    """A stranger's request for an account, or an invitation to one. Approval makes the User."""

    class State(models.TextChoices):
        INVITED = "invited", _("Invited")
        UNCONFIRMED = "unconfirmed", _("E-mail not confirmed")
        PENDING = "pending", _("Pending approval")
        APPROVED = "approved", _("Approved")
        DECLINED = "declined", _("Declined")

    kind = "account"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    state = models.CharField(max_length=16, choices=State, default=State.UNCONFIRMED)

    name = models.CharField(_("Full name"), max_length=150)
    email = models.EmailField(_("E-mail"))
    login = models.CharField(_("Login"), max_length=32, blank=True, help_text="A professor may want none.")
    affiliation = models.CharField(_("Affiliation"), max_length=200)
    supervisor = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    unlisted_name = models.CharField(_("Your professor's name"), max_length=150, blank=True)
    unlisted_email = models.EmailField(_("Your professor's e-mail"), blank=True)
    is_professor = models.BooleanField(default=False, help_text="They ask to supervise, and staff verify them.")
    enrolment = models.ForeignKey(Enrolment, models.PROTECT, null=True, blank=True, related_name="requests")
    purpose = models.TextField(_("Purpose"), max_length=2000)
    ssh_key = models.TextField(_("SSH public key"), blank=True, max_length=16384)
    language = models.CharField(max_length=10, default=present_language, editable=False)
    accepted_policy = models.TextField(blank=True, help_text="The usage policy as it read when it was accepted.")

    confirmed_at = models.DateTimeField(null=True, blank=True)
    endorser = models.ForeignKey(
        User, models.PROTECT, null=True, blank=True, related_name="+", help_text="Who approved for the professor."
    )
    verifier = models.ForeignKey(
        User, models.PROTECT, null=True, blank=True, related_name="+", help_text="Who approved for the staff."
    )
    ends_on = models.DateField(null=True, blank=True)
    project = models.ForeignKey(
        Project, models.SET_NULL, null=True, blank=True, related_name="+", help_text="As an approver chose it."
    )
    user = models.OneToOneField(User, models.PROTECT, null=True, blank=True, related_name="account_request")
    login_refused = models.BooleanField(default=False, help_text="A cluster turned out to have this login already.")

    objects = AccountRequestQuerySet.as_manager()

    class Meta:
        ordering = ["created_at"]
        indexes = [
            models.Index(fields=["email"]),
            models.Index(fields=["decided_at"]),
            models.Index(fields=["state", "supervisor"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["login"], condition=Q(state="pending") & ~Q(login=""), name="one_pending_per_login"
            ),
            models.UniqueConstraint(Lower("email"), condition=Q(state="invited"), name="one_invitation_per_email"),
            models.UniqueConstraint(Lower("email"), condition=Q(state="pending"), name="one_pending_per_email"),
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.login or self.email})"

    def get_absolute_url(self) -> str:
        return reverse("account-request", args=[self.pk])

    @property
    def applicant(self) -> tuple[str, str]:
        return self.name, self.email

    @property
    def reason(self) -> str:
        return self.purpose

    @property
    def asks_for(self) -> str:
        if self.is_professor:
            return gettext("To be listed as a professor")
        if self.supervisor:
            return gettext("An account under %(name)s") % {"name": self.supervisor}
        return gettext("An account under %(name)s, who is not listed") % {"name": self.unlisted_name}

    @property
    def applicant_path(self) -> str:
        """Its address is the applicant's only credential, and goes only to their mailbox."""
        return reverse("application", args=[self.signer.sign(self.pk.hex)])

    @property
    def signer(self) -> signing.Signer:
        return signing.Signer(salt=STATUS_SALT + (self.user.link_salt if self.user else ""), sep=".")

    @property
    def waiting_since(self) -> datetime:
        return self.confirmed_at or self.created_at

    @property
    def lacks_professor(self) -> bool:
        return not (self.supervisor_id or self.is_professor)

    @property
    def needs_staff(self) -> bool:
        return not self.verifier_id and (self.is_professor or Site.current().staff_decide_too)

    def approvers(self) -> list[User]:
        """The professor comes first, so that staff see only what a professor stands behind."""
        return User.objects.to_ask_for(None if self.endorser_id else self.supervisor)
