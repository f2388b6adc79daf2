"""What a cluster holds that the portal did not put there."""

import uuid

from django.core import signing
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from clusters.encryption import decrypt, new_encrypted_key
from clusters.models.access import Login
from clusters.models.cluster import Cluster, Identity
from clusters.ssh.keys import public_key_of
from core.encryption import EncryptedField

CLAIM_SALT = "clusters.claim"


class ImportedLogin(models.Model):
    """An account whose owner staff have admitted in advance, whoever proves to be that owner."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="imported")
    name = models.CharField(max_length=64)
    uid = models.BigIntegerField()
    accounts = models.JSONField(default=list)
    groups = models.JSONField(default=list)
    importer = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", help_text="Null for the command.")

    login = models.OneToOneField(
        Login, models.CASCADE, null=True, related_name="imported", help_text="Null if version 0.1 imported it."
    )
    made_person = models.BooleanField(default=False, help_text="The login's person was made from this account.")
    address = models.EmailField(
        blank=True, default="", help_text="From the cluster, the directory or the command; never from a browser."
    )
    read_through = models.CharField(
        max_length=64, blank=True, default="", help_text="If the cluster gave that address, its `way_in` at the time."
    )
    invited_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="one_import_of_a_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_invitation_proof(self) -> bool:
        """Where the portal logs in by key, the owner must add one anyway, and that is the proof."""
        login = self.login
        return login is not None and login.identity == Identity.CERTIFICATE and self.vouches_for(login.user.email)

    def vouches_for(self, address: str) -> bool:
        return bool(address) and address.lower() == self.address.lower()


class LeftOutLogin(models.Model):
    """An account that staff chose not to import. A later import leaves it out too, unless they say otherwise."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="left_out")
    name = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="left_out_once")]

    def __str__(self) -> str:
        return self.name


class Claim(models.Model):
    """Someone's word that an account is theirs, and the key with which they are to prove it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    name = models.CharField(max_length=64)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+", help_text="Null for a newcomer.")
    full_name = models.CharField(max_length=150)
    email = models.EmailField()
    encrypted_key = EncryptedField(default=new_encrypted_key)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.name} on {self.cluster.slug}"

    def get_absolute_url(self) -> str:
        return reverse("claim-status", args=[signing.Signer(salt=CLAIM_SALT, sep=".").sign(self.pk.hex)])

    @property
    def public_key(self) -> str:
        return public_key_of(decrypt(self.encrypted_key))


class Drift(models.Model):
    """One way in which a cluster differs from the decisions. Nothing is done about it unless staff ask."""

    class Kind(models.TextChoices):
        OPEN_PARTITION = "open_partition", _("A project's partition takes jobs from people outside the project")
        POWER_UNDER_CA = "power_under_ca", _("The portal's CA can log in to an account with elevated privileges")
        NO_ACCOUNT = "no_account", _("The Unix account is gone")
        OTHER_UID = "other_uid", _("The name now belongs to another uid")
        NOT_IN_GROUP = "not_in_group", _("A member is missing from the group")
        EXTRA_ASSOCIATION = "extra_permit", _("The scheduler admits someone whom nobody approved")
        EXTRA_IN_GROUP = "extra_in_group", _("The group holds someone whom nobody approved")

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="drift")
    kind = models.CharField(max_length=16, choices=Kind)
    name = models.TextField(blank=True, help_text="The Unix user.")
    place = models.TextField(blank=True, help_text="The account, group or partition.")
    is_unclaimed = models.BooleanField(default=False, help_text="It was imported, and waits for its owner.")
    fix_asked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    problem = models.TextField(blank=True)

    class Meta:
        ordering = ["name", "place", "pk"]

    def __str__(self) -> str:
        return " in ".join(filter(None, (self.name, self.place))) + f" on {self.cluster.slug}"

    @property
    def login(self) -> Login | None:
        """The audit log files this under its owner."""
        return self.cluster.logins.filter(name=self.name).exclude(state=Login.State.TAKEN).first()

    @property
    def is_extra(self) -> bool:
        return self.kind in (self.Kind.EXTRA_ASSOCIATION, self.Kind.EXTRA_IN_GROUP)
