"""A cluster's `composer` table: its sizes, snippets, autoscaling partitions and templates."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from accounts.changes import difference
from accounts.models.audit import name_of
from clusters.models import Cluster
from jobs import script_text
from jobs.composer.blocks.snippets import PARAMETER_TYPES, parameter_field
from jobs.models import Autoscaling, ComposerSettings, JobTemplate, Snippet
from portal.site_file import history
from portal.site_file.merging import Load
from portal.site_file.sizes import load_sizes
from portal.site_file.tables import SiteFileError, Table, check, save, tables

SETTINGS = {
    **dict.fromkeys(["scratch", "mpirun_flags", "srun_flags"], str),
    **{"site_options": list, "gpu_memory_gb": dict, "chunks_span_vnodes": bool},
}
LISTS = dict.fromkeys(["sizes", "snippets", "autoscaling", "templates"], list)
SIZE = {"name": str, "partition": str, "gpu_type": str, "gpus": int, "cpus": int, "memory": str}
SNIPPET = {"slug": str, "title": str, "description": str, "apply": str, "restore": str, "parameters": list}
PARAMETER = {"name": str, "label": str, "type": str, "default": object, "min": int, "max": int, "choices": list}
AUTOSCALING = {"partition": str, "constraint": str, "max_nodes": int, "max_nodes_per_job": int}
TEMPLATE = {"name": str, "description": str, "script": str}


def load_composer(load: Load, where: str, cluster: Cluster, table: Table) -> None:
    """Each list that the table has replaces the one stored, less what staff have changed in it since."""
    check(where, table, SETTINGS | LISTS)
    if not all(re.fullmatch(r"[a-z][\w-]*=?", str(option)) for option in table.get("site_options", [])):
        raise SiteFileError(f"{where}.site_options", 'expected such as "x11", or "image=" for one that takes a value')
    memory = table.get("gpu_memory_gb", {})
    check(f"{where}.gpu_memory_gb", memory, dict.fromkeys(memory, int))
    settings = {key: value for key, value in table.items() if key in SETTINGS}
    if "sizes" in table:
        settings["propose_sizes"] = not table["sizes"]
    load.merge(where, ComposerSettings.of(cluster), settings)

    if "sizes" in table:
        load_sizes(load, cluster, tables("sizes", table, SIZE, f"{where}."))
    if "snippets" in table:
        with _replacing(load, cluster, "snippets", cluster.snippets.all(), SNIPPET):
            for inner, snippet in tables("snippets", table, SNIPPET, f"{where}."):
                for place, parameter in tables("parameters", snippet, PARAMETER, f"{inner}."):
                    _check_parameter(place, parameter)
                save(inner, Snippet(cluster=cluster), snippet)
    if "autoscaling" in table:
        with _replacing(load, cluster, "autoscaling", cluster.autoscaling.all(), AUTOSCALING):
            for inner, shape in tables("autoscaling", table, AUTOSCALING, f"{where}."):
                save(inner, Autoscaling(cluster=cluster), shape)
    if "templates" in table:
        _load_templates(load, cluster, list(tables("templates", table, TEMPLATE, f"{where}.")))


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
    with _replacing(load, cluster, "templates", rows, TEMPLATE):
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


def _check_parameter(where: str, parameter: Table) -> None:
    if not re.fullmatch(r"[a-z_][a-z0-9_]*", parameter.get("name", "")):
        raise SiteFileError(f"{where}.name", "expected the name of a shell variable, in lower case")
    if parameter.get("type") not in PARAMETER_TYPES:
        raise SiteFileError(f"{where}.type", f"expected one of {', '.join(PARAMETER_TYPES)}")
    if parameter["type"] == "choice" and not parameter.get("choices"):
        raise SiteFileError(f"{where}.choices", "expected a list with at least one choice")
    try:
        if "default" in parameter:
            parameter_field(dict(parameter)).clean(parameter["default"])
    except ValidationError as error:
        raise SiteFileError(f"{where}.default", error.messages[0]) from None
