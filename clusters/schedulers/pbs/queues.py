"""qstat -Q: each queue's route, limits and list of users."""

import re
from collections.abc import Iterator

from clusters.schedulers.pbs import units
from clusters.schedulers.pbs.commands import Record, Records, call, records
from clusters.schedulers.pbs.server import Server
from clusters.schedulers.values import Limit, PartitionReport, Scope
from clusters.shell import Shell

RESERVATION = re.compile(r"[RSM]\d+")
ENTITY = re.compile(r"\[\s*([uo]):\s*\"?([^=\"\s\[]+)\"?\s*=\s*(\w+)\s*\]")
PLAIN_LIMITS = {
    "resources_min": Scope.LEAST,
    "resources_max": Scope.JOB,
    "max_array_size": Scope.JOB,
    "max_user_res": Scope.USER,
    "max_user_run": Scope.USER,
    "resources_available": Scope.ALL,
    "max_running": Scope.ALL,
}
ENTITY_LIMITS = ("max_run", "max_run_res", "max_queued_res")


def read_queues(shell: Shell, *names: str) -> Records:
    return records("qstat", call(shell, "qstat", "-Q", "-f", *names), "Queue: ", "queue_type")


def describe(queues: Records, server: Server) -> list[PartitionReport]:
    return [_partition(name, queue, server.attributes) for name, queue in queues.items()]


def runs_jobs(queue: Record) -> bool:
    return queue["queue_type"].lower().startswith("e")


def entries(record: Record, key: str) -> list[str]:
    return [entry.strip() for entry in record.get(key, "").split(",") if entry.strip()]


def user_in(entry: str) -> str:
    """An entry of a list is [+|-]user[@host]. The portal has one host to submit from, and supposes it is meant."""
    return entry.lstrip("+-").partition("@")[0]


def _partition(name: str, queue: Record, server: Record) -> PartitionReport:
    # The server's maximum counts where the queue has none. Its other limits hold as well as the queue's.
    inherited = {key: value for key, value in server.items() if not (key.startswith("resources_max.") and key in queue)}
    limits = [*_limits(queue, "queue"), *(_limits(inherited, "server") if runs_jobs(queue) else ())]
    longest = next((limit.value for limit in limits if (limit.scope, limit.amount) == ("job", "time_seconds")), None)
    default = (server | queue).get("resources_default.walltime")
    users = entries(queue, "acl_users") if queue.get("acl_user_enable") == "True" else ["+"]
    groups = entries(queue, "acl_groups") if queue.get("acl_group_enable") == "True" else ["+"]
    accepts, starts = queue.get("enabled") == "True", queue.get("started") == "True"
    return PartitionReport(
        name=name,
        is_default=name == server.get("default_queue"),
        is_hidden=bool(RESERVATION.fullmatch(name)),
        accepts_jobs=accepts,
        starts_jobs=starts,
        raw_state=f"{'enabled' if accepts else 'disabled'}, {'started' if starts else 'stopped'}",
        max_seconds=longest,
        default_seconds=(units.or_none(units.read_time, default) or longest) if runs_jobs(queue) else None,
        max_nodes=None,
        # A list that is in force and empty admits nobody.
        allowed_users=_admitted(users) if groups else [],
        denied_users=[user_in(entry) for entry in users if entry[0] == "-" and entry != "-"],
        allowed_groups=_admitted(groups) or [],
        destinations=entries(queue, "route_destinations"),
        is_routed_only=queue.get("from_route_only") == "True",
        limits=limits,
    )


def _admitted(listed: list[str]) -> list[str] | None:
    return None if "+" in listed else [user_in(entry) for entry in listed if entry[0] != "-"]


def _limits(record: Record, source: str) -> Iterator[Limit]:
    for key, text in record.items():
        kind, _, resource = key.partition(".")
        amount, read = units.AMOUNTS.get(resource, ("", int)) if resource else ("jobs", units.read_count)
        amount = "array_size" if kind == "max_array_size" else amount
        if kind in PLAIN_LIMITS:
            found = [(PLAIN_LIMITS[kind], "", text)]
        else:
            found = [
                (Scope.ALL, "", most) if entity == "o" else (Scope.USER, name.replace("PBS_GENERIC", ""), most)
                for entity, name, most in (ENTITY.findall(text) if kind in ENTITY_LIMITS else ())
            ]
        for scope, user, most in found:
            if amount and (value := units.or_none(read, most)) is not None:
                yield Limit(scope, amount, value, user, f"{source} {kind}")
