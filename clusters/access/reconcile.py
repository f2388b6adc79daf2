"""The order of the steps. Each is safe to repeat, so a run that fails halfway is simply run again."""

from dataclasses import asdict

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from clusters.access import proof
from clusters.access.grants import note_group_changes, plan_grants
from clusters.access.key_files import write_keys
from clusters.access.permits import Permits
from clusters.access.turns import Turn, turns
from clusters.access.unix_accounts import provision
from clusters.connections import operator_scheduler
from clusters.models import Cluster, Grant, Login, Routine
from clusters.routines import routine
from clusters.schedulers.protocol import Scheduler
from clusters.shell import CommandFailed

AT_REST_SECONDS = 300


@routine(Routine.ACCESS)
def reconcile_access(cluster: Cluster) -> float:
    scheduler = operator_scheduler(cluster)
    try:
        installation = scheduler.installation()
    except CommandFailed:
        provision(cluster, Turn(), scheduler_users=None)  # A suspension must not wait for the controller.
        raise
    Cluster.objects.filter(pk=cluster.pk).update(**asdict(installation))

    permits = None if cluster.is_shared else _block(cluster, scheduler)
    for turn in turns(cluster):
        _apply(cluster, permits, turn)
        proof.prove_logins(cluster, turn)
        proof.prove_grants(cluster, turn)
        proof.prove_departures(cluster, turn)
        proof.activate_memberships(turn)
        if not cluster.is_shared:
            write_keys(cluster, turn)
    return _pause(cluster)


def _block(cluster: Cluster, scheduler: Scheduler) -> Permits | None:
    """For everyone at once, since it takes one command for each account."""
    grants = plan_grants(cluster)
    try:
        permits = Permits(cluster, scheduler) if manages_permits(cluster) else None
    except CommandFailed:
        provision(cluster, Turn(), scheduler_users=None)  # Nor for the accounting.
        raise
    if permits:
        permits.block(grants)
    return permits


def _apply(cluster: Cluster, permits: Permits | None, turn: Turn) -> None:
    # An association made before its Unix account is listed, but Slurm refuses its jobs.
    provision(cluster, turn, permits.users if permits else ())
    note_group_changes(cluster)
    if permits and not turn.is_cut_short:
        grants = turn.among(plan_grants(cluster))
        permits.add(grants)
        permits.remove(grants, turn)


def manages_permits(cluster: Cluster) -> bool:
    """Not at a site without slurmdbd, where groups alone decide."""
    has_projects = cluster.project_partitions.exclude(account="").exists()
    return bool(cluster.default_account or has_projects or _grants(cluster).filter(is_group=False).exists())


def _grants(cluster: Cluster) -> QuerySet[Grant]:
    return Grant.objects.filter(login__cluster=cluster)


def _pause(cluster: Cluster) -> float:
    """What has just stalled is tried again at once, and ever less often the longer it stays so."""
    unsettled = (
        cluster.logins.filter(Q(state__in=[Login.State.WANTED, Login.State.EXISTS]) | ~Q(problem="")),
        _grants(cluster).exclude(state=Grant.State.PROVEN),
    )
    changes = [latest for rows in unsettled if (latest := rows.aggregate(at=Max("changed_at"))["at"])]
    if not changes:
        return AT_REST_SECONDS
    return min(1 + (timezone.now() - max(changes)).total_seconds() / 2, AT_REST_SECONDS)
