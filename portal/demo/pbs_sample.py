"""A PBS cluster to compose and download scripts for. It is a description: no server stands behind it."""

from dataclasses import asdict

from django.db import transaction

from clusters.models import Catalog, Cluster
from clusters.schedulers.values import Limit, NodeState, Scope
from jobs.composer.sizes import refresh_proposals
from jobs.models import ComposerSettings

SLUG = "pbs-sample"
HOUR = 3600

# For each destination: the shortest and longest job, what one user may run, and what all may.
QUEUES: dict[str, tuple[int, int, dict[str, int], dict[str, int]]] = {
    "short": (0, 3 * HOUR, {}, {}),
    "middle": (3 * HOUR + 1, 72 * HOUR, {"gpus": 4, "cpus": 20}, {}),
    "long": (72 * HOUR + 1, 240 * HOUR, {"gpus": 1, "cpus": 5}, {"gpus": 4}),
}
VNODES = {"gpu1[0]": ["short"], "gpu1[1]": list(QUEUES)}


@transaction.atomic
def describe_pbs_sample() -> None:
    described = {"name": "Sample PBS", "scheduler": "pbs", "version": "23.06.06", "is_connected": False}
    cluster, is_new = Cluster.objects.get_or_create(slug=SLUG, defaults=described)
    if not is_new:
        return
    Catalog.objects.create(cluster=cluster, resources={"ngpus": True})
    ComposerSettings.objects.create(cluster=cluster, chunks_span_vnodes=False)
    cluster.partitions.create(name="gpuq", is_default=True, destinations=list(QUEUES))
    for name, (least, most, for_one, for_all) in QUEUES.items():
        scopes = {
            Scope.LEAST: {"time_seconds": least},
            Scope.JOB: {"time_seconds": most},
            Scope.USER: for_one,
            Scope.ALL: for_all,
        }
        limits = [asdict(Limit(scope, *limit)) for scope, amounts in scopes.items() for limit in amounts.items()]
        cluster.partitions.create(name=name, is_routed_only=True, max_seconds=most, default_seconds=most, limits=limits)
    size = {"cpus": 20, "cpus_used": 0, "memory_mib": 188 * 1024, "memory_used_mib": 0, "gpus": {"": 4}}
    for name, queues in VNODES.items():
        cluster.nodes.create(name=name, host="gpu1", state=NodeState.IDLE, partitions=queues, **size)
    refresh_proposals(cluster)
