import uuid
from datetime import timedelta

from django.core import signing
from django.db import models
from django.urls import reverse
from django.utils import timezone

from accounts.models.user import User

ADDRESS_SALT = "accounts.address-change"
CONFIRM_WITHIN = timedelta(days=7)


class AddressChangeQuerySet(models.QuerySet["AddressChange"]):
    def current(self) -> "AddressChangeQuerySet":
        return self.filter(created_at__gte=timezone.now() - CONFIRM_WITHIN, user__is_active=True)


class AddressChange(models.Model):
    """An address that staff have proposed. It opens nothing until the account's owner has confirmed it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    address = models.EmailField()
    proposer = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    objects = AddressChangeQuerySet.as_manager()

    def __str__(self) -> str:
        return self.address

    @property
    def confirmation_path(self) -> str:
        """It goes only to the new address, so whoever holds it reads that mailbox."""
        return reverse("address-confirm", args=[signing.Signer(salt=ADDRESS_SALT, sep=".").sign(self.pk.hex)])
