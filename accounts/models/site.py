from django.db import models
from django.utils.translation import gettext_lazy as _


class Site(models.Model):
    """What this site tells applicants. There is at most one row."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    instructions = models.TextField(_("instructions"), blank=True, help_text=_("Shown above the public form."))
    acknowledgement = models.TextField(
        _("acknowledgement"), blank=True, help_text=_("For papers that used the cluster.")
    )
    usage_policy = models.TextField(_("usage policy"), blank=True, help_text=_("Every applicant must accept it."))

    class Meta:
        verbose_name = _("text for applicants")
        verbose_name_plural = _("text for applicants")
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_site")]

    def __str__(self) -> str:
        return str(self._meta.verbose_name)

    @classmethod
    def current(cls) -> "Site":
        return cls.objects.first() or cls()
