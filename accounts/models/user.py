import base64
import hashlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import PermissionsMixin, UserManager
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from core.encryption import EncryptedField


class People(UserManager["User"]):
    def staff(self) -> models.QuerySet["User"]:
        return self.filter(is_staff=True, is_active=True)

    def addressable(self) -> models.QuerySet["User"]:
        """Someone who was imported from a cluster may have no address, so an empty one names nobody."""
        return self.exclude(email="")

    def supervisors(self) -> models.QuerySet["User"]:
        return self.filter(is_supervisor=True, is_active=True)

    def managed_by(self, user: "User") -> models.QuerySet["User"]:
        return self.all() if user.is_staff else self.filter(supervisor=user, supervisor__is_supervisor=True)

    def represented_by(self, user: "User") -> models.QuerySet["User"]:
        """Themselves, and whoever they stand in for today."""
        return self.filter(Q(pk=user.pk) | Q(delegate=user, delegate_until__gte=timezone.localdate(), is_active=True))

    def professors_represented_by(self, user: "User") -> models.QuerySet["User"]:
        """One whom staff have taken off the list still has students, and decides nothing for them."""
        return self.represented_by(user).filter(is_supervisor=True)

    def to_ask(self, approvers: Iterable["User | None"], *, but: "User | None" = None) -> list["User"]:
        """Those approvers and their delegates, or staff if none of them can be asked."""
        present = [person for person in approvers if person and person.is_active and person != but]
        everyone = dict.fromkeys([*present, *(person.current_delegate for person in present)])
        found = [person for person in everyone if person and person.email and person != but]
        return found or [person for person in self.staff() if person != but]

    def to_ask_for(self, professor: "User | None", *, but: "User | None" = None) -> list["User"]:
        return self.to_ask([professor] if professor and professor.is_supervisor else [], but=but)


class User(AbstractBaseUser, PermissionsMixin):
    """A person. Their Unix accounts are `clusters.Login`s, and an approver may have none."""

    username = models.CharField(
        _("username"),
        max_length=64,
        unique=True,
        # No @, so that a username is never mistaken for someone's address at sign-in.
        validators=[RegexValidator(r"\A[A-Za-z0-9_.-]+\Z", _("Use letters, digits, dots, hyphens and underscores."))],
    )
    email = models.EmailField(_("e-mail"))
    name = models.CharField(_("name"), max_length=150)
    affiliation = models.CharField(_("affiliation"), max_length=200, blank=True)
    supervisor = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="students", verbose_name=_("supervisor")
    )
    is_supervisor = models.BooleanField(
        _("supervising professor"), default=False, help_text=_("Is listed on the public form, and decides requests.")
    )
    is_staff = models.BooleanField(
        _("administrator"), default=False, help_text=_("May decide any request, and read the audit log.")
    )
    is_active = models.BooleanField(_("may sign in"), default=True)
    is_suspended = models.BooleanField(default=False, help_text="If not, someone who may not sign in has expired.")
    date_joined = models.DateTimeField(_("joined"), default=timezone.now)
    ends_on = models.DateField(_("expiry date"), null=True, blank=True)
    warned_days = models.PositiveSmallIntegerField(null=True, blank=True, help_text="The last reminder of that day.")

    language = models.CharField(max_length=10, blank=True, help_text="Empty follows the browser.")
    time_zone = models.CharField(max_length=64, blank=True, help_text="Empty follows the browser.")

    delegate = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="+")
    delegate_until = models.DateField(null=True, blank=True)
    wants_digest = models.BooleanField(default=False)
    digest_sent_on = models.DateField(null=True, blank=True)

    encrypted_totp_key = EncryptedField(blank=True)
    totp_step = models.BigIntegerField(default=0, help_text="That of the last code taken, so that none works twice.")
    recovery_digests = models.JSONField(default=list, blank=True)

    # Sessions and mailed links are signed with these, so replacing one ends them. Each is empty until then.
    session_salt = models.CharField(max_length=32, blank=True, default="", editable=False)
    link_salt = models.CharField(max_length=32, blank=True, default="", editable=False)

    objects: ClassVar[People] = People()

    USERNAME_FIELD = "username"
    EMAIL_FIELD = "email"
    REQUIRED_FIELDS = ["email", "name"]

    class Meta:
        verbose_name = _("person")
        verbose_name_plural = _("people")
        ordering = ["name"]
        indexes = [models.Index(fields=["email"])]
        constraints = [
            models.UniqueConstraint(
                Lower("email"),
                condition=~Q(email=""),  # Someone who was imported from a cluster may have none yet.
                name="one_user_per_email",
                violation_error_message=_("This e-mail address is in use."),
            ),
            models.UniqueConstraint(
                Lower("username"), name="one_user_per_name", violation_error_message=_("This username is in use.")
            ),
        ]

    def __str__(self) -> str:
        return self.name or self.username

    def get_absolute_url(self) -> str:
        return reverse("person", args=[self.pk])

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        """Django keeps this in each session, and ends a session in which it differs."""
        of_password: str = super()._get_session_auth_hash(secret)  # type: ignore[misc]
        if not self.session_salt:
            return of_password
        return salted_hmac(self.session_salt, of_password, secret, algorithm="sha256").hexdigest()

    @property
    def current_delegate(self) -> "User | None":
        is_away = self.delegate_until and self.delegate_until >= timezone.localdate()
        return self.delegate if is_away and self.delegate and self.delegate.is_active else None

    @cached_property
    def is_approver(self) -> bool:
        decides = Q(is_supervisor=True) | Q(coordinated_projects__isnull=False)
        return self.is_staff or self.is_supervisor or User.objects.represented_by(self).filter(decides).exists()

    @cached_property
    def login_on(self) -> dict[int, Any]:
        """By cluster id, on the clusters that they see. Every page needs them, some several times."""
        return {login.cluster_id: login for login in self.logins.visible_to(self)}


class SshKey(models.Model):
    """A public key with which a person logs in to the clusters from their own computer."""

    user = models.ForeignKey(User, models.CASCADE, related_name="ssh_keys")
    key = models.TextField()
    label = models.CharField(max_length=80, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.key.split()[0]} {self.fingerprint}"

    @property
    def fingerprint(self) -> str:
        """As `ssh-keygen -l` prints it."""
        digest = hashlib.sha256(base64.b64decode(self.key.split()[1])).digest()
        return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"
