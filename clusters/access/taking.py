"""Takes scheduler access away, having saved it as it was.

A closed account has all its permits blocked, whoever made them. A permit is removed only when a decision has ended
its grant, or when a block would not stop its jobs.
"""

from django.db import transaction

from accounts.models import AuditEvent
from clusters.access.associations import Permits
from clusters.access.default_accounts import next_default
from clusters.access.progress import advance, forget, note_problem
from clusters.access.turns import Turn
from clusters.models import Cluster, Grant, Login, SavedPermit
from clusters.schedulers.values import Permit

Action = AuditEvent.Action


def block(permits: Permits, grants: list[Grant], closed: list[Login]) -> list[SavedPermit]:
    """Removal is refused while jobs remain, so it too begins with a block. Gives those that are to be removed."""
    leaving = [grant for grant in grants if grant.is_leaving]
    taken = _save(permits, grants, closed)
    still_open = [saved for saved in taken if _takes_jobs(permits.of(saved))]
    permits.change_by_account(still_open, permits.scheduler.block)
    for saved in still_open:
        if not _takes_jobs(permits.of(saved)):
            note_problem(saved, "")
            if not saved.needs_grant:
                AuditEvent.record(None, Action.GRANT_BLOCKED, saved)
    for grant in leaving:
        if (permit := permits.of(grant)) and permit.blocked and grant.state != Grant.State.BLOCKED:
            advance(grant, Grant.State.BLOCKED, Action.GRANT_BLOCKED)
    ended = {(grant.login_id, grant.account) for grant in leaving}
    return [saved for saved in taken if (saved.login_id, saved.account) in ended or _outlives_block(permits.of(saved))]


def remove(permits: Permits, doomed: list[SavedPermit], grants: list[Grant], turn: Turn) -> None:
    def remove_one(batch: list[SavedPermit]) -> None:
        [saved] = batch
        _move_default_away(permits, saved, doomed)
        permits.scheduler.remove_permit(saved.account, saved.login.name)

    # Some may have been given back since the run began.
    still_saved = SavedPermit.objects.in_bulk([saved.pk for saved in doomed])
    present = [saved for saved in turn.among(doomed) if saved.pk in still_saved and permits.of(saved)]
    # The default goes last, since Slurm may refuse to remove it while the user has others.
    present.sort(key=lambda saved: _is_default(permits.of(saved)))
    permits.change(turn.slices(present, 1), remove_one)
    for saved in present:
        if not permits.of(saved):
            note_problem(saved, "")
    problems = {(saved.login_id, saved.account): saved.problem for saved in present}
    for grant in grants:
        if grant.is_leaving and not permits.of(grant):
            grant.login.saved_permits.filter(account=grant.account).update(needs_grant=True)
            if still_open := _open_to_all(permits.cluster, grant):
                note_problem(grant, still_open)
            else:
                forget(grant)
        elif grant.is_leaving and (problem := problems.get((grant.login_id, grant.account))):
            note_problem(grant, problem)


def open_accounts(permits: Permits, login: Login) -> list[str]:
    """Those under which the scheduler would still take this login's jobs."""
    return [permit.account for permit in permits.of_user(login.name) if not permit.blocked or permit.outlives_block]


@transaction.atomic
def _save(permits: Permits, grants: list[Grant], closed: list[Login]) -> list[SavedPermit]:
    """Before any command, so that a crash cannot leave a change that the portal does not know is its own."""
    granted = {(grant.login_id, grant.account) for grant in grants}
    leaving = {(grant.login, grant.account) for grant in grants if grant.is_leaving}
    held = {(login, permit.account) for login in closed for permit in permits.of_user(login.name)}
    stored = {}
    for saved in SavedPermit.objects.filter(login__cluster=permits.cluster).select_related("login"):
        if saved.needs_grant and (saved.login_id, saved.account) not in granted and permits.of(saved):
            saved.delete()  # The site has made it again by hand, as it now wants it.
        else:
            stored[saved.login, saved.account] = saved

    taken = []
    for login, account in leaving | held:
        saved = stored.get((login, account)) or SavedPermit(login=login, account=account, rows={})
        if (permit := permits.of(saved)) or saved.pk:
            _bring_up_to_date(permits, saved, permit, is_leaving=(login, account) in leaving)
            taken.append(saved)
    return sorted(taken, key=str)


def _bring_up_to_date(permits: Permits, saved: SavedPermit, permit: Permit | None, *, is_leaving: bool) -> None:
    before = (saved.rows, saved.is_removed, saved.needs_grant)
    if permit:
        already_gone = saved.rows if saved.is_removed else {}
        saved.rows = already_gone | permits.scheduler.without_block(permit.rows, saved.rows)
        saved.is_removed = saved.is_removed or is_leaving or permit.outlives_block
        saved.was_default = saved.was_default if saved.pk else permit.is_default
    saved.needs_grant = saved.needs_grant or is_leaving
    if not saved.pk or before != (saved.rows, saved.is_removed, saved.needs_grant):
        saved.save()


def _move_default_away(permits: Permits, saved: SavedPermit, doomed: list[SavedPermit]) -> None:
    going = {other.account for other in doomed if other.login_id == saved.login_id}
    others = [other for other in permits.of_user(saved.login.name) if other.account not in going]
    if not (_is_default(permits.of(saved)) and others):
        return
    saved.was_default, saved.default_moved_to = True, next_default(permits.cluster, others)
    saved.save(update_fields=["was_default", "default_moved_to"])
    permits.scheduler.set_default_account(saved.default_moved_to, saved.login.name)


def _is_default(permit: Permit | None) -> bool:
    return permit is not None and permit.is_default


def _open_to_all(cluster: Cluster, grant: Grant) -> str:
    """Says so if a project's PBS queue takes the person's jobs without their entry."""
    if cluster.dialect.has_accounts or not cluster.project_partitions.filter(account=grant.account).exists():
        return ""
    queue, login = cluster.partitions.filter(name=grant.account, allowed_users__isnull=True).first(), grant.login
    if not (queue and queue.admits_user(login.name) and queue.admits_groups(login.groups)):
        return ""
    return f"The queue {queue} still admits {login.name}: its acl_user_enable is off, or its acl_users has a lone +."


def _takes_jobs(permit: Permit | None) -> bool:
    return permit is not None and not permit.blocked


def _outlives_block(permit: Permit | None) -> bool:
    return permit is not None and permit.outlives_block
