"""The order of the steps. Each is safe to repeat, so a run that fails halfway is simply run again."""

from dataclasses import asdict

from django.db.models import Max, QuerySet
from django.utils import timezone

from clusters.access import proof
from clusters.access.grants import Permits, plan_grants
from clusters.access.unix_accounts import create_accounts
from clusters.connections import operator_scheduler
from clusters.models import Cluster, Grant, Login, Routine
from clusters.routines import routine

AT_REST_SECONDS = 300


@routine(Routine.ACCESS)
def reconcile_access(cluster: Cluster) -> float:
    scheduler = operator_scheduler(cluster)
    installation = scheduler.installation()
    Cluster.objects.filter(pk=cluster.pk).update(**asdict(installation))

    manages_accounts = cluster.default_account or cluster.project_partitions.exists() or _grants(cluster).exists()
    if manages_accounts and not cluster.is_shared:
        permits = Permits(cluster, scheduler)
        permits.block(plan_grants(cluster))
        # An association made before its Unix account is listed, but Slurm refuses its jobs.
        create_accounts(cluster, permits.users)
        grants = plan_grants(cluster)
        permits.add(grants)
        permits.remove(grants)
    else:
        create_accounts(cluster, scheduler_users=())
    proof.prove_logins(cluster)
    proof.prove_grants(cluster)
    proof.activate_memberships()
    return _pause(cluster)


def _grants(cluster: Cluster) -> QuerySet[Grant]:
    return Grant.objects.filter(login__cluster=cluster)


def _pause(cluster: Cluster) -> float:
    """What has just stalled is tried again at once, and ever less often the longer it stays so."""
    unsettled = (
        cluster.logins.filter(state__in=[Login.State.WANTED, Login.State.EXISTS]),
        _grants(cluster).exclude(state=Grant.State.PROVEN),
    )
    changes = [latest for rows in unsettled if (latest := rows.aggregate(at=Max("changed_at"))["at"])]
    if not changes:
        return AT_REST_SECONDS
    return min(1 + (timezone.now() - max(changes)).total_seconds() / 2, AT_REST_SECONDS)
