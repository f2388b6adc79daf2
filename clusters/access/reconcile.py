"""The order of the steps. Each is safe to repeat, so a run that fails halfway is simply run again."""

from dataclasses import asdict

from django.db.models import Max, Q
from django.utils import timezone

from clusters.access import closures, giving, proof, restored, taking, unlinking
from clusters.access.associations import Associations
from clusters.access.grants import note_group_changes, plan_grants
from clusters.access.key_files import write_keys
from clusters.access.restored import comparison, saved_limits
from clusters.access.restored.closing import close, closed_since
from clusters.access.turns import Turn, turns
from clusters.access.unix_accounts import provision
from clusters.connections import operator_scheduler
from clusters.models import Closure, Cluster, Grant, Login, Routine, SavedAssociation
from clusters.models.access import GrantQuerySet
from clusters.routines import routine
from clusters.schedulers.protocol import Scheduler
from clusters.shell import ClusterError, CommandFailed

AT_REST_SECONDS = 300


@routine(Routine.ACCESS)
def reconcile_access(cluster: Cluster) -> float:
    if cluster.is_retired:
        return _only_close(cluster)
    if cluster.awaits_review:
        return restored.stand_in(cluster)
    # Taken first, so that a suspension which comes during the run is not reported as having failed.
    closing = closures.pending(cluster)
    try:
        _reconcile(cluster, closing)
    except ClusterError as error:
        closures.follow_up_after_failure(cluster, closing, error)
        raise
    return _pause(cluster)


def _only_close(cluster: Cluster) -> float:
    """A retired cluster may still be running, so a suspension or an expiry must still reach it."""
    if cluster.awaits_review:
        comparison.forget(cluster)
        people = closed_since(cluster)
    else:
        people = {closure.login.user_id for closure in closures.pending(cluster)}
    return _pause(cluster) if close(cluster, people) else AT_REST_SECONDS


def _reconcile(cluster: Cluster, closing: list[Closure]) -> None:
    scheduler = operator_scheduler(cluster)
    unlinking.take_keys_back(cluster)
    try:
        Cluster.objects.filter(pk=cluster.pk).update(**asdict(scheduler.installation()))
        associations, doomed = _block(cluster, scheduler)
    except CommandFailed:
        provision(cluster, Turn(), scheduler_users=None)  # A lock must not wait for the scheduler or its accounting.
        raise
    for turn in turns(cluster):
        # An association made before its Unix account is listed, but Slurm refuses its jobs.
        provision(cluster, turn, associations.users if associations else ())
        note_group_changes(cluster)
        if associations and not turn.is_cut_short:
            grants = turn.among(plan_grants(cluster))
            giving.give(associations, grants, turn)
            taking.remove(associations, doomed, grants, turn)
        if not turn.is_cut_short:
            closures.follow_up(cluster, turn.among(closing), associations)
        proof.prove_logins(cluster, turn)
        proof.prove_grants(cluster, turn)
        proof.prove_departures(cluster, turn)
        proof.activate_memberships(turn)
        if not cluster.is_shared:
            write_keys(cluster, turn)
    unlinking.delete_undone(cluster)
    if associations:
        saved_limits.remember(associations)


def _block(cluster: Cluster, scheduler: Scheduler) -> tuple[Associations | None, list[SavedAssociation]]:
    """For everyone at once, since it takes one command for each account."""
    if cluster.is_shared:
        return None, []
    grants = plan_grants(cluster)
    logins = cluster.logins.exclude(state__in=[Login.State.WANTED, Login.State.TAKEN])
    closed = list(logins.closed())
    reopened = logins.filter(saved_associations__needs_grant=False).values_list("name", flat=True)
    names = {login.name for login in closed}.union(reopened)
    if not (names or manages_associations(cluster)):
        return None, []
    associations = Associations(cluster, scheduler, names)
    return associations, taking.block(associations, grants, closed)


def manages_associations(cluster: Cluster) -> bool:
    """Not at a site without slurmdbd, where groups alone decide."""
    has_projects = cluster.project_accounts.exists() or cluster.project_partitions.exclude(account="").exists()
    return bool(cluster.default_account or has_projects or _grants(cluster).filter(is_group=False).exists())


def _grants(cluster: Cluster) -> GrantQuerySet:
    return Grant.objects.filter(login__cluster=cluster)


def _pause(cluster: Cluster) -> float:
    """What has just stalled is tried again at once, and ever less often the longer it stays so."""
    unsettled = (
        cluster.logins.filter(Q(state__in=[Login.State.WANTED, Login.State.EXISTS]) | ~Q(problem="")),
        _grants(cluster).under_way(),
        Closure.objects.filter(login__cluster=cluster),
    )
    changes = [latest for rows in unsettled if (latest := rows.aggregate(at=Max("changed_at"))["at"])]
    if not changes:
        return AT_REST_SECONDS
    return min(1 + (timezone.now() - max(changes)).total_seconds() / 2, AT_REST_SECONDS)
