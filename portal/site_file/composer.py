"""A cluster's `composer` table: its sizes, snippets, autoscaling partitions and templates."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from accounts.audit.changes import difference
from accounts.models.audit import name_of
from clusters.models import Cluster
from jobs.models import Autoscaling, ComposerSettings, JobTemplate
from jobs.submission import script_text
from portal.site_file import history
from portal.site_file.export import authored_templates, autoscaling_of
from portal.site_file.merging import Load
from portal.site_file.mistakes import SiteFileError
from portal.site_file.schema import AutoscalingKeys, Keys, SnippetKeys, TemplateKeys
from portal.site_file.sizes import load_sizes
from portal.site_file.tables import Table, save, tables

Entry = TypeVar("Entry")
Listed = Iterable[tuple[str, Table]]

LISTS = ("sizes", "snippets", "autoscaling", "templates")


def load_composer(load: Load, where: str, cluster: Cluster, table: Table) -> None:
    """Each list that the table has replaces the one stored, less what staff have changed in it since."""
    settings = {key: value for key, value in table.items() if key not in LISTS}
    if "sizes" in table:
        settings.setdefault("propose_sizes", not table["sizes"])
    load.merge(where, ComposerSettings.of(cluster), settings)

    if "sizes" in table:
        load_sizes(load, cluster, tables("sizes", table, f"{where}."))
    if "snippets" in table:
        snippets = tables("snippets", table, f"{where}.")
        _load_list(load, cluster, "snippets", cluster.snippets.all(), snippets, SnippetKeys)
    if "autoscaling" in table:
        _load_autoscaling(load, cluster, list(tables("autoscaling", table, f"{where}.")))
    if "templates" in table:
        templates = tables("templates", table, f"{where}.")
        rows = cluster.templates.filter(owner=None)
        _load_list(load, cluster, "templates", rows, templates, TemplateKeys, authored_templates(cluster))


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


def _load_autoscaling(load: Load, cluster: Cluster, listed: list[tuple[str, Table]]) -> None:
    """Its rows have no names, so the list counts as a whole."""
    stored = autoscaling_of(cluster)
    wanted = [{"constraint": "", **_as_stored(where, shape)} for where, shape in listed]
    was_edited = history.was_decided(cluster, "autoscaling", stored, wanted)
    merged = load.merge_list(cluster, "autoscaling", {"rows": stored}, {"rows": wanted}, lambda _name: was_edited)
    if merged["rows"] != wanted:
        return
    with _replacing(load, cluster, "autoscaling", cluster.autoscaling.all(), AutoscalingKeys.model_fields):
        for where, shape in listed:
            save(where, Autoscaling(cluster=cluster), shape)


def _load_list(
    load: Load,
    cluster: Cluster,
    key: str,
    rows: QuerySet[Any],
    listed: Listed,
    keys: type[Keys],
    authored: Iterable[JobTemplate] = (),
) -> None:
    """Each entry counts as a whole: one that staff have added, edited or deleted stays so until the file changes it.

    An export also lists the `authored` ones. A load does not add those a second time, and never changes them.
    """
    identity, blank = "slug" if "slug" in keys.model_fields else "name", keys().model_dump()
    own = _by_name((getattr(row, identity), row) for row in rows.order_by("pk"))
    entries = _by_name((table.get(identity, "").strip(), (where, table)) for where, table in listed)
    present = _by_name((getattr(row, identity), row) for row in [*own.values(), *authored])
    compared = {name: row for name, row in present.items() if name in own or name in entries}
    stored = {name: {field: getattr(row, field) for field in blank} for name, row in compared.items()}
    wanted = {name: _as_stored(where, blank | dict(table)) for name, (where, table) in entries.items()}
    merged = load.merge_list(cluster, key, stored, wanted, partial(history.entry_was_decided, rows.model, cluster))
    merged = {name: values for name, values in merged.items() if name in own or values != stored.get(name)}
    keeps_ids = list(merged) == list(own)  # The ids hold the order.
    with _replacing(load, cluster, key, rows, blank):
        for name, values in merged.items():
            row = rows.model(pk=own[name].pk if keeps_ids else None, cluster=cluster)
            if isinstance(row, JobTemplate):
                row.site_wide = True
            values = dict(values)
            if "script" in values:
                row.script = values.pop("script")  # Saving would strip it.
            save(entries[name][0] if name in entries else key, row, values)


def _by_name(pairs: Iterable[tuple[str, Entry]]) -> dict[str, Entry]:
    """Two templates may have one name."""
    found: dict[str, Entry] = {}
    for name, entry in pairs:
        while name in found:
            name += "+"
        found[name] = entry
    return found


def _as_stored(where: str, table: Table) -> Table:
    values = {key: value.strip() if isinstance(value, str) else value for key, value in table.items()}
    try:
        if "script" in table:
            values["script"] = script_text.tidy(table["script"])
        json.dumps(values)
    except ValidationError as error:
        raise SiteFileError(f"{where}.script", error.messages[0]) from None
    except TypeError:
        raise SiteFileError(f"{where}.parameters", "expected text in quotes, not a date or a time") from None
    return values
