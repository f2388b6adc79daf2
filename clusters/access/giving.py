"""Gives scheduler access: first what the portal once took away, exactly as it was, and then what is new."""

import json
from collections import defaultdict

from django.db.models import Q

from accounts.models import AuditEvent
from clusters.access.permits import Permits
from clusters.access.progress import advance, note_problem
from clusters.access.turns import Turn
from clusters.models import Grant, SavedPermit
from clusters.schedulers.values import Rows

State = Grant.State
Action = AuditEvent.Action


def give(permits: Permits, grants: list[Grant], turn: Turn) -> None:
    not_back = {(saved.login_id, saved.account): saved for saved in _give_back(permits, grants, turn)}
    staying = []
    for grant in grants:
        if saved := not_back.get((grant.login_id, grant.account)):
            note_problem(grant, saved.problem)  # A new one in its place would have none of its limits.
        elif not grant.is_leaving and grant.state != State.CLOSED:
            staying.append(grant)
    _add(permits, staying)


def _add(permits: Permits, grants: list[Grant]) -> None:
    missing = [grant for grant in grants if not permits.of(grant)]
    for grant in missing:
        if grant.is_listed:
            advance(grant, State.WANTED)  # Someone removed it by hand.
    permits.change_by_account(missing, permits.scheduler.add_permits)
    for grant in grants:
        if grant.state == State.WANTED and permits.of(grant):
            advance(grant, State.LISTED, Action.GRANT_ADDED)


def _give_back(permits: Permits, grants: list[Grant], turn: Turn) -> list[SavedPermit]:
    """Gives those that could not be restored."""

    def restore(batch: list[SavedPermit]) -> None:
        first, names = batch[0], [saved.login.name for saved in batch]
        permits.scheduler.restore(first.account, names, _wanted(permits, first), _present(permits, first))

    due = _due(permits, grants, turn)
    alike = defaultdict(list)
    for saved in due:
        if (wanted := _wanted(permits, saved)) != (present := _present(permits, saved)):
            alike[json.dumps([saved.account, wanted, present], sort_keys=True)].append(saved)
    permits.change(alike.values(), restore)

    back = [saved for saved in due if _wanted(permits, saved) == _present(permits, saved)]
    permits.change(
        ([saved] for saved in back if _lacks_default(permits, saved)),
        lambda batch: permits.scheduler.set_default_account(batch[0].account, batch[0].login.name),
    )
    done = {saved for saved in back if not _lacks_default(permits, saved)}
    for saved in done:
        if permits.of(saved) and not saved.needs_grant:
            AuditEvent.record(None, Action.GRANT_ADDED, saved, "As it was before the account was closed.")
    SavedPermit.objects.filter(pk__in=[saved.pk for saved in done]).delete()
    return [saved for saved in due if saved not in done]


def _due(permits: Permits, grants: list[Grant], turn: Turn) -> list[SavedPermit]:
    granted = {(grant.login_id, grant.account): not grant.is_leaving for grant in grants}
    is_open = Q(login__user__is_active=True) | Q(login__is_undone=True)
    of_open = SavedPermit.objects.filter(is_open, login__cluster=permits.cluster)
    rows = turn.among(of_open.select_related("login").order_by("-was_default", "pk"))
    # One that was reopened after the scheduler was read is for the next run.
    known = [saved for saved in rows if saved.needs_grant or saved.login.name in permits.closed]
    return [saved for saved in known if granted.get((saved.login_id, saved.account), not saved.needs_grant)]


def _present(permits: Permits, saved: SavedPermit) -> Rows:
    permit = permits.of(saved)
    return permit.rows if permit else {}


def _wanted(permits: Permits, saved: SavedPermit) -> Rows:
    """What the site has changed or removed meanwhile stays so."""
    removed = saved.rows if saved.is_removed else {}
    return removed | permits.scheduler.without_block(_present(permits, saved), saved.rows)


def _lacks_default(permits: Permits, saved: SavedPermit) -> bool:
    """Not if someone has chosen another default since the portal moved it."""
    permit = permits.of(saved)
    if not (saved.was_default and saved.is_removed and permit and not permit.is_default):
        return False
    defaults = [other.account for other in permits.of_user(saved.login.name) if other.is_default]
    return not saved.default_moved_to or defaults in ([], [saved.default_moved_to])
