"""qstat -Q: each queue's route, defaults and lists of who may use it."""

from typing import Any

from clusters.schedulers.pbs import acl, limits, units
from clusters.schedulers.pbs.commands import Record, Records, call, records
from clusters.schedulers.pbs.server import Server
from clusters.schedulers.values import PartitionReport
from clusters.shell import Shell


def read_queues(shell: Shell, *names: str) -> Records:
    return records("qstat", call(shell, "qstat", "-Q", "-f", *names), "Queue: ", "queue_type")


def describe(
    queues: Records, server: Server, host: acl.Host, reservations: dict[str, dict[str, Any]]
) -> list[PartitionReport]:
    return [_partition(name, queue, server.attributes, host, reservations.get(name)) for name, queue in queues.items()]


def runs_jobs(queue: Record) -> bool:
    return queue["queue_type"].lower().startswith("e")


def entries(record: Record, key: str) -> list[str]:
    return [entry.strip() for entry in record.get(key, "").split(",") if entry.strip()]


def in_force(queue: Record, kind: str) -> list[str]:
    """The list of each user, group or host. One that is in force and empty admits nobody."""
    return entries(queue, f"acl_{kind}s") if queue.get(f"acl_{kind}_enable") == "True" else ["+"]


def takes_from(queue: Record, host: acl.Host, server: Record) -> bool:
    listed = in_force(queue, "host")
    return listed == ["+"] or acl.admits_host(listed, host, server.get("server_host", ""))


def _partition(
    name: str, queue: Record, server: Record, host: acl.Host, reservation: dict[str, Any] | None
) -> PartitionReport:
    found = limits.of_queue(queue, server, runs_jobs=runs_jobs(queue))
    longest = next((limit.value for limit in found if (limit.scope, limit.amount) == ("job", "time_seconds")), None)
    defaults = _defaults(queue, server)
    users, groups = in_force(queue, "user"), in_force(queue, "group")
    named = [user for user in dict.fromkeys(map(acl.user_in, users)) if user]
    admitted = [user for user in named if acl.admits_user(users, user, host)]
    allowed_users = None if acl.admits_others(users) else admitted
    accepts, starts = queue.get("enabled") == "True", queue.get("started") == "True"
    return PartitionReport(
        name=name,
        is_default=name == server.get("default_queue"),
        is_hidden=reservation is not None,
        accepts_jobs=accepts,
        starts_jobs=starts and server.get("scheduling") != "False",
        raw_state=f"{'enabled' if accepts else 'disabled'}, {'started' if starts else 'stopped'}",
        max_seconds=longest,
        default_seconds=defaults["job"].get("time_seconds") if runs_jobs(queue) else None,
        max_nodes=None,
        allowed_users=allowed_users if groups and takes_from(queue, host, server) else [],
        denied_users=[user for user in named if acl.denies(acl.entry_for(users, user, host) or "")],
        allowed_groups=[] if acl.admits_others(groups) else [g.lstrip("+") for g in groups if not acl.denies(g)],
        group_rules=groups if any(map(acl.denies, groups)) else [],
        destinations=entries(queue, "route_destinations"),
        is_routed_only=queue.get("from_route_only") == "True",
        limits=found,
        defaults=defaults,
        in_use=limits.assigned(queue, server),
        reservation=reservation,
    )


def _defaults(queue: Record, server: Record) -> dict[str, Any]:
    """Where there is no default, PBS takes the maximum for one."""
    both = server | queue
    return {
        "job": units.amounts_in(both, "resources_max") | units.amounts_in(both, "resources_default"),
        "chunk": units.amounts_in(both, "default_chunk"),
        "place": both.get("resources_default.place", ""),
    }
