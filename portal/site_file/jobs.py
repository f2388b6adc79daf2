"""A cluster's `jobs` table: late nodes, sessions and monitoring."""

from clusters.models import Cluster
from jobs.models import JobSettings
from portal.site_file.merging import Load
from portal.site_file.tables import SiteFileError, Table, check, tables

SETTINGS = {
    **dict.fromkeys(["stuck_minutes", "session_minutes", "sessions_per_person"], int),
    **dict.fromkeys(["session_notes", "prometheus_url", "grafana_url"], str),
    "charts": list,
}
CHART = {"title": str, "unit": str, "query": str}


def load_job_settings(load: Load, where: str, cluster: Cluster, table: Table) -> None:
    for inner, chart in tables("charts", check(where, table, SETTINGS), CHART, f"{where}."):
        if not (chart.get("title") and chart.get("query")):
            raise SiteFileError(inner, "expected a title and a query")
    load.merge(where, JobSettings.of(cluster), table)
