"""Loads a site's description: its texts, approvers, clusters and projects. All of it, or nothing.

1. `reading` parses the file, `schema` checks its keys and their types, and `mistakes` finds what is wrong by line.
2. `site`, `people`, the clusters with their `composer` and `sizes`, and `projects` are loaded in that order.
3. `merging` saves each table as a row, and keeps what `history` shows to have been decided in the portal since.

`preview` tries a load and takes it back, and `export` writes the site as a file.
"""

import pydantic
from django.db import transaction

from clusters.models import Cluster, Routine
from clusters.routines import request_run
from clusters.setup.settings import save_cluster
from jobs.models import JobSettings
from portal.site_file.composer import load_composer
from portal.site_file.merging import Load
from portal.site_file.mistakes import SiteFileError
from portal.site_file.people import Addresses, load_people
from portal.site_file.projects import load_projects
from portal.site_file.schema import SiteFile
from portal.site_file.site import load_site_table
from portal.site_file.tables import Table, tables
from storage.models import StorageSettings

__all__ = ["Load", "SiteFileError", "load_site"]


@transaction.atomic
def load_site(document: Table, load: Load | None = None) -> list[Cluster]:
    """Adds and updates. What the file does not mention is left alone. Returns the file's clusters.

    `load` collects what was changed, and what was kept because it has been decided in the portal since.
    """
    document = _checked(document)
    load, addresses = load or Load(), Addresses(document)
    if "site" in document:
        load_site_table(load, document["site"])
    load_people(load, document, addresses)
    clusters = [_load_cluster(load, where, table) for where, table in tables("clusters", document)]
    load_projects(load, document, addresses)
    for cluster in Cluster.objects.connected():
        for routine in (Routine.POLL, Routine.ACCESS, Routine.CATALOG, Routine.DRIFT):
            request_run(cluster, routine)
    return clusters


def _checked(document: Table) -> Table:
    try:
        return SiteFile.model_validate(document).model_dump(exclude_unset=True)
    except pydantic.ValidationError as error:
        raise SiteFileError.of_all(error.errors()) from None


def _load_cluster(load: Load, where: str, table: Table) -> Cluster:
    stored = Cluster.objects.select_for_update().filter(slug=table.get("slug")).first()
    cluster = stored or Cluster(detects_scheduler=True)
    cluster.detects_scheduler &= "scheduler" not in table
    values = dict(table)
    composer, jobs, storage = (values.pop(name, None) for name in ("composer", "jobs", "storage"))
    load.merge(where, cluster, values, lambda: save_cluster(cluster, None))
    if composer is not None:
        load_composer(load, f"{where}.composer", cluster, composer)
    if jobs is not None:
        load.merge(f"{where}.jobs", JobSettings.of(cluster), jobs)
    if storage is not None:
        load.merge(f"{where}.storage", StorageSettings.of(cluster), storage)
    return cluster
