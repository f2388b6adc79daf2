"""What staff do by hand: everything, on a cluster with no helper, and otherwise what the helper may not."""

import shlex
from collections.abc import Iterator
from hashlib import sha256

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.translation import gettext as _

from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, User
from clusters.access.restored import unix_state
from clusters.access.specs import AccountSpec
from clusters.models import Cluster, Login, Routine
from clusters.routines import request_run
from clusters.shell import ClusterError
from core.errors import Conflict

Step = tuple[str, str]
"""In words, and as the command that does it for a local account."""


def steps_for(login: Login, spec: AccountSpec) -> list[Step]:
    return [*([] if login.cluster.helper else _account_steps(login, spec)), *_lock_steps(login, spec)]


def has_doubtful_lock(login: Login, spec: AccountSpec) -> bool:
    """It is to be reopened, and its lock may be the portal's or the site's."""
    return login.has_site_lock is None and not spec["locked"]


def version_of(login: Login) -> str:
    """A tick counts only for the steps that were on the page."""
    return f"{login.pk}:{sha256(repr(login.for_staff).encode()).hexdigest()[:16]}"


@transaction.atomic
def put_on_list(cluster: Cluster, specs: dict[Login, AccountSpec]) -> None:
    new = {login: spec for login, spec in specs.items() if login.for_staff != spec}
    for login, spec in new.items():
        Login.objects.filter(pk=login.pk).update(for_staff=spec, done_by_hand=False, problem="")
    # Of a lock they hear in a mail of its own, which says what else of the closure has not held.
    told = [login for login, spec in new.items() if not spec["locked"]]
    for person in User.objects.staff() if told else []:
        queue_mail(person.email, "clusters/mail/checklist.txt", cluster=cluster, logins=told)


def tick(cluster: Cluster, actor: User, versions: set[str]) -> None:
    if not actor.is_staff:
        raise PermissionDenied
    _record_ticks(cluster, actor, versions, _read_locks(cluster, versions))


def _read_locks(cluster: Cluster, versions: set[str]) -> set[Login]:
    """Those that show a lock. An account that the helper did not make may be locked in a way that it cannot see."""
    to_lock = [login for login in cluster.logins.filter(for_staff__locked=True) if version_of(login) in versions]
    try:
        states = unix_state.ask_helper(cluster, to_lock)
    except ClusterError as error:
        raise Conflict(_("The portal could not check the lock, so nothing was marked as done: %s") % error) from None
    if still_open := [login.name for login, state in states.items() if state.tagged and not state.locked]:
        raise Conflict(
            _("Nothing was marked as done, because the cluster shows no lock on: %s") % ", ".join(still_open)
        )
    return {login for login, state in states.items() if state.locked}


@transaction.atomic
def _record_ticks(cluster: Cluster, actor: User, versions: set[str], seen_locked: set[Login]) -> None:
    listed = cluster.logins.filter(for_staff__isnull=False).select_for_update()
    ticked = [login for login in listed if version_of(login) in versions]
    if len(ticked) < len(versions):
        raise Conflict(_("The checklist has changed meanwhile. Read it again."))
    for login in ticked:
        if login.for_staff and not login.done_by_hand:
            is_unchecked = login.for_staff["locked"] and login not in seen_locked
            Login.objects.filter(pk=login.pk).update(done_by_hand=True, problem="", is_lock_unchecked=is_unchecked)
            commands = "; ".join(command or words for words, command in steps_for(login, login.for_staff))
            AuditEvent.record(actor, AuditEvent.Action.LOGIN_BY_HAND, login, commands)
    request_run(cluster, Routine.ACCESS)


def _account_steps(login: Login, spec: AccountSpec) -> Iterator[Step]:
    name, before = login.name, login.applied
    if login.is_to_be_created:
        command = ["useradd", "--create-home", "--shell", "/bin/bash", "--password", "*"]
        words = _("Create the account. Its comment (gecos) must hold this tag, by which the portal knows it.")
        yield words, shlex.join([*command, "--comment", f",,,,{login.tag}", name])
    # Whoever links an existing account has already seen to the way in.
    if bool(spec["join"]) != bool(before.get("join", spec["join"] and not login.is_to_be_created)):
        if spec["join"]:
            yield _("Add it to the group for which sshd trusts the portal."), f"gpasswd --add {name} portal-users"
        else:
            yield (
                _("Take it out of the group for which sshd trusts the portal."),
                f"gpasswd --delete {name} portal-users",
            )
    if login.is_to_be_created and spec["keys"]:
        yield (
            _("Add this line to its ~/.ssh/authorized_keys."),
            f"restrict,pty,port-forwarding {spec['keys'][0]} portal",
        )
    for group, is_member in spec["groups"].items():
        if is_member != before.get("groups", {}).get(group, False):
            words = _("Add it to the group %s.") if is_member else _("Take it out of the group %s.")
            yield words % group, f"gpasswd {'--add' if is_member else '--delete'} {name} {group}"


def _lock_steps(login: Login, spec: AccountSpec) -> Iterator[Step]:
    if has_doubtful_lock(login, spec):
        words = _("Unlock it, unless the site had locked it before the portal did. The portal could not tell.")
        yield words, f"chage --expiredate -1 {login.name}"
    elif spec["locked"] == login.applied.get("locked", False):
        return
    elif spec["locked"]:
        words = _("Lock it. This replaces any expiry date that it has, so note that date first.")
        yield words, f"chage --expiredate 1 {login.name}"
        words = _("End its processes on each login node. On one that also runs jobs, this would end those too.")
        yield words, f"pkill -KILL --uid {login.name} || true"
    elif not login.has_site_lock:
        words = _("Unlock it. If it had an expiry date before the lock, give that in place of -1.")
        yield words, f"chage --expiredate -1 {login.name}"
