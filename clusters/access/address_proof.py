"""Someone who has lost both mailbox and password confirms a new address by writing it in each of their homes.

They can read those homes already, so the portal gives them no file that they did not have.
An imported person who has yet to join has nothing to lose, so for them the mailbox is enough. It proves no login.
"""

import shlex

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from accounts.auth import addresses, credentials, passwords, rate_limits
from accounts.models import AddressChange, AuditEvent, User
from clusters.access import joining
from clusters.connections import request_shell, shell_of
from clusters.models import Login
from clusters.shell import ClusterError, Command, bash

FILE = "~/.cluster-portal/new-address"
# In a home that others may write to, they could make the file, but not own it as this person.
READ_OWN_FILE = f"[ -f {FILE} ] && [ ! -L {FILE} ] && [ -O {FILE} ] && head -c 1024 {FILE}"


def logins_to_prove(person: User) -> list[Login]:
    """Empty where an administrator could have arranged the answer from a browser."""
    logins = list(person.logins.exclude(state=Login.State.TAKEN).select_related("cluster"))
    if any(login.cluster.is_shared or not (login.exists and login.is_proven) for login in logins):
        return []
    if not any(map(_was_not_linked_by_staff, logins)) or _host_was_replaced(person, logins):
        return []
    return logins


def command_for(change: AddressChange) -> str:
    return f"mkdir -p -m 700 ~/.cluster-portal; printf '%s\\n' {shlex.quote(_line_for(change))} >{FILE}"


def prove(change: AddressChange) -> None:
    """For a web request. Raises ValidationError."""
    if _give_to_imported(change):
        return
    logins = logins_to_prove(change.user)
    if not logins:
        raise ValidationError(_("This account has no cluster login with which to verify you. Ask the administrators."))
    rate_limits.CLAIM_CHECKS.spend(f"address {change.user_id}")
    for login in logins:
        if _read(login) != _line_for(change):
            raise ValidationError(_("The line is not there yet on %(cluster)s.") % {"cluster": login.cluster})
    with transaction.atomic():
        person = addresses.carry_out(change, f"proven as {', '.join(map(str, logins))}")
        # Whoever has the lost mailbox now may have used it to sign in.
        credentials.end(person, [credentials.Credential.SESSIONS, credentials.Credential.PASSWORD])
        passwords.mail_password_link(person)


@transaction.atomic
def _give_to_imported(change: AddressChange) -> bool:
    if not joining.lock_vacant(change.user.logins.all()):
        return False
    passwords.mail_password_link(addresses.carry_out(change, "before they had joined"))
    return True


def _line_for(change: AddressChange) -> str:
    """It names the address, so that nobody runs the command without seeing whom it lets in."""
    code = salted_hmac("clusters.address-proof", change.pk.hex, algorithm="sha256").hexdigest()[:20]
    return f"{change.address} {code}"


def _read(login: Login) -> str:
    try:
        with request_shell(login.cluster, shell_of(login)) as shell:
            return shell.run(Command(bash(READ_OWN_FILE), login_shell=False)).text.strip()
    except ClusterError:
        words = _("The portal could not log in to %(cluster)s. Try again in a moment.")
        raise ValidationError(words % {"cluster": login.cluster}) from None


def _was_not_linked_by_staff(login: Login) -> bool:
    proofs = (Login.Proof.KEY, Login.Proof.DIRECTORY, Login.Proof.ADDRESS)
    return login.origin == Login.Origin.CREATED or login.proof in proofs


def _host_was_replaced(person: User, logins: list[Login]) -> bool:
    """Staff can point a cluster at a host of their own, which would say whatever they like."""
    pinned = AuditEvent.objects.filter(action=AuditEvent.Action.HOST_KEY_PINNED, at__gt=person.date_joined)
    return pinned.filter(subject__in=[login.cluster.slug for login in logins]).exclude(detail="").exists()
