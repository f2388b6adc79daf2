import re
import uuid
from datetime import timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.user import User

GIVE_UP_AFTER = timedelta(days=5)
# Version 0.1 stored Python's own text of an error, such as (535, b'No') or [Errno 111] Connection refused.
PYTHONS_REPLY = re.compile(r"""\((\d{3}), b(['"])(.*?)\2[,)]""")
PYTHONS_PREFIX = re.compile(r"\A\[Errno -?\d+\] ")


class Mail(models.Model):
    """A message in the outbox."""

    class State(models.TextChoices):
        QUEUED = "queued", _("Queued")
        DEFERRED = "deferred", _("Deferred")
        FAILED = "failed", _("Failed")
        SENT = "sent", _("Sent")

    class Cause(models.TextChoices):
        NO_HOST = "no_host", _("The mail server's name could not be looked up. Check EMAIL_URL.")
        UNREACHABLE = "unreachable", _("The mail server could not be reached. Check that it runs, and check EMAIL_URL.")
        NO_ANSWER = "no_answer", _("The mail server hung up, or did not answer in time.")
        TLS = "tls", _("No secure connection could be made. Check the server's certificate, and EMAIL_URL.")
        SIGN_IN = "sign_in", _("The mail server did not let the portal sign in. Check the password in EMAIL_URL.")
        SENDER = "sender", _("The mail server refused the portal's own address. Check PORTAL_FROM_EMAIL.")
        RECIPIENT = "recipient", _("The mail server will not deliver to this address.")
        LATER = "later", _("The mail server asked the portal to try again later.")
        REFUSED = "refused", _("The mail server refused this e-mail.")
        MALFORMED = "malformed", _("The address or the subject has characters that an e-mail cannot carry.")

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
    cause = models.CharField(max_length=16, choices=Cause, blank=True, default="", editable=False)
    failed_attempt = models.PositiveIntegerField(
        default=0, editable=False, help_text="The last that failed. While `attempts` is higher, one is under way."
    )
    sender_has_seen = models.BooleanField(default=False, editable=False, help_text="That it failed.")
    staff_have_seen = models.BooleanField(default=False, editable=False, help_text="That it failed.")

    class Meta:
        verbose_name = _("mail")
        verbose_name_plural = _("outbox")
        ordering = ["-created_at"]
        indexes = [models.Index("sender", condition=models.Q(sent_at=None), name="unsent_mail")]

    def __str__(self) -> str:
        return self.subject

    @property
    def state(self) -> State:
        if self.sent_at:
            return self.State.SENT
        if not self.due_at:
            return self.State.FAILED
        return self.State.DEFERRED if self.error else self.State.QUEUED

    @property
    def is_being_tried(self) -> bool:
        return self.due_at is not None and (self.due_at <= timezone.now() or self.attempts > self.failed_attempt)

    @property
    def reply(self) -> str:
        """What the mail server, or else the network, last said."""
        if self.cause:
            return "" if self.cause == self.Cause.MALFORMED else self.error
        if found := PYTHONS_REPLY.search(self.error):
            return f"{found[1]} {found[3]}"
        return PYTHONS_PREFIX.sub("", self.error)
