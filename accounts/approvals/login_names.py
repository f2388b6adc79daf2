"""Which names an applicant may ask for. Provisioning has the last word."""

import itertools
import re
from collections.abc import Callable

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from accounts.models import AccountRequest, User
from accounts.signals import vet_login_name

LOGIN_NAME = re.compile(r"[a-z][a-z0-9_-]{1,31}")

# Accounts and groups that a Linux system or a scheduler has, or may gain with its next package.
RESERVED = frozenset(
    """
    adm admin administrator all apache audio backup bin cdrom chrony daemon dbus debian default dialout disk
    docker ftp games grafana guest halt input irc kvm ldap list lp lxd mail man mariadb messagebus munge mysql
    news nfsnobody nginx nobody nogroup none ntp operator pbs pbsadmin pbsdata polkitd portal postfix postgres
    postmaster prometheus proxy redis render root rpc shadow shutdown slurm slurmrestd ssh sshd sssd staff sudo
    sync sys syslog tty ubuntu users uucp video webmaster wheel www-data
    """.split()  # noqa: SIM905
)


def check_login_name(name: str, owner: User | None = None) -> None:
    """Raise ValidationError unless the name is well formed and, as far as can be told now, free.

    An `owner` may have a login that is named as they sign in.
    """
    if not LOGIN_NAME.fullmatch(name):
        raise ValidationError(
            _("Use 2 to 32 characters: lower-case letters from a to z, digits, - and _, starting with a letter.")
        )
    if name in RESERVED or name.startswith("systemd-"):
        raise ValidationError(_("“%(name)s” is reserved for the system. Choose another login.") % {"name": name})
    is_own = owner is not None and owner.username.lower() == name
    if not is_own and is_taken_here(name):
        raise taken(name)
    vet_login_name.send(AccountRequest, name=name)


def is_taken_here(name: str) -> bool:
    """An unconfirmed request holds no name: its author may have mistyped their address, and be back."""
    return (
        User.objects.filter(username__iexact=name).exists()
        or AccountRequest.objects.pending().filter(login=name).exists()
    )


def taken(name: str) -> ValidationError:
    return ValidationError(_("“%(name)s” is taken. Choose another login.") % {"name": name})


def free_username(wanted: str, is_taken: Callable[[str], bool] = is_taken_here) -> str:
    """For signing in to the portal, from a login or an address. Nothing on a cluster goes by it."""
    stem = re.sub(r"[^a-z0-9_.-]", "", wanted.partition("@")[0].lower())[:40] or "person"
    names = itertools.chain([stem], (f"{stem}.{number}" for number in itertools.count(2)))
    return next(name for name in names if not is_taken(name))
