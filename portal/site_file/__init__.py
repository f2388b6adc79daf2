"""Loads a site's description: its texts, approvers, clusters and projects. All of it, or nothing."""

from django.db import transaction

from accounts.models import Site
from clusters.connecting import save_cluster
from clusters.models import Cluster, Routine
from clusters.routines import request_run
from clusters.ssh.keys import read_host_key
from portal.site_file.composer import load_composer
from portal.site_file.jobs import load_job_settings
from portal.site_file.merging import Load
from portal.site_file.people import Addresses, load_people
from portal.site_file.projects import load_projects
from portal.site_file.tables import SiteFileError, Table, check, tables

__all__ = ["Load", "SiteFileError", "load_site"]


TOP = {"site": dict, "people": list, "clusters": list, "projects": list}
SITE: dict[str, type] = {"instructions": str, "usage_policy": str, "acknowledgement": str, "staff_decide_too": bool}
SITE |= dict.fromkeys(["account_days", "remind_days", "escalate_days"], int)
CLUSTER = {
    **dict.fromkeys(["slug", "name", "scheduler", "host", "jump_host", "jump_user", "operator"], str),
    **dict.fromkeys(["identity", "helper", "change_hook", "default_account", "storage_notes"], str),
    **dict.fromkeys(["port", "jump_port", "poll_seconds", "follow_seconds"], int),
    **dict.fromkeys(["host_keys", "jump_host_keys", "preemptible_partitions"], list),
    **dict.fromkeys(["is_read_only", "hides_others_jobs", "helper_needs_sudo", "confirms_on_node"], bool),
    "composer": dict,
    "jobs": dict,
}


@transaction.atomic
def load_site(document: Table, load: Load | None = None) -> list[Cluster]:
    """Adds and updates. What the file does not mention is left alone. Returns the file's clusters.

    `load` collects what was changed, and what was kept because it has been decided in the portal since.
    """
    check("the file", document, TOP)
    load, addresses = load or Load(), Addresses(document)
    if "site" in document:
        load.merge("site", Site.current(), check("site", document["site"], SITE))
    load_people(load, document, addresses)
    clusters = [_load_cluster(load, where, table) for where, table in tables("clusters", document, CLUSTER)]
    load_projects(load, document, addresses)
    for cluster in Cluster.objects.connected():
        for routine in (Routine.POLL, Routine.ACCESS, Routine.CATALOG, Routine.DRIFT):
            request_run(cluster, routine)
    return clusters


def _load_cluster(load: Load, where: str, table: Table) -> Cluster:
    stored = Cluster.objects.select_for_update().filter(slug=table.get("slug")).first()
    cluster = stored or Cluster(detects_scheduler=True)
    cluster.detects_scheduler &= "scheduler" not in table
    values = dict(table)
    composer, jobs = values.pop("composer", None), values.pop("jobs", None)
    if not all(isinstance(name, str) for name in values.get("preemptible_partitions", [])):
        raise SiteFileError(f"{where}.preemptible_partitions", "expected a list of names in quotes")
    for name in {"host_keys", "jump_host_keys"} & values.keys():
        try:
            values[name] = [read_host_key(str(line)) for line in values[name]]
        except ValueError as error:
            raise SiteFileError(f"{where}.{name}", str(error)) from None
    load.merge(where, cluster, values, lambda: save_cluster(cluster, None))
    if composer is not None:
        load_composer(load, f"{where}.composer", cluster, composer)
    if jobs is not None:
        load_job_settings(load, f"{where}.jobs", cluster, jobs)
    return cluster
