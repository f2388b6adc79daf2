"""scontrol show partition, whose values hold no free text."""

import re

from clusters.schedulers.slurm import fields
from clusters.schedulers.slurm.commands import call, output_of
from clusters.schedulers.values import MAX_AMOUNT, PartitionReport
from clusters.shell import CommandFailed, Shell


def list_partitions(shell: Shell) -> list[PartitionReport]:
    return parse(output_of("scontrol", call(shell, "scontrol", "--all", "--oneliner", "show", "partition")))


def parse(listing: str) -> list[PartitionReport]:
    lines = [line for line in listing.splitlines() if line.strip() and not line.startswith("No partitions")]
    try:
        return [_partition(fields.key_values(line)) for line in lines]
    except KeyError as missing:
        raise CommandFailed(f"scontrol show partition printed no {missing}.") from None


def _partition(values: dict[str, str]) -> PartitionReport:
    return PartitionReport(
        name=values["PartitionName"],
        is_default=values["Default"] == "YES",
        is_hidden=values["Hidden"] == "YES",
        # A partition that is DOWN still queues jobs.
        accepts_jobs=values["State"] in ("UP", "DOWN"),
        starts_jobs=values["State"] in ("UP", "DRAIN"),
        is_preemptible=not set(values.get("PreemptMode", "OFF").split(",")) <= {"OFF", "GANG"},
        raw_state=values["State"],
        max_seconds=fields.seconds(values["MaxTime"]),
        default_seconds=fields.seconds(values["DefaultTime"]),
        max_nodes=fields.limit(values["MaxNodes"]),
        allowed_accounts=fields.names(values.get("AllowAccounts", "")),
        denied_accounts=fields.names(values.get("DenyAccounts", "")),
        allowed_groups=fields.names(values.get("AllowGroups", "")),
        allowed_qos=fields.names(values.get("AllowQos", "")),
        denied_qos=fields.names(values.get("DenyQos", "")),
        qos=fields.text(values.get("QoS", "")),
        node_list=fields.text(values.get("Nodes", "")),
        min_nodes=fields.limit(values.get("MinNodes", "")) or 0,
        memory=fields.memory_settings(values),
        billing_weights=_weights(values.get("TRESBillingWeights", "")),
        is_exclusive=values.get("OverSubscribe") == "EXCLUSIVE" or values.get("Exclusive") == "NODE",
        is_root_only=values.get("RootOnly") == "YES",
        needs_reservation=values.get("ReqResv") == "YES",
        max_cpus_per_node=fields.limit(values.get("MaxCPUsPerNode", "")),
        max_memory_mib=fields.limit(values.get("MaxMemPerNode", ""), MAX_AMOUNT),
    )


def _weights(listing: str) -> dict[str, float]:
    """From CPU=1.0,Mem=0.25G, where G makes it the weight of a GiB instead of a MiB."""
    weights = {}
    for entry in listing.lower().split(","):
        if found := re.fullmatch(rf"([^=]+)=({fields.DECIMAL})([kmgtp]?)", entry):
            unit = "m" if found[1] == "mem" else " "
            steps = " kmgtp".index(found[3] or unit) - " kmgtp".index(unit)
            weights[found[1]] = float(found[2]) / 1024.0**steps
    return weights
