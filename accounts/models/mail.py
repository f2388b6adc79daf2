import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.user import User


class Mail(models.Model):
    """A message in the outbox."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    recipient = models.EmailField(_("recipient"))
    caused_by = models.TextField(default="", editable=False, help_text="Whose line it waits in.")
    sender = models.ForeignKey(
        User, models.PROTECT, null=True, editable=False, related_name="+", db_index=False, verbose_name=_("sender")
    )
    subject = models.TextField(_("subject"))
    body = models.TextField(blank=True, help_text="Emptied once sent: it may hold a link that sets a password.")
    created_at = models.DateTimeField(_("written"), default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now, null=True, db_index=True, verbose_name=_("next try"))
    attempts = models.PositiveIntegerField(_("attempts"), default=0)
    sent_at = models.DateTimeField(_("sent"), null=True, blank=True)
    error = models.TextField(_("error"), blank=True)
    sender_has_seen = models.BooleanField(default=False, editable=False, help_text="That it failed.")
    staff_have_seen = models.BooleanField(default=False, editable=False, help_text="That it failed.")

    class Meta:
        verbose_name = _("mail")
        verbose_name_plural = _("outbox")
        ordering = ["-created_at"]
        indexes = [models.Index("sender", condition=models.Q(sent_at=None), name="unsent_mail")]

    def __str__(self) -> str:
        return self.subject
