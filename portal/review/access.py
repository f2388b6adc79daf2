"""Where a cluster differs from the backup. Refusing an item makes the portal's decisions agree with the cluster."""

from collections.abc import Iterator
from functools import partial

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.approvals import lifecycle, memberships
from accounts.models import AuditEvent, Membership, SshKey, User
from clusters.access import unlinking
from clusters.access.entitlements import entitlements_of, project_giving
from clusters.access.grants import GrantKey, wanted_grants
from clusters.access.restored.closing import closed_since
from clusters.access.restored.comparison import Found
from clusters.access.restored.saved_limits import Standing
from clusters.models import Cluster, Grant, Login
from portal.review.items import Item, Kind, end_of_grace, named, reason

UNLOCK = Kind(
    "unlock",
    gettext_lazy("Accounts that are closed on the cluster"),
    gettext_lazy("They are open in the backup. They were probably suspended, or expired, after it was made."),
    gettext_lazy("Unlock them, and unblock their associations"),
    gettext_lazy("Suspend them"),
)
LINK = Kind(
    "link",
    gettext_lazy("Linked logins that the portal no longer uses"),
    gettext_lazy(
        "They were linked without their owners' verification. Staff may have asked for it after the backup was made."
    ),
    gettext_lazy("Use them again without verification"),
    gettext_lazy("Ask their owners to verify them"),
)
ACCOUNT = Kind(
    "account",
    gettext_lazy("Accounts that are not set up on the cluster"),
    gettext_lazy("They are approved in the backup. They may have been suspended or removed after it was made."),
    gettext_lazy("Set them up"),
    gettext_lazy("Suspend them"),
)
MEMBERSHIP = Kind(
    "membership",
    gettext_lazy("Project members who lack their access"),
    gettext_lazy("Their membership may have been revoked. Closing an account also removes groups and PBS queues."),
    gettext_lazy("Give them the access"),
    gettext_lazy("Revoke the memberships"),
)
KEY = Kind(
    "key",
    gettext_lazy("SSH keys that were not found on the cluster"),
    gettext_lazy("They are in the backup. They may have been removed after it was made."),
    gettext_lazy("Put them on the cluster"),
    gettext_lazy("Delete them"),
)
LOCK = Kind(
    "lock",
    gettext_lazy("Accounts that are open on the cluster"),
    gettext_lazy("They are closed in the backup. They were probably reinstated or renewed after it was made."),
    gettext_lazy("Lock them, and block their associations"),
    gettext_lazy("Reinstate them; one that has expired gets 30 days"),
)
REMOVAL = Kind(
    "removal",
    gettext_lazy("Access that the backup has ended"),
    gettext_lazy("The cluster still gives it. It may have been approved again after the backup was made."),
    gettext_lazy("Remove it from the cluster"),
    gettext_lazy("Keep it; a membership that had an expiry date gets 30 days"),
)
NEW_KEY = Kind(
    "new_key",
    gettext_lazy("SSH keys that are not in the backup"),
    gettext_lazy("The portal put them on the cluster, probably after the backup was made."),
    gettext_lazy("Remove them from the cluster"),
    gettext_lazy("Keep them"),
)
KINDS = (UNLOCK, LINK, ACCOUNT, MEMBERSHIP, KEY, LOCK, REMOVAL, NEW_KEY)


def differences(cluster: Cluster) -> Iterator[Item]:
    rows = cluster.logins.filter(found__isnull=False).exclude(state=Login.State.TAKEN).select_related("user")
    logins = list(rows.exclude(user__in=closed_since(cluster)).prefetch_related("user__ssh_keys", "saved_associations"))
    for login in logins:
        found = Found.of(login)
        yield from _of_open(login, found) if login.is_open else _of_closed(login, found)
        yield from _keys(login, found)
    existing = {login.user_id: login for login in logins if login.exists and not login.is_undone}
    yield from _lost_memberships(existing)
    yield from _removals(cluster, existing)


def _item(kind: Kind, login: Login, words: str, part: object = "", **acts: partial[None]) -> Item:
    key = "/".join(str(name) for name in (login.cluster.slug, login.name, part) if name)
    return Item(kind, key, login.user, f"{login}: {words}", **acts)


def _of_open(login: Login, found: Found) -> Iterator[Item]:
    suspend, default = partial(_suspend, login.user), login.cluster.default_account
    if login.is_undone or not (login.is_proven or found.is_shut(login)):
        return  # The portal gives nothing to an account that may be a stranger's.
    if not found.exists:
        words = _("The Unix account is gone.") if login.exists else _("The Unix account is not known to exist.")
        yield _item(ACCOUNT, login, words, refuse=suspend)
    elif login.proof == Login.Proof.OLD_LINK and found.is_shut(login) and not (found.locked or found.is_all_blocked):
        words = found.refusal or _("It is no longer under the portal's CA.")
        yield _item(LINK, login, words, accept=partial(_unlock, login, found), refuse=partial(_doubt, login))
    elif found.is_shut(login) or _awaits_giving_back(login, found):
        yield _item(UNLOCK, login, _signs(login, found), accept=partial(_unlock, login, found), refuse=suspend)
    elif default and found.needs_default and default not in found.associations:
        yield _item(ACCOUNT, login, _("It has no association with %s.") % default, refuse=suspend)


def _awaits_giving_back(login: Login, found: Found) -> bool:
    """It was being reopened at the backup. What it has in a project is an item of its own."""
    due = {saved.account for saved in login.saved_associations.all() if not saved.needs_grant}
    shut = {account for account in due if found.associations.get(account) != Standing.OPEN}
    return bool(shut and shut - set(login.grants.values_list("account", flat=True)))


def _signs(login: Login, found: Found) -> str:
    blocked, ends_on = found.accounts(Standing.BLOCKED), login.user.ends_on
    removed = {saved.account for saved in login.saved_associations.all() if saved.is_removed and not saved.needs_grant}
    lost = sorted(removed - found.associations.keys())
    signs = [
        (found.locked, _("The Unix account is locked.")),
        (found.refusal, _("The portal cannot log in: %s") % found.refusal),
        (blocked, _("New jobs are blocked under %s.") % ", ".join(name or "*" for name in blocked)),
        (lost, _("Unlocking also gives back its access to %s.") % ", ".join(lost)),
        (ends_on and ends_on < timezone.localdate(), _("Its expiry date has passed.")),
    ]
    return " ".join(words for is_so, words in signs if is_so) or _("Some of its access has been removed.")


def _of_closed(login: Login, found: Found) -> Iterator[Item]:
    if login.exists and found.is_open(login):
        words = _("Suspended in the backup.") if login.user.is_suspended else _("Expired in the backup.")
        yield _item(LOCK, login, words, refuse=partial(_reopen, login.user))


def _keys(login: Login, found: Found) -> Iterator[Item]:
    is_to_stay_closed = not login.user.is_active and not found.is_open(login)
    if not (login.exists and login.is_proven) or is_to_stay_closed:
        return
    own = {key.key: key for key in login.user.ssh_keys.all()}
    for text, key in own.items():
        if text not in (found.keys or []):
            doubt = _("This account's keys could not be checked.") if found.keys is None else ""
            words = " ".join(filter(None, [str(key), key.label, doubt]))
            yield _item(KEY, login, words, key.pk, refuse=partial(_delete_key, key))
    for text in found.keys or []:
        if text not in own:
            key = SshKey(user=login.user, key=text)
            yield _item(NEW_KEY, login, str(key), key.fingerprint, refuse=partial(_keep_key, key))


def _lost_memberships(logins: dict[int, Login]) -> Iterator[Item]:
    granted = Membership.objects.granted().select_related("project", "user")
    for membership in granted.prefetch_related("project__partitions", "project__accounts", "project__unix_groups"):
        login = logins.get(membership.user_id)
        if login and (lacking := _lacking(login, membership)):
            words = _("%(project)s (not in %(places)s)") % {"project": membership.project, "places": ", ".join(lacking)}
            yield _item(MEMBERSHIP, login, words, membership.project.slug, refuse=partial(_revoke, membership))


def _lacking(login: Login, membership: Membership) -> list[str]:
    """Not what the closing of the whole account explains for certain."""
    found = Found.of(login)
    here = [one for one in entitlements_of(membership.project) if one.cluster_id == login.cluster_id]
    if membership.is_adopted:  # The portal would give back only what it is known to have had.
        known = {saved.account for saved in login.saved_associations.all()}
        here = [one for one in here if one.account in known and not one.is_group]
    elif not login.is_proven:
        return []
    had, groups = set(found.associations), {one.account for one in here if one.is_group} - set(found.groups)
    if not login.user.is_active and not found.is_open(login):
        had |= {saved.account for saved in login.saved_associations.all() if saved.is_removed and not saved.needs_grant}
        groups = set()
    elif not found.is_all_blocked:
        had -= set(found.accounts(Standing.BLOCKED))
    return sorted(({one.account for one in here if not one.is_group} - had) | groups)


def _removals(cluster: Cluster, logins: dict[int, Login]) -> Iterator[Item]:
    wanted = wanted_grants(cluster)
    for grant in Grant.objects.filter(login__cluster=cluster, login__user__is_active=True).select_related("login"):
        if GrantKey.of(grant) not in wanted and (login := logins.get(grant.login.user_id)):
            found = Found.of(login)
            if grant.account in (found.groups if grant.is_group else found.accounts(Standing.OPEN)):
                part = f"group-{grant.account}" if grant.is_group else grant.account
                yield _item(REMOVAL, login, grant.account, part, refuse=partial(_keep_grant, grant))


def _suspend(person: User, actor: User | None) -> None:
    person.refresh_from_db()
    if not person.is_suspended:
        lifecycle.suspend(person, named(actor), reason())


def _unlock(login: Login, found: Found, _actor: User | None) -> None:
    """Where the lock could not be read, unlocking is still asked of the helper, or put on the checklist."""
    login.refresh_from_db()
    if found.locked is None and login.user.is_active:
        Login.objects.filter(pk=login.pk).update(applied=login.applied | {"locked": True})


def _doubt(login: Login, actor: User | None) -> None:
    unlinking.doubt(login, named(actor))


def _reopen(person: User, actor: User | None) -> None:
    person.refresh_from_db()
    if person.ends_on and person.ends_on < timezone.localdate():
        lifecycle.move_end(person, named(actor), end_of_grace())
    if person.is_suspended:
        lifecycle.reinstate(person, named(actor), reason())


def _revoke(membership: Membership, actor: User | None) -> None:
    membership.refresh_from_db()
    if membership.is_granted:
        end = memberships.withdraw if membership.user == actor else memberships.revoke
        end(membership, named(actor), reason())


def _keep_grant(grant: Grant, actor: User | None) -> None:
    login = grant.login
    project = project_giving(login.cluster, grant.account, is_group=grant.is_group)
    if not grant.is_group:
        login.saved_associations.filter(account=grant.account).delete()
    if project is None or project.is_archived:
        grant.delete()  # The portal leaves alone what has no grant.
    elif not (theirs := project.memberships.filter(user=login.user)).granted().exists():
        ends_on = end_of_grace() if theirs.exclude(ends_on=None).exists() else None
        memberships.add_member(project, named(actor), login.user, ends_on, reason())


def _delete_key(key: SshKey, actor: User | None) -> None:
    if SshKey.objects.filter(pk=key.pk).delete()[0]:
        AuditEvent.record(actor, AuditEvent.Action.KEY_REMOVED, key.user, str(key))


def _keep_key(key: SshKey, actor: User | None) -> None:
    if SshKey.objects.get_or_create(user=key.user, key=key.key)[1]:
        AuditEvent.record(actor, AuditEvent.Action.KEY_ADDED, key.user, str(key))
