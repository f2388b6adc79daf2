"""Asks a site's Prometheus how busy each run's GPUs were, shortly after its end."""

import time
from string import Template

from allocations.ledger.entering import RUNNING
from allocations.ledger.storing import Book
from allocations.models import Ledger, Run
from clusters.models import Cluster
from clusters.routines import routine
from jobs.composer.next_run.sizing import MEANINGFUL_SECONDS
from jobs.detail import monitoring
from jobs.models import JobSettings

GPU_USE = "gpu_use"
PAUSE_SECONDS = 60
BATCH = 200
# Prometheus keeps 15 days by default.
LOOK_BACK_SECONDS = 15 * 86400
# By then the last samples are in, and the ledger has the end.
SETTLED_SECONDS = 60

# dcgm-exporter adds the label hpc_job where the site maps jobs to GPUs.
OF_THE_JOB = f'avg(avg_over_time(DCGM_FI_DEV_GPU_UTIL{{hpc_job="$job",{monitoring.NODES}}}[${{seconds}}s]))'
OF_ITS_NODES = f"avg(avg_over_time(DCGM_FI_DEV_GPU_UTIL{{{monitoring.NODES}}}[${{seconds}}s]))"


@routine(GPU_USE)
def measure_gpus(cluster: Cluster) -> float:
    site, ledger = JobSettings.of(cluster), Ledger.objects.filter(cluster=cluster, has_whole_past=True).first()
    if not (site.prometheus_url and ledger) or ledger.recounted_up_to is not None:
        return PAUSE_SECONDS
    since = ledger.gpus_measured_until or int(time.time()) - LOOK_BACK_SECONDS
    until = (ledger.behind_since or ledger.read_until) - SETTLED_SECONDS
    ended = Run.objects.filter(cluster=cluster, until__gt=since, gpus__gt=0).exclude(state=RUNNING)
    ends = ended.filter(until__lte=until).order_by("until").values_list("until", flat=True)
    last = next(iter(ends[BATCH : BATCH + 1]), None)
    runs = ended.filter(until__lte=last or until)
    gpus_of = {node.name: sum(node.gpus.values()) for node in cluster.nodes.all()}
    found = {(run.scheduler_id, run.started): _ask(cluster, site, run, gpus_of) for run in runs}
    if measured := {key: percent for key, percent in found.items() if percent is not None}:
        book = Book(ledger, ledger.read_until)
        book.rewrite(runs, lambda entry: entry._replace(gpu_percent=measured.get(entry.key, entry.gpu_percent)))
    Ledger.objects.filter(pk=ledger.pk).update(gpus_measured_until=max(last or until, since))
    return 0 if last else PAUSE_SECONDS


def _ask(cluster: Cluster, site: JobSettings, run: Run, gpus_of: dict[str, int]) -> float | None:
    """Without the job's label, a node's figure is this run's only if it held every GPU there."""
    if run.seconds < MEANINGFUL_SECONDS:
        return None
    nodes = cluster.dialect.nodes_in(run.node_list)
    holds_all = all(name in gpus_of for name in nodes) and run.gpus == sum(gpus_of[name] for name in nodes)
    query = site.gpu_use_query or (f"{OF_THE_JOB} or {OF_ITS_NODES}" if holds_all else OF_THE_JOB)
    names = {"job": run.raw_id or run.scheduler_id, "nodes": monitoring.pattern_of(nodes), "seconds": run.seconds}
    percent = monitoring.value_at(site.prometheus_url, Template(query).safe_substitute(names), run.until)
    return None if percent is None else min(max(percent, 0), 100)
