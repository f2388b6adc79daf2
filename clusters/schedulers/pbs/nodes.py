"""pbsnodes, by vnode: merged into hosts, their values would read <various>."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain
from typing import Any

from anyascii import anyascii

from clusters.schedulers.pbs import units
from clusters.schedulers.pbs.commands import Record, Records, call, output_of, records
from clusters.schedulers.pbs.placement import OF_A_VNODE
from clusters.schedulers.pbs.queues import entries, runs_jobs
from clusters.schedulers.values import NodeReport, NodeState
from clusters.shell import CommandFailed, Shell

AVAILABLE = "resources_available."
DOWN = {"down", "state-unknown", "stale", "unresolvable"}
FULL = {"job-busy", "job-exclusive", "busy"}
TAKING_JOBS = (NodeState.IDLE, NodeState.MIXED, NodeState.POWERED_OFF, NodeState.BOOTING)


def address_of(shell: Shell, name: str) -> str:
    """The host of the vnode's daemon. A vnode's own name need not be in DNS."""
    vnode = records("pbsnodes", call(shell, "pbsnodes", "-v", name), "", "state").get(name, {})
    return vnode.get("Mom", name).partition(",")[0]


def list_nodes(shell: Shell, queues: Records, reservations: dict[str, dict[str, Any]]) -> list[NodeReport]:
    result = call(shell, "pbsnodes", "-a", "-v")
    if "Server has no node list" in result.message:
        return []
    vnodes = records("pbsnodes", result, "", "state")
    with_own_vnodes = {vnode["queue"] for vnode in vnodes.values() if "queue" in vnode}

    def serves(name: str, vnode: Record, queue: str) -> bool:
        """A vnode that names a queue serves that alone, and a queue that is named so uses no others."""
        if queue in reservations:
            return name in reservations[queue]["vnodes"]
        return vnode.get("queue") == (queue if queue in with_own_vnodes else None) and _has_tags(vnode, queues[queue])

    running = [queue for queue in queues if runs_jobs(queues[queue])]
    order = _in_order_of_trial(vnodes)
    nodes = {
        name: _node(name, vnode, [queue for queue in running if serves(name, vnode, queue)], order[name])
        for name, vnode in vnodes.items()
    }
    for resource in OF_A_VNODE:
        _share_out(nodes, vnodes, resource)
    on_host = Counter(node.host for node in nodes.values())
    # A host with several vnodes has one more, which holds nothing. One that has never answered shows no cores either.
    return [
        node
        for node in nodes.values()
        if node.cpus or node.gpus or node.memory_mib or (node.state is NodeState.DOWN and on_host[node.host] == 1)
    ]


def set_offline(shell: Shell, vnode: str, reason: str | None) -> None:
    """None brings it back. By qmgr, since pbsnodes takes only whole hosts; its language has no safe way to quote."""
    if not re.fullmatch(r"[\w.\[\]-]+", vnode, re.ASCII):
        raise CommandFailed(f"{vnode!r} is not a name that qmgr can be given.")
    # Within one kind of quote, only the other kind can stand.
    plain = anyascii(reason or "")
    outer, inner = ("'", '"') if '"' in plain else ('"', "'")
    comment = " ".join(re.findall(rf"[\w.,:()/+{inner}-]+", plain))[:80]
    changes = [f"set node {vnode} state {'-=' if reason is None else '+='} offline"]
    changes += [f"set node {vnode} comment = {outer}{comment}{outer}" if comment else f"unset node {vnode} comment"]
    for change in changes:
        output_of("qmgr", call(shell, "qmgr", "-c", change))


def _in_order_of_trial(vnodes: Records) -> dict[str, int]:
    """Host by host. Unless its node_sort_key was changed, the scheduler goes by priority, and then as listed."""
    by_host = defaultdict(list)
    for name in sorted(vnodes, key=lambda name: -(units.or_none(int, vnodes[name].get("Priority")) or 0)):
        by_host[vnodes[name].get(f"{AVAILABLE}host", name)].append(name)
    return {name: place for place, name in enumerate(chain.from_iterable(by_host.values()))}


def _share_out(nodes: dict[str, NodeReport], vnodes: Records, resource: str) -> None:
    """A value of @NAME means that the vnode draws on that one's. Each is shown with an even part, so sums are right."""
    borrowers = defaultdict(list)
    for name, vnode in vnodes.items():
        if (value := vnode.get(AVAILABLE + resource, "")).startswith("@") and value[1:] in vnodes:
            borrowers[value[1:]].append(name)
    amount = units.AMOUNTS[resource][0]
    for lender, names in borrowers.items():
        total, used = _amounts(vnodes[lender], resource)
        # The scheduler counts all that a vnode holds as taken while that vnode takes no jobs.
        taken = used if nodes[lender].state in TAKING_JOBS else total
        pool = {"of": lender, "total": total, "used": taken}
        sharers = [lender, *names] if nodes[lender].cpus and resource != "ncpus" else names
        nodes[lender] = _with_amount(nodes[lender], amount, 0, 0)
        for place, name in enumerate(sharers):
            gone = taken if nodes[name].state in TAKING_JOBS else used
            node = _with_amount(nodes[name], amount, _part(total, place, sharers), _part(gone, place, sharers))
            pools = node.placement.get("pools", {}) | {amount: pool}
            nodes[name] = replace(node, placement=node.placement | {"pools": pools})


def _part(whole: int, place: int, sharers: list[str]) -> int:
    each, rest = divmod(whole, len(sharers))
    return each + 1 if place < rest else each


def _with_amount(node: NodeReport, amount: str, total: int, used: int) -> NodeReport:
    if amount == "gpus":
        return replace(node, gpus={"": total} if total else {}, gpus_used={"": used} if used else {})
    if amount == "cpus":
        return replace(node, cpus=total, cpus_used=used)
    return replace(node, memory_mib=total, memory_used_mib=used)


def _amounts(vnode: Record, resource: str) -> list[int]:
    """How much it has, and how much of that is assigned."""
    read = units.AMOUNTS[resource][1]
    return [units.or_none(read, vnode.get(f"resources_{kind}.{resource}")) or 0 for kind in ("available", "assigned")]


def _has_tags(vnode: Record, queue: Record) -> bool:
    """Most sites tie vnodes to queues by a resource, such as Qlist, that the queue adds to every chunk."""
    return all(
        value in (entries(vnode, AVAILABLE + key.partition(".")[2]) or ["False"])
        for key, value in queue.items()
        if key.startswith("default_chunk.") and not _is_amount(value)
    )


def _is_amount(value: str) -> bool:
    return bool(units.SIZE.fullmatch(value))


def _node(name: str, vnode: Record, queues: list[str], order: int) -> NodeReport:
    cpus, cpus_used = _amounts(vnode, "ncpus")
    memory, memory_used = _amounts(vnode, "mem")
    gpus, gpus_used = _amounts(vnode, "ngpus")
    return NodeReport(
        name=name,
        host=vnode.get(f"{AVAILABLE}host", name),
        state=node_state(vnode["state"], is_busy=bool(vnode.get("jobs"))),
        raw_state=vnode["state"],
        reason=vnode.get("comment", ""),
        partitions=queues,
        features=[
            f"{key.removeprefix(AVAILABLE)}={value}"
            for key in vnode
            if key.startswith(AVAILABLE) and key.removeprefix(AVAILABLE) not in ("host", "vnode")
            for value in entries(vnode, key)
            if not _is_amount(value) and value[0] != "@"
        ],
        cpus=cpus,
        cpus_used=cpus_used,
        memory_mib=memory,
        memory_used_mib=memory_used,
        gpus={"": gpus} if gpus else {},
        gpus_used={"": gpus_used} if gpus_used else {},
        placement={"sharing": vnode.get("sharing", "default_shared"), "order": order, "is_tied": "queue" in vnode},
    )


def node_state(raw_state: str, *, is_busy: bool) -> NodeState:
    """To PBS a vnode is free while any core is."""
    states = set(raw_state.lower().split(","))
    if "sleep" in states and "offline" not in states:
        return NodeState.POWERED_OFF
    if states & {"provisioning", "wait-provisioning"}:
        return NodeState.BOOTING
    if states & DOWN:
        return NodeState.DOWN
    if "offline" in states:
        return NodeState.DRAINING if is_busy else NodeState.DRAINED
    if states & FULL:
        return NodeState.ALLOCATED
    if "free" not in states:
        return NodeState.RESERVED
    return NodeState.MIXED if is_busy else NodeState.IDLE
