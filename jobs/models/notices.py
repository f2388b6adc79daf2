from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from core.encryption import EncryptedField


class NoticeSettings(models.Model):
    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    on_start = models.BooleanField(_("When a job starts"), default=False)
    on_end = models.BooleanField(_("When a job ends, in any way"), default=False)
    on_failure = models.BooleanField(_("When a job fails"), default=False)
    by_mail = models.BooleanField(_("By e-mail"), default=True)
    encrypted_webhook = EncryptedField(blank=True, editable=False, help_text="Whoever has the address can post.")

    def __str__(self) -> str:
        return str(self.user)

    @classmethod
    def of(cls, user: User) -> "NoticeSettings":
        return cls.objects.filter(user=user).first() or cls(user=user)


class ChatMessage(models.Model):
    """The outbox for webhooks. A message is deleted once it is taken; one that never is keeps its error."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now, null=True, db_index=True)
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.text[:80]
