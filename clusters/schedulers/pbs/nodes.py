"""pbsnodes, by vnode: merged into hosts, their values would read <various>."""

import re

from anyascii import anyascii

from clusters.schedulers.pbs import units
from clusters.schedulers.pbs.commands import Record, Records, call, output_of, records
from clusters.schedulers.pbs.queues import entries, runs_jobs
from clusters.schedulers.values import NodeReport, NodeState
from clusters.shell import CommandFailed, Shell

AVAILABLE = "resources_available."
DOWN = {"down", "state-unknown", "stale", "unresolvable"}
FULL = {"job-busy", "job-exclusive", "busy"}


def list_nodes(shell: Shell, queues: Records) -> list[NodeReport]:
    result = call(shell, "pbsnodes", "-a", "-v")
    if "Server has no node list" in result.message:
        return []
    vnodes = records("pbsnodes", result, "", "state")
    with_own_vnodes = {vnode["queue"] for vnode in vnodes.values() if "queue" in vnode}

    def queues_of(vnode: Record) -> list[str]:
        """A vnode that names a queue serves that alone, and a queue that is named so uses no others."""
        return [
            name
            for name, queue in queues.items()
            if runs_jobs(queue)
            and vnode.get("queue") == (name if name in with_own_vnodes else None)
            and _has_tags(vnode, queue)
        ]

    nodes = (_node(name, vnode, queues_of(vnode)) for name, vnode in vnodes.items())
    # A host with several vnodes has one more, which holds nothing.
    return [node for node in nodes if node.cpus or (node.state is NodeState.DOWN and _is_whole(vnodes[node.name]))]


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


def _is_whole(vnode: Record) -> bool:
    return "in_multivnode_host" not in vnode


def _has_tags(vnode: Record, queue: Record) -> bool:
    """Most sites tie vnodes to queues by a resource, such as Qlist, that the queue adds to every chunk."""
    return all(
        value in (entries(vnode, AVAILABLE + key.partition(".")[2]) or ["False"])
        for key, value in queue.items()
        if key.startswith("default_chunk.") and not _is_amount(value)
    )


def _is_amount(value: str) -> bool:
    return bool(units.SIZE.fullmatch(value))


def _node(name: str, vnode: Record, queues: list[str]) -> NodeReport:
    def amounts(resource: str) -> list[int]:
        read = units.AMOUNTS[resource][1]
        return [
            units.or_none(read, vnode.get(f"resources_{kind}.{resource}")) or 0 for kind in ("available", "assigned")
        ]

    (cpus, cpus_used), (memory, memory_used), (gpus, gpus_used) = map(amounts, ("ncpus", "mem", "ngpus"))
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
