"""scontrol show config."""

import re
from dataclasses import dataclass

from clusters.schedulers.associations import Settings
from clusters.schedulers.slurm import fields
from clusters.schedulers.slurm.commands import call, output_of
from clusters.shell import CommandFailed, Shell


@dataclass(frozen=True)
class Config:
    cluster_name: str
    version: str
    has_accounting: bool
    enforced: frozenset[str]
    """The words of AccountingStorageEnforce, with those that they imply."""
    settings: Settings

    @property
    def enforces_accounts(self) -> bool:
        return "associations" in self.enforced


def read_config(shell: Shell) -> Config:
    listing = output_of("scontrol", call(shell, "scontrol", "show", "config"))
    values = dict(re.findall(r"^(\w+) +=[ ]*(.*)$", listing, re.MULTILINE))
    if "ClusterName" not in values:
        raise CommandFailed("scontrol show config printed no ClusterName.")
    return Config(
        cluster_name=values["ClusterName"],
        version=values.get("SLURM_VERSION", ""),
        has_accounting="slurmdbd" in values.get("AccountingStorageType", ""),
        enforced=frozenset(values.get("AccountingStorageEnforce", "").split(",")),
        settings=_settings(values),
    )


def _settings(values: dict[str, str]) -> Settings:
    return Settings(
        enforced=fields.names(values.get("AccountingStorageEnforce", "")),
        partition_limits=values.get("EnforcePartLimits", "NO"),
        counts_memory="MEMORY" in values.get("SelectTypeParameters", "").upper(),
        shares_nodes=values.get("SelectType") != "select/linear",
        bills_largest="MAX_TRES" in values.get("PriorityFlags", ""),
        memory=fields.memory_settings(values),
    )
