"""sinfo."""

import itertools
import re
from collections import Counter

from clusters.schedulers.slurm import fields
from clusters.schedulers.slurm.commands import Table, call
from clusters.schedulers.values import NodeReport, NodeState
from clusters.shell import Shell

COLUMNS = (
    "NodeList",
    "PartitionName",
    "StateComplete",
    "CPUsState",
    "Memory",
    "AllocMem",
    "Gres",
    "GresUsed",
    "Features",
    "Reason",
)
GPU = re.compile(r"(?:gres[:/])?gpu(?::(?P<model>[^:]+))??(?::no_consume)?(?::(?P<count>\d+))?")


def list_nodes(shell: Shell) -> list[NodeReport]:
    table = Table("sinfo", COLUMNS)
    result = call(shell, "sinfo", "--all", "--Node", "--noheader", table.format_option)
    nodes: dict[str, NodeReport] = {}
    # A node has a row for each of its partitions.
    for row in filter(None, table.read(result, parse_row)):
        if nodes.setdefault(row.name, row) is not row:
            nodes[row.name].partitions.extend(row.partitions)
    return list(nodes.values())


def parse_row(row: dict[str, str]) -> NodeReport | None:
    if not fields.text(row["NodeList"]):
        return None  # A partition with no nodes.
    used, _idle, _other, total = map(int, row["CPUsState"].split("/"))
    return NodeReport(
        name=row["NodeList"],
        state=node_state(row["StateComplete"]),
        raw_state=row["StateComplete"],
        reason=fields.text(row["Reason"]),
        partitions=[row["PartitionName"]],
        features=fields.names(row["Features"]),
        cpus=total,
        cpus_used=used,
        memory_mib=int(row["Memory"]),
        memory_used_mib=int(row["AllocMem"]),
        gpus=gpus_by_model(row["Gres"]),
        gpus_used=gpus_by_model(row["GresUsed"]),
    )


def node_state(raw_state: str) -> NodeState:
    base, *flags = raw_state.lower().split("+")
    busy = base in ("mixed", "allocated") or "completing" in flags
    if base not in ("idle", "mixed", "allocated") or "invalid_reg" in flags:
        return NodeState.DOWN
    if "drain" in flags or "fail" in flags:
        return NodeState.DRAINING if busy else NodeState.DRAINED
    is_booting = "powering_up" in flags or "reboot_issued" in flags
    is_off = "powered_down" in flags or "powering_down" in flags
    # A cloud node does not respond while it is off or booting, and is not broken for that.
    if "not_responding" in flags and not (is_booting or is_off):
        return NodeState.DOWN
    if "reserved" in flags or "maintenance" in flags or "maint" in flags:
        return NodeState.RESERVED
    if is_booting:
        return NodeState.BOOTING
    return NodeState.POWERED_OFF if is_off else NodeState(base)


def gpus_by_model(gres: str) -> dict[str, int]:
    """From gpu:a100:4(S:0-1),gpu:t4:2(IDX:0,2), where other resources may stand between."""
    counts: Counter[str] = Counter()
    for entry in re.sub(r"\([^)]*\)", "", gres.replace(":(null)", "")).split(","):
        if match := GPU.fullmatch(entry):
            counts[match["model"] or ""] += int(match["count"] or 1)
    return dict(+counts)


def expand(node_list: str) -> list[str]:
    """The names in such as cn[01-03,07],rack[1-2]-gpu[1-4]."""
    names: list[str] = []
    for pattern in re.findall(r"(?:[^,\[]|\[[^\]]*\])+", node_list):
        parts = re.split(r"\[([^\]]*)\]", pattern)
        choices = [_numbers(part) if index % 2 else [part] for index, part in enumerate(parts)]
        names += map("".join, itertools.product(*choices))
    return names


def _numbers(ranges: str) -> list[str]:
    return [
        str(number).zfill(len(first))
        for first, last in re.findall(r"(\d+)(?:-(\d+))?", ranges)
        for number in range(int(first), int(last or first) + 1)
    ]
