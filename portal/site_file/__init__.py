"""Loads a site's description: its texts, approvers, clusters and projects. All of it, or nothing."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db import models, transaction

from accounts.models import AuditEvent, Project, Site, User
from clusters.access.logins import change_identity
from clusters.models import Cluster, Identity, ProjectPartition, Routine
from clusters.routines import request_run
from clusters.ssh.keys import read_host_key

M = TypeVar("M", bound=models.Model)
Table = Mapping[str, Any]

TOP = {"site": dict, "people": list, "clusters": list, "projects": list}
SITE = {"instructions": str, "usage_policy": str}
PERSON = {"username": str, "name": str, "email": str, "affiliation": str, "is_supervisor": bool, "is_staff": bool}
CLUSTER = {
    **dict.fromkeys(["slug", "name", "scheduler", "host", "jump_host", "jump_user", "operator"], str),
    **dict.fromkeys(["identity", "helper", "default_account"], str),
    **dict.fromkeys(["port", "jump_port", "poll_seconds", "follow_seconds"], int),
    **dict.fromkeys(["host_keys", "jump_host_keys"], list),
}
PROJECT = {"slug": str, "name": str, "description": str, "coordinators": list, "partitions": list}
PARTITION = {"cluster": str, "name": str, "account": str}
KINDS = {str: "text in quotes", int: "a whole number", bool: "true or false", list: "a list", dict: "a table"}


class SiteFileError(Exception):
    def __init__(self, where: str, message: str) -> None:
        super().__init__(f"{where}: {message}")


@transaction.atomic
def load_site(document: Table) -> list[Cluster]:
    """Adds and updates. What the file does not mention is left alone. Returns the file's clusters."""
    _check("the file", document, TOP)
    if "site" in document:
        _save("site", Site.current(), _check("site", document["site"], SITE))
    for where, table in _tables("people", document, PERSON):
        _load_person(where, table)
    clusters = [_load_cluster(where, table) for where, table in _tables("clusters", document, CLUSTER)]
    for where, table in _tables("projects", document, PROJECT):
        _load_project(where, table)
    for cluster in Cluster.objects.all():
        _check_accounts(cluster)
        request_run(cluster, Routine.POLL)
        request_run(cluster, Routine.ACCESS)
    AuditEvent.record(None, AuditEvent.Action.SITE_LOADED, ", ".join(cluster.slug for cluster in clusters))
    return clusters


def _load_person(where: str, table: Table) -> None:
    user = User.objects.filter(email__iexact=table.get("email", "")).first()
    if user is None:
        user = User()
        user.set_unusable_password()
    _save(where, user, table)


def _load_cluster(where: str, table: Table) -> Cluster:
    cluster = Cluster.objects.filter(slug=table.get("slug")).first() or Cluster()
    identity, values = cluster.identity, dict(table)
    for name in {"host_keys", "jump_host_keys"} & values.keys():
        try:
            values[name] = [read_host_key(str(line)) for line in values[name]]
        except ValueError as error:
            raise SiteFileError(f"{where}.{name}", str(error)) from None
    _save(where, cluster, values)
    if cluster.identity != identity and cluster.logins.exists():
        # On a shared login nobody's name was ever checked against the cluster's own accounts.
        if Identity.SHARED in (identity, cluster.identity):
            raise SiteFileError(f"{where}.identity", "a cluster with logins cannot change to or from shared")
        change_identity(cluster.logins.all())
    return cluster


def _load_project(where: str, table: Table) -> None:
    project = Project.objects.filter(slug=table.get("slug")).first() or Project()
    _save(where, project, {key: value for key, value in table.items() if PROJECT[key] is str})
    if "coordinators" in table:
        found = [_find(f"{where}.coordinators", User, "email", address) for address in table["coordinators"]]
        project.coordinators.set(found)
    if "partitions" in table:
        project.partitions.all().delete()
        for inner, partition in _tables("partitions", table, PARTITION, f"{where}."):
            cluster = _find(f"{inner}.cluster", Cluster, "slug", partition.get("cluster", ""))
            _save(inner, ProjectPartition(project=project, account=project.slug), {**partition, "cluster": cluster})


def _check_accounts(cluster: Cluster) -> None:
    """An account that two projects share, or that everyone has, would open a partition to non-members."""
    owners = {cluster.default_account: "everyone"}
    for partition in cluster.project_partitions.select_related("project"):
        project = f"project {partition.project.slug}"
        if (owner := owners.setdefault(partition.account, project)) != project:
            raise SiteFileError(project, f"the account {partition.account} on {cluster.slug} already serves {owner}")


def _tables(key: str, parent: Table, keys: Mapping[str, type], prefix: str = "") -> Iterator[tuple[str, Table]]:
    for number, table in enumerate(parent.get(key, []), 1):
        where = f"{prefix}{key}[{number}]"
        yield where, _check(where, table, keys)


def _check(where: str, table: object, keys: Mapping[str, type]) -> Table:
    if not isinstance(table, dict):
        raise SiteFileError(where, f"expected {KINDS[dict]}")
    for key, value in table.items():
        if key not in keys:
            raise SiteFileError(where, f"unknown key {key!r}; the keys here are {', '.join(sorted(keys))}")
        if type(value) is not keys[key]:
            raise SiteFileError(f"{where}.{key}", f"expected {KINDS[keys[key]]}")
    return table


def _find(where: str, model: type[M], field: str, value: object) -> M:
    found = model._default_manager.filter(**{f"{field}__iexact": str(value)}).first()
    if found is None:
        raise SiteFileError(where, f"no {model._meta.verbose_name} has the {field} {value!r}")
    return found


def _save(where: str, row: models.Model, values: Table) -> None:
    for name, value in values.items():
        setattr(row, name, value.strip() if isinstance(value, str) else value)
    try:
        row.full_clean()
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        raise SiteFileError(where if name == "__all__" else f"{where}.{name}", " ".join(messages)) from None
    row.save()
