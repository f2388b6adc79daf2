from datetime import date, timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Site(models.Model):
    """What this site tells applicants, and how it decides. There is at most one row."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    instructions = models.TextField(_("instructions"), blank=True, help_text=_("Shown above the public form."))
    acknowledgement = models.TextField(
        _("acknowledgement"), blank=True, help_text=_("For papers that used the cluster.")
    )
    usage_policy = models.TextField(_("usage policy"), blank=True, help_text=_("Every applicant must accept it."))
    staff_decide_too = models.BooleanField(
        _("staff decide too"), default=False, help_text=_("An account needs both its professor and an administrator.")
    )
    account_days = models.PositiveSmallIntegerField(
        _("an account's usual term, in days"), null=True, blank=True, help_text=_("Empty is no end.")
    )
    remind_days = models.PositiveSmallIntegerField(_("days before an approver is reminded"), default=3)
    escalate_days = models.PositiveSmallIntegerField(_("days before a request goes to staff"), default=7)

    class Meta:
        verbose_name = _("texts and rules")
        verbose_name_plural = _("texts and rules")
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_site")]

    def __str__(self) -> str:
        return str(self._meta.verbose_name)

    @classmethod
    def current(cls) -> "Site":
        return cls.objects.first() or cls()

    @property
    def usual_end(self) -> date | None:
        return timezone.localdate() + timedelta(days=self.account_days) if self.account_days else None
