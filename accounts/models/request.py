from datetime import datetime
from typing import ClassVar

from django.db import models
from django.utils import timezone

from accounts.models.user import User


class Request(models.Model):
    """Whatever waits in an approver's inbox."""

    class Chased(models.IntegerChoices):
        NOT_YET = 0
        REMINDED = 1
        ESCALATED = 2

    kind: ClassVar[str]
    """Names it in forms, and is the field by which a Remark refers to it."""

    created_at = models.DateTimeField(default=timezone.now)
    decided_at = models.DateTimeField(null=True, blank=True)
    decider = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    decision_reason = models.TextField(blank=True)
    chased = models.PositiveSmallIntegerField(choices=Chased, default=Chased.NOT_YET)

    class Meta:
        abstract = True

    def get_absolute_url(self) -> str:
        raise NotImplementedError

    @property
    def applicant(self) -> tuple[str, str]:
        """Their name and address."""
        raise NotImplementedError

    @property
    def asks_for(self) -> str:
        raise NotImplementedError

    @property
    def applicant_path(self) -> str:
        """The page on which the applicant follows it."""
        return self.get_absolute_url()

    @property
    def waiting_since(self) -> datetime:
        return self.created_at

    def approvers(self) -> list[User]:
        """Whom to ask now."""
        raise NotImplementedError
