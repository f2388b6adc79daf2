"""For Prometheus. Those of the gateway are this machine's. The rest are read from the database when asked for."""

from collections.abc import Iterator
from datetime import datetime

from django.conf import settings
from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from accounts.approvals import inbox
from accounts.models import Mail
from clusters.models import Cluster
from clusters.snapshot.capacity import Capacity
from gateway import client
from gateway.messages import Kind
from interactive.models import Terminal
from jobs.models import Submission
from portal.models import Pulse

HELP = {
    "gpus": "GPUs, by model.",
    "gpus_free": "GPUs that a job could have now.",
    "cores": "Cores.",
    "cores_free": "Cores that a job could have now.",
    "nodes": "Nodes, by state.",
    "queue_jobs": "Jobs and array members. One that names several partitions counts in each.",
    "oldest_wait_seconds": "Since the submission of the oldest job that waits and is not held.",
    "mean_wait_seconds": "From submission to start, over the running jobs that started in the last day.",
    "sync_age_seconds": "Since the last good poll began.",
    "routine_failures": "Failures in a row of each kind of recurring work.",
    "outbox_mails": "Mail that is yet to be sent.",
    "outbox_oldest_seconds": "The age of the oldest such mail.",
    "unsent_jobs": "Jobs that are yet to reach their scheduler.",
    "pending_requests": "Requests that wait for a decision.",
    "beat_age_seconds": "Since a worker last ran a task from beat.",
    "sessions": "Sessions that have not ended, by app.",
    "terminals": "Terminals that are open, whether or not a browser shows them.",
    "gateway_up": "Whether this machine's gateway answers.",
    "gateway_streams": "Streams that it carries now, by kind. Each request to a web app is one.",
    "gateway_streams_opened": "The same, since it started.",
}

Sample = tuple[str, dict[str, str], float]


def exposition() -> bytes:
    registry, gauges = CollectorRegistry(), dict[str, Gauge]()
    for name, labels, value in _samples():
        if name not in gauges:
            gauges[name] = Gauge(f"cluster_portal_{name}", HELP[name], list(labels), registry=registry)
        (gauges[name].labels(**labels) if labels else gauges[name]).set(value)
    return generate_latest(registry)


def _samples() -> Iterator[Sample]:
    unsent = Mail.objects.exclude(due_at=None).aggregate(count=Count("pk"), oldest=Min("created_at"))
    yield "outbox_mails", {}, unsent["count"]
    yield "outbox_oldest_seconds", {}, _age(unsent["oldest"]) if unsent["oldest"] else 0
    yield "unsent_jobs", {}, Submission.objects.filter(due_at__isnull=False).count()
    yield "pending_requests", {}, sum(kind.objects.pending().count() for kind in inbox.KINDS)
    yield "beat_age_seconds", {}, _age(Pulse.objects.filter(sender=Pulse.BEAT).values_list("at", flat=True).first())
    yield from _of_gateway()
    for cluster in Cluster.objects.connected().with_polls():
        for name, labels, value in _of_cluster(cluster):
            yield name, {"cluster": cluster.slug, **labels}, value


def _of_gateway() -> Iterator[Sample]:
    try:
        status = client.ask(settings.PORTAL_GATEWAY.control_socket, "/status")
    except client.GatewayDown:
        yield "gateway_up", {}, 0
        return
    yield "gateway_up", {}, 1
    for kind in Kind:
        yield "gateway_streams", {"kind": kind}, status["open"].get(kind, 0)
        yield "gateway_streams_opened", {"kind": kind}, status["all"].get(kind, 0)


def _of_cluster(cluster: Cluster) -> Iterator[Sample]:
    capacity = Capacity.of(cluster)
    yield "sync_age_seconds", {}, _age(cluster.last_poll.succeeded_at)
    yield "cores", {}, capacity.cpus
    yield "cores_free", {}, capacity.free_cpus
    for model, free, total in capacity.gpu_supply:
        yield "gpus", {"model": model}, total
        yield "gpus_free", {"model": model}, free
    for state, count in cluster.nodes.order_by().values_list("state").annotate(Count("pk")):
        yield "nodes", {"state": state}, count
    for partition in cluster.partitions.values_list("name", flat=True):
        for state, count in cluster.count_jobs([partition]).items():
            yield "queue_jobs", {"partition": partition, "state": state}, count
    oldest = cluster.queue_counts.get("waiting_since")
    yield "oldest_wait_seconds", {}, timezone.now().timestamp() - oldest if oldest else 0
    yield "mean_wait_seconds", {}, cluster.queue_counts.get("mean_wait_seconds", 0)
    yield "terminals", {}, Terminal.objects.open().filter(login__cluster=cluster).count()
    sessions = cluster.jobs.unfinished().filter(is_session=True).exclude(app_session=None)
    for app, count in sessions.order_by().values_list("app_session__app").annotate(Count("pk")):
        yield "sessions", {"app": app}, count
    for routine, failures in cluster.routines.values_list("name", "failures"):
        yield "routine_failures", {"routine": routine}, failures


def _age(moment: datetime | None) -> float:
    return (timezone.now() - moment).total_seconds() if moment else float("inf")
