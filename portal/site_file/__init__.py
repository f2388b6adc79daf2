"""Loads a site's description: its texts, approvers, clusters and projects. All of it, or nothing."""

from django.db import transaction

from accounts.models import AuditEvent, Project, Site, User
from clusters.connecting import save_cluster
from clusters.models import Cluster, ProjectPartition, Routine
from clusters.routines import request_run
from clusters.ssh.keys import read_host_key
from portal.site_file.composer import load_composer
from portal.site_file.jobs import load_job_settings
from portal.site_file.tables import SiteFileError, Table, check, find, save, tables

__all__ = ["SiteFileError", "load_site"]


TOP = {"site": dict, "people": list, "clusters": list, "projects": list}
SITE: dict[str, type] = {"instructions": str, "usage_policy": str, "acknowledgement": str, "staff_decide_too": bool}
SITE |= dict.fromkeys(["account_days", "remind_days", "escalate_days"], int)
PERSON = {"username": str, "name": str, "email": str, "affiliation": str, "is_supervisor": bool, "is_staff": bool}
CLUSTER = {
    **dict.fromkeys(["slug", "name", "scheduler", "host", "jump_host", "jump_user", "operator"], str),
    **dict.fromkeys(["identity", "helper", "change_hook", "default_account", "storage_notes"], str),
    **dict.fromkeys(["port", "jump_port", "poll_seconds", "follow_seconds"], int),
    **dict.fromkeys(["host_keys", "jump_host_keys", "preemptible_partitions"], list),
    **dict.fromkeys(["is_read_only", "hides_others_jobs", "helper_needs_sudo", "confirms_on_node"], bool),
    "composer": dict,
    "jobs": dict,
}
PROJECT = {
    "slug": str,
    "name": str,
    "description": str,
    "acknowledgement": str,
    "coordinators": list,
    "partitions": list,
}
PARTITION = {"cluster": str, "name": str, "account": str, "group": str}


@transaction.atomic
def load_site(document: Table) -> list[Cluster]:
    """Adds and updates. What the file does not mention is left alone. Returns the file's clusters."""
    check("the file", document, TOP)
    if "site" in document:
        save("site", Site.current(), check("site", document["site"], SITE))
    for where, table in tables("people", document, PERSON):
        _load_person(where, table)
    clusters = [_load_cluster(where, table) for where, table in tables("clusters", document, CLUSTER)]
    for where, table in tables("projects", document, PROJECT):
        _load_project(where, table)
    for cluster in Cluster.objects.connected():
        for routine in (Routine.POLL, Routine.ACCESS, Routine.CATALOG, Routine.DRIFT):
            request_run(cluster, routine)
    AuditEvent.record(None, AuditEvent.Action.SITE_LOADED, ", ".join(cluster.slug for cluster in clusters))
    return clusters


def _load_person(where: str, table: Table) -> None:
    user = User.objects.filter(email__iexact=table.get("email", "")[:1000]).first()
    if user is None:
        user = User()
        user.set_unusable_password()
    save(where, user, table)


def _load_cluster(where: str, table: Table) -> Cluster:
    cluster = Cluster.objects.filter(slug=table.get("slug")).first() or Cluster(detects_scheduler=True)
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
    save(where, cluster, values, lambda: save_cluster(cluster, None))
    if composer is not None:
        load_composer(f"{where}.composer", cluster, composer)
    if jobs is not None:
        load_job_settings(f"{where}.jobs", cluster, jobs)
    return cluster


def _load_project(where: str, table: Table) -> None:
    project = Project.objects.filter(slug=table.get("slug")).first() or Project()
    if table.get("slug", "").strip() == "new" and not project.pk:
        raise SiteFileError(f"{where}.slug", "expected another, since /projects/new/ is the page that makes one")
    save(where, project, {key: value for key, value in table.items() if PROJECT[key] is str})
    if "coordinators" in table:
        found = [find(f"{where}.coordinators", User, "email", address) for address in table["coordinators"]]
        project.coordinators.set(found)
    if "partitions" in table:
        project.partitions.all().delete()
        for inner, partition in tables("partitions", table, PARTITION, f"{where}."):
            cluster = find(f"{inner}.cluster", Cluster, "slug", partition.get("cluster", ""))
            account = (
                project.slug * ("group" not in partition) if cluster.dialect.has_accounts else partition.get("name", "")
            )
            save(inner, ProjectPartition(project=project, account=account), {**partition, "cluster": cluster})
