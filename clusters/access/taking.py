"""Takes scheduler access away, having saved it as it was.

A closed account has all its associations blocked, whoever made them. One is removed only when a decision has ended
its grant, or when a block would not stop its jobs.
"""

from django.db import transaction

from accounts.models import AuditEvent
from clusters.access.associations import Associations
from clusters.access.default_accounts import next_default
from clusters.access.progress import advance, forget, note_problem
from clusters.access.turns import Turn
from clusters.models import Cluster, Grant, Login, Routine, SavedAssociation
from clusters.routines import request_run
from clusters.schedulers.values import AssociationSet

Action = AuditEvent.Action


def block(associations: Associations, grants: list[Grant], closed: list[Login]) -> list[SavedAssociation]:
    """Removal is refused while jobs remain, so it too begins with a block. Gives those that are to be removed."""
    leaving = [grant for grant in grants if grant.is_leaving]
    taken = _save(associations, grants, closed)
    still_open = [saved for saved in taken if _takes_jobs(associations.of(saved))]
    associations.change_by_account(still_open, associations.scheduler.block)
    for saved in still_open:
        if not _takes_jobs(associations.of(saved)):
            note_problem(saved, "")
            if not saved.needs_grant:
                AuditEvent.record(None, Action.GRANT_BLOCKED, saved)
    for grant in leaving:
        if (association := associations.of(grant)) and association.blocked and grant.state != Grant.State.BLOCKED:
            advance(grant, Grant.State.BLOCKED, Action.GRANT_BLOCKED)
    ended = {(grant.login_id, grant.account) for grant in leaving}
    return [
        saved for saved in taken if (saved.login_id, saved.account) in ended or _outlives_block(associations.of(saved))
    ]


def remove(associations: Associations, doomed: list[SavedAssociation], grants: list[Grant], turn: Turn) -> None:
    def remove_one(batch: list[SavedAssociation]) -> None:
        [saved] = batch
        _move_default_away(associations, saved, doomed)
        associations.scheduler.remove_association(saved.account, saved.login.name)

    # Some may have been given back since the run began.
    still_saved = SavedAssociation.objects.in_bulk([saved.pk for saved in doomed])
    present = [saved for saved in turn.among(doomed) if saved.pk in still_saved and associations.of(saved)]
    # The default goes last, since Slurm may refuse to remove it while the user has others.
    present.sort(key=lambda saved: _is_default(associations.of(saved)))
    associations.change(turn.slices(present, 1), remove_one)
    for saved in present:
        if not associations.of(saved):
            note_problem(saved, "")
    problems = {(saved.login_id, saved.account): saved.problem for saved in present}
    for grant in grants:
        if grant.is_leaving and not associations.of(grant):
            grant.login.saved_associations.filter(account=grant.account).update(needs_grant=True)
            if still_open := _open_to_all(associations.cluster, grant):
                note_problem(grant, still_open)
            else:
                forget(grant)
                request_run(associations.cluster, Routine.CATALOG)  # Pages offer the accounts that it lists.
        elif grant.is_leaving and (problem := problems.get((grant.login_id, grant.account))):
            note_problem(grant, problem)


def open_accounts(associations: Associations, login: Login) -> list[str]:
    """Those under which the scheduler would still take this login's jobs."""
    return [
        association.account
        for association in associations.of_user(login.name)
        if not association.blocked or association.outlives_block
    ]


@transaction.atomic
def _save(associations: Associations, grants: list[Grant], closed: list[Login]) -> list[SavedAssociation]:
    """Before any command, so that a crash cannot leave a change that the portal does not know is its own."""
    granted = {(grant.login_id, grant.account) for grant in grants}
    leaving = {(grant.login, grant.account) for grant in grants if grant.is_leaving}
    held = {(login, association.account) for login in closed for association in associations.of_user(login.name)}
    stored = {}
    for saved in SavedAssociation.objects.filter(login__cluster=associations.cluster).select_related("login"):
        if saved.needs_grant and (saved.login_id, saved.account) not in granted and associations.of(saved):
            saved.delete()  # The site has made it again by hand, as it now wants it.
        else:
            stored[saved.login, saved.account] = saved

    taken = []
    for login, account in leaving | held:
        saved = stored.get((login, account)) or SavedAssociation(login=login, account=account, rows={})
        if (association := associations.of(saved)) or saved.pk:
            _bring_up_to_date(associations, saved, association, is_leaving=(login, account) in leaving)
            taken.append(saved)
    return sorted(taken, key=str)


def _bring_up_to_date(
    associations: Associations, saved: SavedAssociation, association: AssociationSet | None, *, is_leaving: bool
) -> None:
    before = (saved.rows, saved.is_removed, saved.needs_grant)
    if association:
        already_gone = saved.rows if saved.is_removed else {}
        saved.rows = already_gone | associations.scheduler.without_block(association.rows, saved.rows)
        saved.is_removed = saved.is_removed or is_leaving or association.outlives_block
        saved.was_default = saved.was_default if saved.pk else association.is_default
    saved.needs_grant = saved.needs_grant or is_leaving
    if not saved.pk or before != (saved.rows, saved.is_removed, saved.needs_grant):
        saved.save()


def _move_default_away(associations: Associations, saved: SavedAssociation, doomed: list[SavedAssociation]) -> None:
    going = {other.account for other in doomed if other.login_id == saved.login_id}
    others = [other for other in associations.of_user(saved.login.name) if other.account not in going]
    if not (_is_default(associations.of(saved)) and others):
        return
    saved.was_default, saved.default_moved_to = True, next_default(associations.cluster, others)
    saved.save(update_fields=["was_default", "default_moved_to"])
    associations.scheduler.set_default_account(saved.default_moved_to, saved.login.name)


def _is_default(association: AssociationSet | None) -> bool:
    return association is not None and association.is_default


def _open_to_all(cluster: Cluster, grant: Grant) -> str:
    """Says so if a project's PBS queue takes the person's jobs without their entry."""
    if cluster.dialect.has_accounts or not cluster.project_partitions.filter(account=grant.account).exists():
        return ""
    queue, login = cluster.partitions.filter(name=grant.account, allowed_users__isnull=True).first(), grant.login
    if not (queue and queue.admits_user(login.name) and queue.admits_groups(login.groups)):
        return ""
    return f"The queue {queue} still admits {login.name}: its acl_user_enable is off, or its acl_users has a lone +."


def _takes_jobs(association: AssociationSet | None) -> bool:
    return association is not None and not association.blocked


def _outlives_block(association: AssociationSet | None) -> bool:
    return association is not None and association.outlives_block
