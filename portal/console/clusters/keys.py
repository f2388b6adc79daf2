"""Where each of a cluster's keys is set. No key has the same name in two of its tables."""

from collections.abc import Mapping
from typing import Any

from portal.site_file.schema import ClusterKeys, ComposerKeys, JobKeys, Keys, StorageKeys

# Each names a program, or is bash that runs as other people. A stolen browser session must not set one.
FILE_ONLY = (
    *("helper", "helper_needs_sudo", "change_hook"),
    *("scratch", "mpirun_flags", "srun_flags", "apps", "quota_commands"),
)
# These have pages and routes of their own.
SET_ELSEWHERE = ("is_retired", "is_switched_off", "sizes", "propose_sizes", "snippets", "templates")

INNER_TABLES: dict[str, type[Keys]] = {"composer": ComposerKeys, "jobs": JobKeys, "storage": StorageKeys}
TABLE_OF = {key: name for name, keys in INNER_TABLES.items() for key in keys.model_fields}
ALL = [*(key for key in ClusterKeys.model_fields if key not in INNER_TABLES), *TABLE_OF]
EDITABLE = [key for key in ALL if key not in FILE_ONLY + SET_ELSEWHERE]


def flattened(table: Mapping[str, Any]) -> dict[str, Any]:
    values = dict(table)
    for name in INNER_TABLES:
        values |= values.pop(name, {})
    return values


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in values.items():
        inner = table.setdefault(TABLE_OF[key], {}) if key in TABLE_OF else table
        inner[key] = value
    return table
