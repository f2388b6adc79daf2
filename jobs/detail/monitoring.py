"""Charts of a job's nodes from a site's Prometheus, and the link to its Grafana."""

import json
import math
import re
from dataclasses import dataclass
from http.client import HTTPException
from string import Template
from urllib.parse import quote, urlencode
from urllib.request import urlopen

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from clusters.connections import ConcurrencyLimit
from clusters.shell import CommandFailed
from jobs.models import Job, JobSettings

TIMEOUT_SECONDS = 3
MAX_BYTES = 2 * 1024 * 1024
POINTS = 120
MAX_LINES = 8
WIDTH, HEIGHT = 600, 120

NODES = 'instance=~"($nodes)([.:].*)?"'
# For node_exporter and NVIDIA's dcgm-exporter.
CHARTS = [
    {
        "title": _("Busy cores, on each node"),
        "query": f'sum by (instance) (rate(node_cpu_seconds_total{{mode!="idle",{NODES}}}[2m]))',
    },
    {"title": _("GPU use"), "unit": "%", "query": f"max by (instance, gpu) (DCGM_FI_DEV_GPU_UTIL{{{NODES}}})"},
    {"title": _("GPU temperature"), "unit": "°C", "query": f"max by (instance, gpu) (DCGM_FI_DEV_GPU_TEMP{{{NODES}}})"},
    {"title": _("GPU power"), "unit": "W", "query": f"max by (instance, gpu) (DCGM_FI_DEV_POWER_USAGE{{{NODES}}})"},
]

_readers = ConcurrencyLimit(2, patience=0.5)


@dataclass(frozen=True)
class Chart:
    title: object
    unit: object
    top: float
    lines: list[tuple[str, str]]
    """Each one's label, and its points in a box of WIDTH by HEIGHT."""


def charts_of(job: Job, site: JobSettings) -> list[Chart]:
    """Those that have any data. Raises ClusterError."""
    start, end = _period(job)
    names = {"job": job.scheduler_id, "nodes": "|".join(map(_in_pattern, _hosts(job)))}
    found = []
    with _readers.take(job.cluster):
        for chart in site.charts or CHARTS:
            series = _ask(site.prometheus_url, Template(str(chart["query"])).safe_substitute(names), start, end)
            if values := [value for points in series.values() for _at, value in points]:
                top = max(values) or 1
                lines = [
                    (
                        label,
                        " ".join(
                            f"{(at - start) / (end - start) * WIDTH:.0f},{HEIGHT - v / top * HEIGHT:.0f}"
                            for at, v in points
                        ),
                    )
                    for label, points in series.items()
                ]
                found.append(Chart(chart["title"], chart.get("unit", ""), top, lines))
    return found


def grafana_link(job: Job, site: JobSettings) -> str:
    start, end = _period(job)
    names = {"job": job.scheduler_id, "node": next(iter(_hosts(job)), ""), "start": start * 1000, "end": end * 1000}
    return Template(site.grafana_url).safe_substitute({name: quote(str(value), "") for name, value in names.items()})


def _period(job: Job) -> tuple[int, int]:
    start = int((job.started_at or job.created_at).timestamp())
    return start, max(int((job.ended_at or timezone.now()).timestamp()), start + 1)


def _hosts(job: Job) -> list[str]:
    """A vnode's name is its host's, with brackets after it."""
    return list(dict.fromkeys(name.partition("[")[0] for name in job.cluster.dialect.nodes_in(job.node_list)))[
        :MAX_LINES
    ]


def _in_pattern(name: str) -> str:
    return re.sub(r"[^\w-]", ".", name)


def _ask(base: str, query: str, start: int, end: int) -> dict[str, list[tuple[float, float]]]:
    arguments = urlencode({"query": query, "start": start, "end": end, "step": max((end - start) // POINTS, 1)})
    try:
        with urlopen(f"{base.rstrip('/')}/api/v1/query_range?{arguments}", timeout=TIMEOUT_SECONDS) as answer:
            series = json.loads(answer.read(MAX_BYTES))["data"]["result"][:MAX_LINES]
        return {
            _label(one["metric"]): [
                (float(at), float(value)) for at, value in one["values"] if math.isfinite(float(value))
            ]
            for one in series
        }
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        raise CommandFailed(f"Prometheus gave no usable answer: {error}") from error


def _label(metric: dict[str, str]) -> str:
    """Such as "gpu01, gpu 0"."""
    host = re.sub(r":\d+$", "", metric.get("instance", ""))
    others = [f"{name} {value}" for name, value in sorted(metric.items()) if name not in ("__name__", "instance")]
    return ", ".join(filter(None, [host, *others]))
