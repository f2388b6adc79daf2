"""The settings of a PBS site that change what the portal can do."""

from collections.abc import Iterator

from clusters.schedulers.pbs import privacy
from clusters.schedulers.pbs.commands import Records
from clusters.schedulers.pbs.server import Server
from clusters.schedulers.site import SiteSetting

# A server that has one of these anywhere refuses the newer kind, to which max_queued belongs.
OLD_LIMITS = (
    *("max_running", "max_user_run", "max_group_run", "max_user_res", "max_group_res", "max_queuable"),
    *("max_user_run_soft", "max_group_run_soft", "max_user_res_soft", "max_group_res_soft"),
)


def review(server: Server, queues: Records, operator: str) -> Iterator[SiteSetting]:
    private = privacy.read(server, operator)
    if private.jobs:
        yield _turning_on("query_other_jobs", "private_jobs")
    if private.blinds_operator:
        line = f'qmgr -c "set server operators += {operator}@$(hostname -f)"'
        yield SiteSetting(f"operators = {server.attributes.get('operators', '')}".strip(), "blind", line)
    if not server.keeps_history:
        yield _turning_on("job_history_enable", "no_history")
    if server.attributes.get("scheduling") != "True":
        yield _turning_on("scheduling", "no_scheduling")
    for name, queue in queues.items():
        if queue.get("acl_users") and queue.get("acl_user_enable") != "True":
            yield _turning_on("acl_user_enable", "idle_list", f"queue {name}")
    for place, record in {"server": server.attributes, **{f"queue {name}": queues[name] for name in queues}}.items():
        for name, value in record.items():
            if name.partition(".")[0] in OLD_LIMITS:
                yield SiteSetting(f"{place}: {name} = {value}", "old_limits", f"qmgr -c 'unset {place} {name}'")


def _turning_on(name: str, effect: str, place: str = "server") -> SiteSetting:
    return SiteSetting(f"{place}: {name} = False", effect, f"qmgr -c 'set {place} {name} = True'")
