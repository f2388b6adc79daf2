from django.db import models
from django.utils import timezone

from accounts.models.account_request import AccountRequest
from accounts.models.login_request import LoginRequest
from accounts.models.project import Membership
from accounts.models.renewal import Renewal
from accounts.models.user import User


class Remark(models.Model):
    """An approver's question about one request, or the applicant's answer."""

    account = models.ForeignKey(AccountRequest, models.CASCADE, null=True, related_name="remarks")
    access = models.ForeignKey(Membership, models.CASCADE, null=True, related_name="remarks")
    renewal = models.ForeignKey(Renewal, models.CASCADE, null=True, related_name="remarks")
    login = models.ForeignKey(LoginRequest, models.CASCADE, null=True, related_name="remarks")
    asker = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", help_text="Null on an answer.")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text[:80]
