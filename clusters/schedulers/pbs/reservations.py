"""pbs_rstat: the reservations that are for maintenance. The others are met as queues."""

import re

from clusters.schedulers.pbs.commands import call, output_of
from clusters.schedulers.pbs.reports import VNODE, moment
from clusters.schedulers.values import Outage
from clusters.shell import Shell


def list_outages(shell: Shell) -> list[Outage]:
    blocks = output_of("pbs_rstat", call(shell, "pbs_rstat", "-f")).split("\n\n")
    records = (dict(re.findall(r"^([\w. ]+?)(?::| =) (.*)", block, re.MULTILINE)) for block in blocks)
    return [
        Outage(record.get("Reserve_Name", "NULL").replace("NULL", "") or record["Resv ID"], start, end, nodes)
        for record in records
        if record.get("Resv ID", "").startswith("M")
        and (start := moment(record.get("reserve_start")))
        and (end := moment(record.get("reserve_end")))
        and (nodes := VNODE.findall(record.get("resv_nodes", "")))
    ]
