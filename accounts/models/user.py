from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import PermissionsMixin, UserManager
from django.core.validators import RegexValidator
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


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
    date_joined = models.DateTimeField(_("joined"), default=timezone.now)

    objects = UserManager()

    USERNAME_FIELD = "username"
    EMAIL_FIELD = "email"
    REQUIRED_FIELDS = ["email", "name"]

    class Meta:
        verbose_name = _("person")
        verbose_name_plural = _("people")
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("email"), name="one_user_per_email", violation_error_message=_("This address is in use.")
            ),
            models.UniqueConstraint(
                Lower("username"), name="one_user_per_name", violation_error_message=_("This username is in use.")
            ),
        ]

    def __str__(self) -> str:
        return self.name or self.username


class SshKey(models.Model):
    """A public key with which a person logs in to the clusters from their own computer."""

    user = models.ForeignKey(User, models.CASCADE, related_name="ssh_keys")
    key = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.key
