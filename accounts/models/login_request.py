from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.models.request import Request
from accounts.models.user import User


class LoginRequestQuerySet(models.QuerySet["LoginRequest"]):
    def decided_by(self, user: User) -> "LoginRequestQuerySet":
        return self.exclude(user=user) if user.is_staff else self.none()

    def pending(self) -> "LoginRequestQuerySet":
        return self.filter(state=LoginRequest.State.PENDING)

    def awaiting(self, user: User) -> "LoginRequestQuerySet":
        return self.decided_by(user).pending()


class LoginRequest(Request):
    """Someone who has an account in the portal, such as a professor, asks for a login on the clusters."""

    class State(models.TextChoices):
        PENDING = "pending", _("Pending approval")
        APPROVED = "approved", _("Approved")
        DECLINED = "declined", _("Declined")
        TAKEN = "taken", _("Name taken")

    kind = "login"

    user = models.ForeignKey(User, models.PROTECT, related_name="login_requests")
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    name = models.CharField(max_length=64)
    reason = models.TextField(max_length=2000)

    objects = LoginRequestQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(fields=["user"], condition=Q(state="pending"), name="one_request_for_a_login")
        ]

    def __str__(self) -> str:
        return f"{self.name} for {self.user.username}"

    def get_absolute_url(self) -> str:
        return reverse("login-request-decision", args=[self.pk])

    @property
    def applicant(self) -> tuple[str, str]:
        return str(self.user), self.user.email

    @property
    def asks_for(self) -> str:
        return gettext("The login %(name)s") % {"name": self.name}

    @property
    def applicant_path(self) -> str:
        return reverse("login-request")

    def approvers(self) -> list[User]:
        return User.objects.to_ask([], but=self.user)
