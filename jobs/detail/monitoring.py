"""Charts of a job's nodes from a site's Prometheus, and the link to its Grafana."""

import json
import math
import re
from datetime import UTC, datetime
from http.client import HTTPException
from string import Template
from urllib.parse import quote, urlencode
from urllib.request import urlopen

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from clusters.connections import ConcurrencyLimit
from clusters.shell import CommandFailed
from core.charts import Chart, Series
from jobs.models import Job, JobSettings

TIMEOUT_SECONDS = 3
MAX_BYTES = 2 * 1024 * 1024
POINTS = 120
MAX_LINES = 8

NODES = 'instance=~"($nodes)([.:].*)?"'
# For node_exporter and NVIDIA's dcgm-exporter.
CHARTS = [
    {
        "title": _("Busy cores, on each node"),
        "unit": _("Cores"),
        "query": f'sum by (instance) (rate(node_cpu_seconds_total{{mode!="idle",{NODES}}}[2m]))',
    },
    {"title": _("GPU use"), "unit": "%", "query": f"max by (instance, gpu) (DCGM_FI_DEV_GPU_UTIL{{{NODES}}})"},
    {"title": _("GPU temperature"), "unit": "°C", "query": f"max by (instance, gpu) (DCGM_FI_DEV_GPU_TEMP{{{NODES}}})"},
    {"title": _("GPU power"), "unit": "W", "query": f"max by (instance, gpu) (DCGM_FI_DEV_POWER_USAGE{{{NODES}}})"},
]

_readers = ConcurrencyLimit(2, patience=0.5)


def charts_of(job: Job, site: JobSettings) -> list[Chart]:
    """Those that have any data. Raises ClusterError."""
    start, end = _period(job)
    seconds = range(start, end + 1, math.ceil((end - start) / POINTS))
    times = [datetime.fromtimestamp(second, UTC) for second in seconds]
    names = {"job": job.scheduler_id, "nodes": pattern_of(_hosts(job))}
    found = []
    with _readers.take(job.cluster):
        for number, chart in enumerate(site.charts or CHARTS):
            series = _ask(site.prometheus_url, Template(str(chart["query"])).safe_substitute(names), seconds)
            if any(value is not None for one in series for value in one.values):
                found.append(Chart(f"monitored-{number}", chart["title"], chart.get("unit", ""), times, series))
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


def pattern_of(nodes: list[str]) -> str:
    """For $nodes."""
    return "|".join(dict.fromkeys(re.sub(r"[^\w-]", ".", name.partition("[")[0]) for name in nodes))


def value_at(base: str, query: str, second: int) -> float | None:
    """Of a query that gives one series. Raises ClusterError."""
    return next((series.values[0] for series in _ask(base, query, range(second, second + 1))), None)


def _ask(base: str, query: str, seconds: range) -> list[Series]:
    arguments = urlencode({"query": query, "start": seconds[0], "end": seconds[-1], "step": seconds.step})
    try:
        with urlopen(f"{base.rstrip('/')}/api/v1/query_range?{arguments}", timeout=TIMEOUT_SECONDS) as answer:
            series = json.loads(answer.read(MAX_BYTES))["data"]["result"][:MAX_LINES]
        return [Series(_label(one["metric"]), _at(seconds, one["values"])) for one in series]
    except (OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise CommandFailed(f"Prometheus gave no usable answer: {error}") from error


def _at(seconds: range, samples: list[tuple[float, str]]) -> list[float | None]:
    """Prometheus leaves out the steps for which it has no sample. Those are gaps, and so is NaN."""
    values: list[float | None] = [None] * len(seconds)
    for second, text in samples:
        # A cache in front of Prometheus may move the steps a little.
        place = round((second - seconds.start) / seconds.step)
        if 0 <= place < len(values) and math.isfinite(float(text)):
            values[place] = float(text)
    return values


def _label(metric: dict[str, str]) -> str:
    """Such as "gpu01, gpu 0". A sum over everything has no labels."""
    host = re.sub(r":\d+$", "", metric.get("instance", ""))
    others = [f"{name} {value}" for name, value in sorted(metric.items()) if name not in ("__name__", "instance")]
    return ", ".join(filter(None, [host, *others])) or str(_("All"))
