"""A cluster's `sizes`, which staff also add and edit in the console."""

from collections.abc import Iterable
from functools import partial

from django.core.exceptions import ValidationError

from accounts.audit.changes import difference, stored_values
from clusters.models import Cluster
from jobs.composer.fields import MemoryField
from jobs.models import ComposerSettings, Size
from portal.site_file import history
from portal.site_file.merging import Load, loaded_as
from portal.site_file.mistakes import SiteFileError
from portal.site_file.tables import Table

LEFT_OUT = {"gpu_type": "", "gpus": 0}


def load_sizes(load: Load, cluster: Cluster, listed: Iterable[tuple[str, Table]]) -> None:
    """Each keeps its row, so that one that is no longer offered stays so."""
    loaded = loaded_as(Size, "name")
    own = list(cluster.sizes.filter(is_proposed=False))
    earlier = {pk: name for name, pk in history.earlier_values(Size, "name").items()}
    unlisted = {size.pk: size for size in own}
    by_name = {earlier.get(str(size.pk)): size for size in own} | {size.name: size for size in own}
    entries = [(table.get("name", "").strip(), where, table) for where, table in listed]
    wanted = {name: True for name, _where, _table in entries}
    # A size that was renamed in the portal answers to its old name, unless the file has its new one too.
    by_name |= {loaded[str(size.pk)]: size for size in own if str(size.pk) in loaded and size.name not in wanted}
    proposals = cluster.sizes.filter(is_proposed=True)
    if ComposerSettings.of(cluster).propose_sizes:
        proposals = proposals.filter(name__in=wanted)
    stored = {name: True for name in wanted if name in by_name}
    not_deleted = load.merge_list(cluster, "sizes", stored, wanted, partial(history.entry_was_decided, Size, cluster))
    for name, where, table in entries:
        if name not in not_deleted:
            continue
        proposals.delete()
        size = by_name.pop(name, None)
        if size is None or unlisted.pop(size.pk, None) is None:
            size = Size(cluster=cluster)
        load.merge(where, size, _values(where, table))
    for size in unlisted.values():
        if load.overrule or str(size.pk) in loaded or not history.was_edited(size):
            load.record(size, difference(stored_values(size), {}))
            size.delete()


def _values(where: str, table: Table) -> Table:
    values = LEFT_OUT | dict(table)
    try:
        values["memory_mib"] = MemoryField().clean(values.pop("memory", ""))
    except ValidationError as error:
        raise SiteFileError(f"{where}.memory", error.messages[0]) from None
    return values
