from datetime import date, timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

validate_line = RegexValidator(r"[\x00-\x1f\x7f]", _("This must be one line."), inverse_match=True)
validate_colour = RegexValidator(r"\A#[0-9a-fA-F]{6}\Z", _("Write a colour as # and six digits, such as #2563c9."))
# PostgreSQL's column holds no more. SQLite's does, but then no date is that far away.
validate_days = MaxValueValidator(32767)


class Logo(models.Model):
    """A picture that was uploaded. It is kept before it is chosen, so that a preview can show it."""

    name = models.CharField(primary_key=True, max_length=16, help_text="The start of its digest.")
    media_type = models.CharField(max_length=32)
    content = models.BinaryField()
    kept_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Site(models.Model):
    """How this site looks, what it tells applicants, and how it decides. There is at most one row."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    name = models.CharField(_("name"), max_length=60, blank=True, default="", validators=[validate_line])
    logo = models.CharField(_("logo"), max_length=16, blank=True, default="", help_text="The name of a Logo.")
    accent = models.CharField(_("accent colour"), max_length=7, blank=True, default="", validators=[validate_colour])
    instructions = models.TextField(_("instructions"), blank=True, help_text=_("Shown above the public form."))
    acknowledgement = models.TextField(
        _("acknowledgement"), blank=True, help_text=_("The text to quote in papers that used the cluster.")
    )
    usage_policy = models.TextField(_("usage policy"), blank=True, help_text=_("Every applicant must accept it."))
    staff_decide_too = models.BooleanField(
        _("staff must also approve"),
        default=False,
        help_text=_("An account needs both its professor and an administrator."),
    )
    account_days = models.PositiveSmallIntegerField(
        _("an account's usual term, in days"),
        null=True,
        blank=True,
        validators=[validate_days],
        help_text=_("Access lasts through this date. Leave it empty for no expiry."),
    )
    remind_days = models.PositiveSmallIntegerField(
        _("days before an approver is reminded"), default=3, validators=[validate_days]
    )
    escalate_days = models.PositiveSmallIntegerField(
        _("days before a request is escalated to staff"), default=7, validators=[validate_days]
    )

    class Meta:
        verbose_name = _("texts and rules")
        verbose_name_plural = _("texts and rules")
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_site")]

    def __str__(self) -> str:
        return str(self._meta.verbose_name)

    def clean(self) -> None:
        """Days that are stored in the wrong order stand until one is changed, so that they block no other edit."""
        days = self.remind_days, self.escalate_days
        if days[0] < days[1] or days == (0, 0):
            return
        if days != Site.objects.values_list("remind_days", "escalate_days").first():
            words = _(
                "The reminder must come before the request goes to staff. "
                "Here it comes after %(remind)d days, and the request goes to staff after %(escalate)d."
            )
            raise ValidationError({"remind_days": words % {"remind": days[0], "escalate": days[1]}})

    @classmethod
    def current(cls) -> "Site":
        return cls.objects.first() or cls()

    @property
    def shown_name(self) -> str:
        return self.name or settings.PORTAL_SITE_NAME

    @property
    def usual_end(self) -> date | None:
        return timezone.localdate() + timedelta(days=self.account_days) if self.account_days else None
