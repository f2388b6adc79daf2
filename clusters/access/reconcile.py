"""The order of the steps. Each is safe to repeat, so a run that fails halfway is simply run again."""

from dataclasses import asdict

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from clusters.access import proof
from clusters.access.grants import note_group_changes, plan_grants
from clusters.access.key_files import write_keys
from clusters.access.permits import Permits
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
        provision(cluster, scheduler_users=None)  # A suspension must not wait for the controller.
        raise
    Cluster.objects.filter(pk=cluster.pk).update(**asdict(installation))

    if cluster.is_shared:
        provision(cluster, scheduler_users=())
    else:
        _apply(cluster, scheduler)
    proof.prove_logins(cluster)
    proof.prove_grants(cluster)
    proof.prove_departures(cluster)
    proof.activate_memberships()
    if not cluster.is_shared:
        write_keys(cluster)
    return _pause(cluster)


def _apply(cluster: Cluster, scheduler: Scheduler) -> None:
    grants = plan_grants(cluster)
    try:
        permits = Permits(cluster, scheduler) if manages_permits(cluster) else None
    except CommandFailed:
        provision(cluster, scheduler_users=None)  # Nor for the accounting.
        raise
    if permits:
        permits.block(grants)
    # An association made before its Unix account is listed, but Slurm refuses its jobs.
    provision(cluster, permits.users if permits else ())
    note_group_changes(cluster)
    if permits:
        grants = plan_grants(cluster)
        permits.add(grants)
        permits.remove(grants)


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
