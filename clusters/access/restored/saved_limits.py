"""A block or a removal made after the backup saved the association's limits in the database that was lost.

So the portal keeps what it last read of everyone's associations, and after a restore it saves the limits from that.
"""

from collections import defaultdict
from collections.abc import Collection
from enum import StrEnum
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from clusters.access.associations import Permits
from clusters.models import Grant, KnownPermits, Login, SavedPermit
from clusters.schedulers.values import Permit, Rows


class Standing(StrEnum):
    OPEN = "open"
    BLOCKED = "blocked"
    KEPT_BLOCKED = "kept_blocked"
    """By the site, before the backup. The portal would not lift that."""


def remember(permits: Permits) -> None:
    rows: dict[str, dict[str, Rows]] = {name: {} for name in permits.cluster.logins.values_list("name", flat=True)}
    for permit in permits.scheduler.limited_users():
        if permit.user in rows:
            rows[permit.user][permit.account] = permit.rows
    for name, own in rows.items():
        own |= {permit.account: permit.rows for permit in permits.of_user(name)}
    known, _is_new = KnownPermits.objects.get_or_create(cluster=permits.cluster)
    if known.rows != rows:
        known.rows = rows
        known.save()


@transaction.atomic
def save_lost(permits: Permits, logins: Collection[Login]) -> dict[Login, dict[str, Standing]]:
    """Changes nothing on the cluster. Gives the standing of each association that the logins have."""
    known = KnownPermits.objects.filter(cluster=permits.cluster).values_list("rows", flat=True).first() or {}
    granted = _accounts_by_login(Grant.objects.filter(login__cluster=permits.cluster, is_group=False))
    saved = _accounts_by_login(SavedPermit.objects.filter(login__cluster=permits.cluster))
    standings, has_accounts = {}, permits.cluster.dialect.has_accounts
    for login in logins:
        earlier, present = known.get(login.name, {}), permits.of_user(login.name)
        # Closing blocks every association. A block on only some, which the portal did not make, is the site's.
        is_closed = all(permit.blocked for permit in present)
        ours = {permit.account for permit in present} if is_closed else granted[login.pk]
        standings[login] = {permit.account: _standing(permit, earlier, saved[login.pk]) for permit in present}
        for permit in present:
            if standings[login][permit.account] == Standing.BLOCKED and permit.account in ours - saved[login.pk]:
                rows = _unblocked(permits, permit, earlier.get(permit.account, {}))
                login.saved_permits.create(account=permit.account, rows=rows, was_default=permit.is_default)
        # On PBS, closing also removes the entries that the site itself made in the lists of its queues.
        has_lost_all = is_closed and Standing.BLOCKED in standings[login].values() and not has_accounts
        for account in earlier.keys() - standings[login].keys() - saved[login.pk]:
            is_granted = account in granted[login.pk]
            if is_granted or has_lost_all:
                rows = earlier[account]
                login.saved_permits.create(account=account, rows=rows, is_removed=True, needs_grant=is_granted)
    return standings


def _standing(permit: Permit, earlier: dict[str, Rows], saved: set[str]) -> Standing:
    if not permit.blocked:
        return Standing.OPEN
    is_the_sites = permit.rows == earlier.get(permit.account) and permit.account not in saved
    return Standing.KEPT_BLOCKED if is_the_sites else Standing.BLOCKED


def _unblocked(permits: Permits, permit: Permit, earlier: Rows) -> Rows:
    """Where the backup does not know the submit limits, as one from version 0.1 does not, there are none."""
    return permits.scheduler.without_block(permit.rows, {name: earlier.get(name, {}) for name in permit.rows})


def _accounts_by_login(rows: QuerySet[Grant] | QuerySet[SavedPermit]) -> dict[UUID, set[str]]:
    accounts = defaultdict(set)
    for login_id, account in rows.values_list("login", "account"):
        accounts[login_id].add(account)
    return accounts
