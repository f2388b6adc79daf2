"""Writes the site as a file that loads again with no change. Only keys of the schema go in, so no secret does."""

import json
from collections.abc import Iterable
from typing import Any

import tomli_w
from django.db import models
from django.db.models import Q

from accounts.models import Project, Site, User
from clusters.models import Cluster
from core.staff import require_staff
from jobs.composer.fields import show_memory
from jobs.models import ComposerSettings, JobSettings, JobTemplate, Size
from portal.branding import logos
from portal.site_file import schema
from storage.models import StorageSettings

Table = dict[str, Any]

HEADING = """\
# A site file, exported from the portal. Load it with: cluster-portal load_site FILE
# It is no backup: it has no private keys, passwords, logins, memberships, jobs or archived projects.
# Its people are the administrators, professors and coordinators whose accounts are open, and who have an address.
# A project has no coordinators here while one of them is left out.

"""


def export_site(actor: User) -> str:
    require_staff(actor)
    projects = Project.objects.active().prefetch_related("coordinators", "partitions__cluster")
    document = {
        "site": _site(),
        "people": _people(projects),
        "clusters": [_cluster(cluster) for cluster in Cluster.objects.managed()],
        "projects": [_project(project) for project in projects],
    }
    # Only a string on one line can hold a carriage return.
    return HEADING + tomli_w.dumps(document, multiline_strings="\\r" not in json.dumps(document))


def settings_of(cluster: Cluster) -> Table:
    """A cluster's table, without its sizes, snippets and templates. A scheduler that is yet to be detected is empty."""
    table = _values(cluster, schema.ClusterKeys, leaving_out=("composer", "jobs", "storage"))
    if cluster.detects_scheduler:
        table["scheduler"] = ""
    composer, jobs, storage = ComposerSettings(), JobSettings(), StorageSettings()
    if cluster.pk:
        composer, jobs, storage = ComposerSettings.of(cluster), JobSettings.of(cluster), StorageSettings.of(cluster)
    table["composer"] = _values(composer, schema.ComposerKeys, ("sizes", "snippets", "autoscaling", "templates"))
    table["composer"]["autoscaling"] = autoscaling_of(cluster) if cluster.pk else []
    table["jobs"] = _values(jobs, schema.JobKeys)
    table["storage"] = _values(storage, schema.StorageKeys)
    return table


def autoscaling_of(cluster: Cluster) -> list[Table]:
    return [_values(shape, schema.AutoscalingKeys) for shape in cluster.autoscaling.all()]


def authored_templates(cluster: Cluster) -> list[JobTemplate]:
    """Those that an administrator saved for everyone from the composer."""
    return list(cluster.templates.filter(site_wide=True).exclude(owner=None).order_by("pk"))


def _values(row: models.Model, keys: type[schema.Keys], leaving_out: Iterable[str] = ()) -> Table:
    """TOML has no null, so such a key is left out."""
    values = {key: getattr(row, key) for key in keys.model_fields if key not in leaving_out}
    return {key: value for key, value in values.items() if value is not None}


def _site() -> Table:
    site = Site.current()
    return _values(site, schema.SiteKeys) | {"logo": logos.data_url_of(site.logo)}


def _people(projects: Iterable[Project]) -> list[Table]:
    """A file cannot say that an account is closed, so loading it elsewhere must not give a closed account a role."""
    coordinators = {person.pk for project in projects for person in project.coordinators.all()}
    with_a_role = Q(is_staff=True) | Q(is_supervisor=True) | Q(pk__in=coordinators)
    people = User.objects.addressable().filter(with_a_role, is_active=True)
    return [_values(person, schema.PersonKeys) for person in people]


def _cluster(cluster: Cluster) -> Table:
    table = settings_of(cluster)
    if cluster.detects_scheduler:
        del table["scheduler"]
    templates = [*cluster.templates.filter(owner=None).order_by("pk"), *authored_templates(cluster)]
    table["composer"] |= {
        "sizes": [_size(size) for size in cluster.sizes.filter(is_proposed=False)],
        "snippets": [_values(snippet, schema.SnippetKeys) for snippet in cluster.snippets.all()],
        "templates": [_values(template, schema.TemplateKeys) for template in templates],
    }
    return table


def _size(size: Size) -> Table:
    return _values(size, schema.SizeKeys, leaving_out=["memory"]) | {"memory": show_memory(size.memory_mib)}


def _project(project: Project) -> Table:
    table = _values(project, schema.ProjectKeys, leaving_out=("coordinators", "parent", "accounts", "partitions"))
    table["parent"] = project.parent.slug if project.parent else ""
    # A shorter list would remove the others.
    if all(person.is_active and person.email for person in project.coordinators.all()):
        table["coordinators"] = sorted(person.email for person in project.coordinators.all())
    table["accounts"] = [{"cluster": account.cluster.slug, "name": account.name} for account in project.accounts.own()]
    table["partitions"] = [
        _values(partition, schema.PartitionKeys) | {"cluster": partition.cluster.slug}
        for partition in project.partitions.all()
    ]
    return table
