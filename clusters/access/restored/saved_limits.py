"""A block or a removal made after the backup saved the association's limits in the database that was lost.

So the portal keeps what it last read of everyone's associations, and after a restore it saves the limits from that.
"""

from collections import defaultdict
from collections.abc import Collection
from enum import StrEnum
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from clusters.access.associations import Associations
from clusters.access.grants import adopted_grants
from clusters.models import Grant, KnownAssociations, Login, SavedAssociation
from clusters.schedulers.values import AssociationSet, Rows


class Standing(StrEnum):
    OPEN = "open"
    BLOCKED = "blocked"
    KEPT_BLOCKED = "kept_blocked"
    """By the site, before the backup. The portal would not lift that."""


def remember(associations: Associations) -> None:
    rows: dict[str, dict[str, Rows]] = {name: {} for name in associations.cluster.logins.values_list("name", flat=True)}
    for association in associations.scheduler.limited_users():
        if association.user in rows:
            rows[association.user][association.account] = association.rows
    for name, own in rows.items():
        own |= {association.account: association.rows for association in associations.of_user(name)}
    known, _is_new = KnownAssociations.objects.get_or_create(cluster=associations.cluster)
    if known.rows != rows:
        known.rows = rows
        known.save()


@transaction.atomic
def save_lost(associations: Associations, logins: Collection[Login]) -> dict[Login, dict[str, Standing]]:
    """Changes nothing on the cluster. Gives the standing of each association that the logins have."""
    known = KnownAssociations.objects.filter(cluster=associations.cluster).values_list("rows", flat=True).first() or {}
    granted = _accounts_by_login(Grant.objects.filter(login__cluster=associations.cluster, is_group=False))
    for key in adopted_grants(associations.cluster):
        if not key.is_group:
            granted[key.login_id].add(key.account)
    saved = _accounts_by_login(SavedAssociation.objects.filter(login__cluster=associations.cluster))
    standings, has_accounts = {}, associations.cluster.dialect.has_accounts
    for login in logins:
        earlier, present = known.get(login.name, {}), associations.of_user(login.name)
        # Closing blocks every association. A block on only some, which the portal did not make, is the site's.
        is_closed = all(association.blocked for association in present)
        ours = {association.account for association in present} if is_closed else granted[login.pk]
        standings[login] = {
            association.account: _standing(association, earlier, saved[login.pk]) for association in present
        }
        for association in present:
            if (
                standings[login][association.account] == Standing.BLOCKED
                and association.account in ours - saved[login.pk]
            ):
                rows = _unblocked(associations, association, earlier.get(association.account, {}))
                login.saved_associations.create(
                    account=association.account, rows=rows, was_default=association.is_default
                )
        # On PBS, closing also removes the entries that the site itself made in the lists of its queues.
        has_lost_all = is_closed and Standing.BLOCKED in standings[login].values() and not has_accounts
        for account in earlier.keys() - standings[login].keys() - saved[login.pk]:
            is_granted = account in granted[login.pk]
            if is_granted or has_lost_all:
                rows = earlier[account]
                login.saved_associations.create(account=account, rows=rows, is_removed=True, needs_grant=is_granted)
    return standings


def _standing(association: AssociationSet, earlier: dict[str, Rows], saved: set[str]) -> Standing:
    if not association.blocked:
        return Standing.OPEN
    is_the_sites = association.rows == earlier.get(association.account) and association.account not in saved
    return Standing.KEPT_BLOCKED if is_the_sites else Standing.BLOCKED


def _unblocked(associations: Associations, association: AssociationSet, earlier: Rows) -> Rows:
    """Where the backup does not know the submit limits, as one from version 0.1 does not, there are none."""
    return associations.scheduler.without_block(
        association.rows, {name: earlier.get(name, {}) for name in association.rows}
    )


def _accounts_by_login(rows: QuerySet[Grant] | QuerySet[SavedAssociation]) -> dict[UUID, set[str]]:
    accounts = defaultdict(set)
    for login_id, account in rows.values_list("login", "account"):
        accounts[login_id].add(account)
    return accounts
