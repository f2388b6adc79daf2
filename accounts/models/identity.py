from urllib.parse import urlsplit

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.user import User

DIRECTORY = "ldap"


class ExternalIdentity(models.Model):
    """Who a person is to an OpenID provider or a directory. An address may pass to someone else; this does not."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.TextField()
    subject = models.TextField()
    label = models.TextField(default="", help_text="What the provider called them when it was linked.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("external identity")
        verbose_name_plural = _("external identities")
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_person_for_each_identity"),
            models.UniqueConstraint(fields=["issuer", "user"], name="one_identity_at_each_issuer"),
        ]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"

    @property
    def provider(self) -> str:
        if self.issuer == DIRECTORY:
            return "LDAP"
        if self.issuer == settings.PORTAL_OIDC_ISSUER and settings.PORTAL_OIDC_NAME:
            return settings.PORTAL_OIDC_NAME
        return urlsplit(self.issuer).hostname or self.issuer

    @property
    def shown_as(self) -> str:
        return self.label or self.subject
