"""sinfo."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence

from clusters.schedulers.slurm import fields
from clusters.schedulers.slurm.commands import OPTION_VARIABLES, Table, call
from clusters.schedulers.values import MAX_AMOUNT, MAX_COUNT, NodeReport, NodeState
from clusters.shell import Command, Result, Shell, bash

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
EACH_NODE = 'for name in "${@:2}"; do sinfo --all --Node --noheader "$1" --nodes="$name" || exit; done'
MAX_NODES = 100_000
MAX_BRACKETS = 8
MAX_NAME_LENGTH = 255
GPU = re.compile(r"(?:gres[:/])?gpu(?::(?P<model>[^:]+))??(?::no_consume)?(?::(?P<count>\d+))?")

# Shards and MPS: 22.05 lists the GPUs in use, as (IDX:0,2-3), and later releases each GPU's share, as (4/4,0/4).
SHARED = re.compile(r"(?:^|,)(?:gres[:/])?(?:shard|mps)(?::(?P<model>\(null\)|[^:,()]+))?:\d+\((?P<detail>[^()]*)\)")


def list_nodes(shell: Shell) -> list[NodeReport]:
    table = Table("sinfo", COLUMNS)
    result = call(shell, "sinfo", "--all", "--Node", "--noheader", table.format_option)
    return _nodes_in(table, result)


def named_nodes(shell: Shell, names: Sequence[str]) -> list[NodeReport]:
    """Asked for several names at once, sinfo would only filter its usual list."""
    table = Table("sinfo", COLUMNS)
    command = Command(bash(EACH_NODE, table.format_option, *names), unset_prefixes=OPTION_VARIABLES)
    return _nodes_in(table, shell.run(command))


def address_of(shell: Shell, name: str) -> str:
    """NodeAddr, which for a cloud node is new at each boot."""
    table = Table("sinfo", ("NodeAddr",))
    result = call(shell, "sinfo", "--all", "--Node", "--noheader", f"--nodes={name}", table.format_option)
    return next(iter(table.read(result, lambda row: fields.text(row["NodeAddr"]))), "") or name


def _nodes_in(table: Table, result: Result) -> list[NodeReport]:
    nodes: dict[str, NodeReport] = {}
    # A node has a row for each of its partitions.
    for row in filter(None, table.read(result, parse_row)):
        if nodes.setdefault(row.name, row) is not row:
            nodes[row.name].partitions.extend(row.partitions)
    return list(nodes.values())


def parse_row(row: dict[str, str]) -> NodeReport | None:
    if not fields.text(row["NodeList"]):
        return None  # A partition with no nodes.
    used, _idle, _other, total = map(fields.whole, row["CPUsState"].split("/"))
    return NodeReport(
        name=row["NodeList"],
        state=node_state(row["StateComplete"]),
        raw_state=row["StateComplete"],
        reason=fields.text(row["Reason"]),
        partitions=[row["PartitionName"]],
        features=fields.names(row["Features"]),
        cpus=total,
        cpus_used=used,
        memory_mib=fields.whole(row["Memory"], MAX_AMOUNT),
        memory_used_mib=fields.whole(row["AllocMem"], MAX_AMOUNT),
        gpus=gpus_by_model(row["Gres"]),
        gpus_used=gpus_in_use(row["Gres"], row["GresUsed"]),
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
    for entry in re.sub(r"\([^()]*\)", "", gres.replace(":(null)", "")).split(","):
        if match := GPU.fullmatch(entry):
            counts[match["model"] or ""] += int(match["count"] or 1)
    return {model: min(count, MAX_COUNT) for model, count in counts.items() if count}


def gpus_in_use(gres: str, gres_used: str) -> dict[str, int]:
    """A GPU of which a job holds a shard, or a share under MPS, cannot be given whole to another."""
    present, used = gpus_by_model(gres), Counter(gpus_by_model(gres_used))
    for shared in SHARED.finditer(gres_used):
        left = _gpus_shared(shared["detail"])
        for model in [shared["model"]] if shared["model"] in present else present:
            taken = max(min(left, present[model] - used[model]), 0)
            used[model] += taken
            left -= taken
    return {model: count for model, count in used.items() if count}


def _gpus_shared(detail: str) -> int:
    if detail.startswith("IDX:"):
        return sum(len(run) for run, _width in _runs(detail))
    return sum(bool(share.partition("/")[0].strip("0")) for share in detail.split(",") if "/" in share)


def expand(node_list: str) -> list[str]:
    """The names in such as cn[01-03,07],rack[1-2]-gpu[1-4]. A pattern that would pass MAX_NODES stays folded."""
    names: list[str] = []
    for pattern in re.findall(r"(?>[^,\[]++|\[[^\[\]]*+\])++", node_list):
        names += _names_in(pattern, MAX_NODES - len(names)) or [pattern]
    return names


def _names_in(pattern: str, most: int) -> list[str] | None:
    parts = re.split(r"\[([^\]]*)\]", pattern)
    if len(parts) > 2 * MAX_BRACKETS + 1 or sum(map(len, parts[::2])) > MAX_NAME_LENGTH:
        return None
    brackets = [_runs(part) for part in parts[1::2]]
    if not 0 < math.prod(sum(len(run) for run, _width in runs) for runs in brackets) <= most:
        return None
    choices = [[part] for part in parts]
    choices[1::2] = [[str(number).zfill(width) for run, width in runs for number in run] for runs in brackets]
    return list(map("".join, itertools.product(*choices)))


def _runs(bracket: str) -> list[tuple[range, int]]:
    """Each with the width of its numbers."""
    found = re.findall(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", bracket)
    return [(range(int(first), int(last or first) + 1), len(first)) for first, last in found]
