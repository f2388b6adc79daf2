"""A new cluster is hidden from everyone but staff, and takes no new logins, until it is found to work."""

from django.db import transaction
from django.utils import timezone

from accounts.models import AuditEvent
from clusters.access.logins import want_logins
from clusters.models import Cluster, Routine
from clusters.routines import routine
from clusters.setup import diagnosis
from clusters.setup.settings import approved_without_login

AT_REST_SECONDS = 3600
LEAST_PAUSE_SECONDS, MOST_PAUSE_SECONDS = 5, 300


@routine(Routine.OPEN)
def open_if_it_works(cluster: Cluster) -> float:
    """The first good poll asks for a run, and so do **Check** and each change of the settings."""
    if not (cluster.hidden_since and cluster.snapshot_id):
        return AT_REST_SECONDS
    if diagnosis.is_prepared(cluster):
        open_cluster(cluster)
        return AT_REST_SECONDS
    # Ever less often, since each refused sudo may be reported to the cluster's root.
    waited = (timezone.now() - cluster.hidden_since).total_seconds()
    return min(LEAST_PAUSE_SECONDS + waited / 20, MOST_PAUSE_SECONDS)


@transaction.atomic
def open_cluster(cluster: Cluster) -> None:
    """Whoever was approved while it was hidden now gets the login that they would have got then."""
    stored = Cluster.objects.select_for_update().filter(pk=cluster.pk, is_retired=False).first()
    if not (stored and stored.hidden_since):
        return
    Cluster.objects.filter(pk=cluster.pk).update(hidden_since=None)
    cluster.hidden_since = None
    AuditEvent.record(None, AuditEvent.Action.CLUSTER_OPENED, cluster)
    if stored.is_shared:
        return  # A login there opens everyone's files, so staff decide who gets one.
    for user, name in approved_without_login(stored, since=stored.hidden_since).items():
        want_logins(user, only=stored, name=name)
