"""A cluster's `composer` table: its sizes, snippets, autoscaling partitions and templates."""

import re

from django.core.exceptions import ValidationError

from clusters.models import Cluster
from jobs import script_text
from jobs.composer.blocks.snippets import PARAMETER_TYPES, parameter_field
from jobs.composer.fields import MemoryField
from jobs.models import Autoscaling, ComposerSettings, JobTemplate, Size, Snippet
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


def load_composer(where: str, cluster: Cluster, table: Table) -> None:
    """Each list that the table has replaces the one stored."""
    check(where, table, SETTINGS | LISTS)
    if not all(re.fullmatch(r"[a-z][\w-]*=?", str(option)) for option in table.get("site_options", [])):
        raise SiteFileError(f"{where}.site_options", 'expected such as "x11", or "image=" for one that takes a value')
    memory = table.get("gpu_memory_gb", {})
    check(f"{where}.gpu_memory_gb", memory, dict.fromkeys(memory, int))
    settings = {key: value for key, value in table.items() if key in SETTINGS}
    if "sizes" in table:
        settings["propose_sizes"] = not table["sizes"]
    save(where, ComposerSettings.of(cluster), settings)

    stored = {
        "sizes": cluster.sizes.all(),
        "snippets": cluster.snippets.all(),
        "autoscaling": cluster.autoscaling.all(),
        "templates": cluster.templates.filter(owner=None),
    }
    for key in stored.keys() & table.keys():
        stored[key].delete()
    for inner, size in tables("sizes", table, SIZE, f"{where}."):
        _load_size(inner, cluster, size)
    for inner, snippet in tables("snippets", table, SNIPPET, f"{where}."):
        for place, parameter in tables("parameters", snippet, PARAMETER, f"{inner}."):
            _check_parameter(place, parameter)
        save(inner, Snippet(cluster=cluster), snippet)
    for inner, shape in tables("autoscaling", table, AUTOSCALING, f"{where}."):
        save(inner, Autoscaling(cluster=cluster), shape)
    for inner, template in tables("templates", table, TEMPLATE, f"{where}."):
        _load_template(inner, cluster, template)


def _load_size(where: str, cluster: Cluster, table: Table) -> None:
    values = dict(table)
    try:
        values["memory_mib"] = MemoryField().clean(values.pop("memory", ""))
    except ValidationError as error:
        raise SiteFileError(f"{where}.memory", error.messages[0]) from None
    save(where, Size(cluster=cluster), values)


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
