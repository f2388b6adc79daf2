"""pbs_rstat: each reservation, with its queue and its vnodes. Those for maintenance are also announced."""

import re
from typing import Any

from clusters.schedulers.pbs import placement
from clusters.schedulers.pbs.commands import Record, Records, call, output_of
from clusters.schedulers.pbs.reports import moment
from clusters.schedulers.values import Outage
from clusters.shell import Shell

# A site's own queue can have such a name too, as R740 for a kind of server.
QUEUE_NAME = re.compile(r"[RSM]\d+")


def by_queue(shell: Shell, queues: Records) -> dict[str, dict[str, Any]]:
    """As PartitionReport.reservation has them."""
    if not any(map(QUEUE_NAME.fullmatch, queues)):
        return {}
    return {record["queue"]: _reservation(record) for record in _read(shell) if "queue" in record}


def list_outages(shell: Shell) -> list[Outage]:
    return [
        Outage(record.get("Reserve_Name", "NULL").replace("NULL", "") or record["Resv ID"], start, end, nodes)
        for record in _read(shell)
        if record.get("Resv ID", "").startswith("M")
        and (start := moment(record.get("reserve_start")))
        and (end := moment(record.get("reserve_end")))
        and (nodes := list(placement.by_vnode(record.get("resv_nodes", ""))))
    ]


def _read(shell: Shell) -> list[Record]:
    blocks = output_of("pbs_rstat", call(shell, "pbs_rstat", "-f")).split("\n\n")
    return [dict(re.findall(r"^([\w. ]+?)(?::| =) (.*)", block, re.MULTILINE)) for block in blocks]


def _reservation(record: Record) -> dict[str, Any]:
    start = moment(record.get("reserve_start"))
    return {
        "starts_at": start.timestamp() if start else 0,
        "has_begun": record.get("reserve_state") in ("RESV_RUNNING", "RESV_BEING_DELETED"),
        "place": record.get("Resource_List.place", ""),
        "vnodes": {name: dict(given) for name, given in placement.by_vnode(record.get("resv_nodes", "")).items()},
        "taken": {},
    }
