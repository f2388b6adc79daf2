"""scontrol show reservation."""

from clusters.schedulers.slurm import fields, nodes
from clusters.schedulers.slurm.commands import call, output_of
from clusters.schedulers.values import Outage, Reservation
from clusters.shell import Shell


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
