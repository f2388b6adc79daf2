"""What may be asked for besides a partition: each user's accounts and QOS, their limits, and reservations."""

from collections.abc import Sequence

from clusters.schedulers.slurm import fields, nodes
from clusters.schedulers.slurm.commands import call, output_of, sacctmgr_rows
from clusters.schedulers.values import Entitlement, Outage, Qos, Reservation
from clusters.shell import CommandFailed, Shell

RESOURCES = {"cpu": "cpus", "node": "nodes", "gres/gpu": "gpus", "mem": "memory_mib"}


def list_entitlements(shell: Shell, cluster: str) -> list[Entitlement]:
    query, columns = (
        ["user", "withassoc", f"cluster={cluster}"],
        ["User", "Account", "QOS", "DefaultQOS", "DefaultAccount"],
    )
    return [
        Entitlement(user, account, fields.names(qos), default_qos, account == default_account)
        for user, account, qos, default_qos, default_account in sacctmgr_rows(shell, query, columns)
        if account
    ]


def list_qos(shell: Shell) -> list[Qos]:
    rows = sacctmgr_rows(
        shell, ["qos"], ["Name", "Flags", "MaxWall", "MaxJobsPU", "GrpJobs", "MaxTRES", "MaxTRESPU", "GrpTRES"]
    )
    try:
        return [_qos(*row) for row in rows]
    except ValueError as error:
        raise CommandFailed(f"sacctmgr printed a value that the portal cannot read: {error}") from error


def _qos(name: str, flags: str, wall: str, own_jobs: str, all_jobs: str, *resources: str) -> Qos:
    return Qos(
        name=name,
        limits=_limits(wall, resources),
        for_one_user=_limits("", resources[1:2]) | ({"jobs": fields.count(own_jobs)} if own_jobs else {}),
        for_all=_limits("", resources[2:]) | ({"jobs": fields.count(all_jobs)} if all_jobs else {}),
        beats_partition_qos="OverPartQOS" in flags,
        lifts_partition_time="PartitionTimeLimit" in flags,
    )


def _limits(wall: str, resource_lists: Sequence[str]) -> dict[str, int]:
    """One job can have no more than one user, or everyone together, may have."""
    limits = {"time_seconds": seconds} if (seconds := fields.seconds(wall)) else {}
    for entry in ",".join(resource_lists).split(","):
        resource, _, amount = entry.partition("=")
        if amount and (name := RESOURCES.get(resource)):
            value = fields.memory_in_tres(entry) if resource == "mem" else fields.count(amount)
            limits[name] = min(value, limits.get(name, value))
    return limits


def read_reservations(shell: Shell) -> list[dict[str, str]]:
    listing = output_of("scontrol", call(shell, "scontrol", "--oneliner", "show", "reservation"))
    return [fields.key_values(line) for line in listing.splitlines() if line.startswith("ReservationName=")]


def outages_in(rows: list[dict[str, str]]) -> list[Outage]:
    return [
        Outage(row["ReservationName"], start, end, nodes.expand(fields.text(row.get("Nodes", ""))))
        for row in rows
        if "MAINT" in row.get("Flags", "").split(",")
        and (start := fields.moment(row.get("StartTime", "")))
        and (end := fields.moment(row.get("EndTime", "")))
    ]


def reservations_in(rows: list[dict[str, str]]) -> list[Reservation]:
    return [
        Reservation(
            row["ReservationName"], *(fields.names(row.get(key, "")) for key in ("Users", "Groups", "Accounts"))
        )
        for row in rows
    ]
