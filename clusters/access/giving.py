"""Gives scheduler access: first what the portal once took away, exactly as it was, and then what is new."""

import json
from collections import defaultdict

from django.db.models import Q

from accounts.models import AuditEvent
from clusters.access import newcomers
from clusters.access.associations import Associations
from clusters.access.grants import GrantKey, adopted_grants, wanted_grants
from clusters.access.progress import advance, note_problem
from clusters.access.turns import Turn
from clusters.models import Grant, SavedAssociation
from clusters.schedulers.values import AssociationSet, Rows

State = Grant.State
Action = AuditEvent.Action
ANY_PARTITION = ""


def give(associations: Associations, grants: list[Grant], turn: Turn) -> None:
    wanted = [grant for grant in grants if not (grant.is_leaving or grant.state == State.CLOSED)]
    wanted = newcomers.without_needless_default(associations, wanted)
    adopted = adopted_grants(associations.cluster) if wanted else set()
    failed = _give_back(associations, grants, turn)
    if newcomers.plan_usual(associations, [grant for grant in wanted if GrantKey.of(grant) not in adopted]):
        failed = _give_back(associations, grants, turn)
    not_back = {(saved.login_id, saved.account): saved for saved in failed}
    staying = []
    for grant in wanted:
        if saved := not_back.get((grant.login_id, grant.account)):
            note_problem(grant, saved.problem)  # A new one in its place would have none of its limits.
        elif GrantKey.of(grant) in adopted:
            Grant.objects.filter(pk=grant.pk).delete()  # It is again as the site made it.
        else:
            staying.append(grant)
    _add_partitions(associations, staying)
    _add(associations, staying)


def _add_partitions(associations: Associations, grants: list[Grant]) -> None:
    """A member may have the project's account for other partitions only. They get it for the project's, and no more."""
    partial = [
        grant for grant in grants if (association := associations.of(grant)) and ANY_PARTITION not in association.rows
    ]
    if not (partial and associations.cluster.dialect.has_accounts):
        return
    wanted = wanted_grants(associations.cluster)

    def lacking(grant: Grant) -> Rows:
        names = {partition for _account, partition in wanted.get(GrantKey.of(grant), []) if partition}
        return {name: {} for name in sorted(names - _present(associations, grant).keys())}

    def add(batch: list[Grant]) -> None:
        [grant] = batch
        associations.scheduler.restore(grant.account, [grant.login.name], lacking(grant), {})

    short = [grant for grant in partial if lacking(grant)]
    for grant in short:
        if grant.is_listed:
            advance(grant, State.WANTED)
    associations.change(([grant] for grant in short), add)


def _add(associations: Associations, grants: list[Grant]) -> None:
    missing = [grant for grant in grants if not _reaches_here(associations.of(grant))]
    for grant in missing:
        if grant.is_listed:
            advance(grant, State.WANTED)  # Someone removed it by hand.
    associations.change_by_account(missing, associations.scheduler.add_associations)
    for grant in grants:
        if grant.state == State.WANTED and _reaches_here(associations.of(grant)):
            advance(grant, State.LISTED, Action.GRANT_ADDED)


def _reaches_here(association: AssociationSet | None) -> bool:
    return association is not None and not association.is_elsewhere


def _give_back(associations: Associations, grants: list[Grant], turn: Turn) -> list[SavedAssociation]:
    """Gives those that could not be restored."""

    def restore(batch: list[SavedAssociation]) -> None:
        first, names = batch[0], [saved.login.name for saved in batch]
        associations.scheduler.restore(
            first.account, names, _wanted(associations, first), _present(associations, first)
        )

    due = _due(associations, grants, turn)
    alike = defaultdict(list)
    for saved in due:
        if (wanted := _wanted(associations, saved)) != (present := _present(associations, saved)):
            alike[json.dumps([saved.account, wanted, present], sort_keys=True)].append(saved)
    associations.change(alike.values(), restore)

    back = [saved for saved in due if _wanted(associations, saved) == _present(associations, saved)]
    associations.change(
        ([saved] for saved in back if _lacks_default(associations, saved)),
        lambda batch: associations.scheduler.set_default_account(batch[0].account, batch[0].login.name),
    )
    done = {saved for saved in back if not _lacks_default(associations, saved)}
    for saved in done:
        if associations.of(saved) and not saved.needs_grant:
            AuditEvent.record(None, Action.GRANT_ADDED, saved, "As it was before the account was closed.")
    SavedAssociation.objects.filter(pk__in=[saved.pk for saved in done]).delete()
    return [saved for saved in due if saved not in done]


def _due(associations: Associations, grants: list[Grant], turn: Turn) -> list[SavedAssociation]:
    granted = {(grant.login_id, grant.account): not grant.is_leaving for grant in grants}
    is_open = Q(login__user__is_active=True) | Q(login__is_undone=True)
    of_open = SavedAssociation.objects.filter(is_open, login__cluster=associations.cluster)
    rows = turn.among(of_open.select_related("login").order_by("-was_default", "pk"))
    # One that was reopened after the scheduler was read is for the next run.
    known = [saved for saved in rows if saved.needs_grant or saved.login.name in associations.closed]
    return [saved for saved in known if granted.get((saved.login_id, saved.account), not saved.needs_grant)]


def _present(associations: Associations, row: Grant | SavedAssociation) -> Rows:
    association = associations.of(row)
    return association.rows if association else {}


def _wanted(associations: Associations, saved: SavedAssociation) -> Rows:
    """What the site has changed or removed meanwhile stays so."""
    removed = saved.rows if saved.is_removed else {}
    return removed | associations.scheduler.without_block(_present(associations, saved), saved.rows)


def _lacks_default(associations: Associations, saved: SavedAssociation) -> bool:
    """Not if someone has chosen another default since the portal moved it."""
    association = associations.of(saved)
    if not (saved.was_default and saved.is_removed and association and not association.is_default):
        return False
    defaults = [other.account for other in associations.of_user(saved.login.name) if other.is_default]
    return not saved.default_moved_to or defaults in ([], [saved.default_moved_to])
