"""A cluster's `composer` table: its sizes, snippets, autoscaling partitions and templates."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from accounts.audit.changes import difference
from accounts.models.audit import name_of
from clusters.models import Cluster
from jobs.models import Autoscaling, ComposerSettings, JobTemplate, Snippet
from jobs.submission import script_text
from portal.site_file import history
from portal.site_file.merging import Load
from portal.site_file.mistakes import SiteFileError
from portal.site_file.schema import AutoscalingKeys, SnippetKeys, TemplateKeys
from portal.site_file.sizes import load_sizes
from portal.site_file.tables import Table, save, tables

LISTS = ("sizes", "snippets", "autoscaling", "templates")


def load_composer(load: Load, where: str, cluster: Cluster, table: Table) -> None:
    """Each list that the table has replaces the one stored, less what staff have changed in it since."""
    settings = {key: value for key, value in table.items() if key not in LISTS}
    if "sizes" in table:
        settings["propose_sizes"] = not table["sizes"]
    load.merge(where, ComposerSettings.of(cluster), settings)

    if "sizes" in table:
        load_sizes(load, cluster, tables("sizes", table, f"{where}."))
    if "snippets" in table:
        with _replacing(load, cluster, "snippets", cluster.snippets.all(), SnippetKeys.model_fields):
            for inner, snippet in tables("snippets", table, f"{where}."):
                save(inner, Snippet(cluster=cluster), snippet)
    if "autoscaling" in table:
        with _replacing(load, cluster, "autoscaling", cluster.autoscaling.all(), AutoscalingKeys.model_fields):
            for inner, shape in tables("autoscaling", table, f"{where}."):
                save(inner, Autoscaling(cluster=cluster), shape)
    if "templates" in table:
        _load_templates(load, cluster, list(tables("templates", table, f"{where}.")))


@contextmanager
def _replacing(load: Load, cluster: Cluster, key: str, rows: QuerySet[Any], fields: Iterable[str]) -> Iterator[None]:
    """The block saves the list anew. If it comes out the same, the old rows stay, and so do links to them."""

    def values() -> dict[str, Any]:
        found: dict[str, Any] = {}
        for row in rows.order_by("pk"):
            name = f"{key}.{name_of(row).strip()}"
            while any(f"{name}.{field}" in found for field in fields):  # Two may have one name.
                name += "+"
            found |= {f"{name}.{field}": getattr(row, field) for field in fields}
        return found

    before = values()
    with transaction.atomic():
        rows.delete()
        yield
        after = values()
        transaction.set_rollback(list(before.items()) == list(after.items()))
    load.record(cluster, difference(before, after))


def _load_templates(load: Load, cluster: Cluster, listed: list[tuple[str, Table]]) -> None:
    """Staff cannot edit these in the portal, but they can delete one."""
    rows = cluster.templates.filter(owner=None)
    wanted = {table.get("name", "").strip(): True for _where, table in listed}
    stored = {template.name: True for template in rows if template.name in wanted}
    merged = load.merge_list(cluster, "templates", stored, wanted, partial(history.template_was_deleted, cluster))
    with _replacing(load, cluster, "templates", rows, TemplateKeys.model_fields):
        for where, table in listed:
            if table.get("name", "").strip() in merged:
                _load_template(where, cluster, table)


def _load_template(where: str, cluster: Cluster, table: Table) -> None:
    try:
        script = script_text.tidy(table.get("script", ""))
    except ValidationError as error:
        raise SiteFileError(f"{where}.script", error.messages[0]) from None
    values = {key: value for key, value in table.items() if key != "script"}
    save(where, JobTemplate(cluster=cluster, site_wide=True, script=script), values)
