"""The limits of a queue and of its server, and how much of each the jobs in the queue take."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from clusters.schedulers import indices
from clusters.schedulers.pbs import placement, units
from clusters.schedulers.pbs.commands import Record, call
from clusters.schedulers.values import (
    QUEUED_STATES,
    WAITING_STATES,
    JobKind,
    JobReport,
    JobState,
    Limit,
    PartitionReport,
    Scope,
)
from clusters.shell import Shell, bash

ENTITY = re.compile(r"\[\s*([ugpo]):\s*\"?([^=\"\s\[]+)\"?\s*=\s*(\w+)\s*\]")
ENTITIES = {"u": Scope.USER, "g": Scope.GROUP, "p": Scope.PROJECT, "o": Scope.ALL}
PLAIN_LIMITS = {
    "resources_min": Scope.LEAST,
    "resources_max": Scope.JOB,
    "max_array_size": Scope.JOB,
    "max_user_res": Scope.USER,
    "max_user_run": Scope.USER,
    "max_group_res": Scope.GROUP,
    "max_group_run": Scope.GROUP,
    "resources_available": Scope.ALL,
    "max_running": Scope.ALL,
}
# The server refuses a job that would pass one of these, and they count the jobs in these states.
ON_ENTRY = {
    **dict.fromkeys(("max_queued", "max_queued_res"), QUEUED_STATES),
    **dict.fromkeys(("queued_jobs_threshold", "queued_jobs_threshold_res"), WAITING_STATES),
}
ENTITY_LIMITS = ("max_run", "max_run_res", *ON_ENTRY)
RUNNING_STATES = (JobState.RUNNING, JobState.STARTING)
DEFAULT_PROJECT = "_pbs_project_default"
PRIMARY_GROUPS = 'for user; do echo "$user $(id -gn -- "$user" 2>/dev/null)"; done'

Use = dict[str, dict[str, dict[str, int]]]


def of_queue(queue: Record, server: Record, *, runs_jobs: bool) -> list[Limit]:
    """The server's maximum counts where the queue has none. Its other limits hold as well as the queue's."""
    inherited = {key: value for key, value in server.items() if not (key.startswith("resources_max.") and key in queue)}
    found = [*_limits(queue, "queue"), *_limits(inherited, "server")]
    return [
        limit for limit in found if runs_jobs or limit.scope in (Scope.LEAST, Scope.JOB) or is_checked_on_entry(limit)
    ]


def is_checked_on_entry(limit: Limit) -> bool:
    return limit.source.partition(" ")[2] in ON_ENTRY


def holder(scope: str, name: str) -> str:
    """Whose jobs a limit counts, as a key in PartitionReport.in_use."""
    return f"{scope} {name}"


def assigned(queue: Record, server: Record) -> Use:
    """PBS keeps its own count against resources_available."""
    return {
        f"{owner} resources_available": {holder(Scope.ALL, ""): units.amounts_in(record, "resources_assigned")}
        for owner, record in (("queue", queue), ("server", server))
        if units.amounts_in(record, "resources_available")
    }


def with_use(shell: Shell, partitions: list[PartitionReport], reports: list[JobReport]) -> list[PartitionReport]:
    """Each queue with what its jobs take of its limits, and of its reservation."""
    jobs = [report for report in reports if report.state in QUEUED_STATES]
    has_group_limit = any(limit.scope is Scope.GROUP for partition in partitions for limit in partition.limits)
    groups = _primary_groups(shell, {job.owner for job in jobs}) if has_group_limit and jobs else {}
    by_queue = defaultdict(list)
    for job in jobs:
        by_queue[job.partition].append(job)
    tallies: dict[tuple[str, str, Scope], dict[str, dict[str, int]]] = {}

    def use_of(partition: PartitionReport) -> Use:
        use: Use = defaultdict(dict)
        for source, scope in {(limit.source, limit.scope) for limit in partition.limits}:
            if scope in ENTITIES.values() and source not in partition.in_use:
                queue = partition.name if source.startswith("queue") else ""
                if (queue, source, scope) not in tallies:
                    tallies[queue, source, scope] = _tally(by_queue[queue] if queue else jobs, source, scope, groups)
                use[source] |= tallies[queue, source, scope]
        return partition.in_use | dict(use)

    reserved = {partition.name for partition in partitions if partition.reservation}
    ordinary = [job for job in jobs if job.partition not in reserved] if reserved else []
    return [
        replace(
            partition,
            in_use=use_of(partition),
            reservation=partition.reservation
            and _with_taken(partition.reservation, by_queue[partition.name], ordinary),
        )
        for partition in partitions
    ]


def _tally(jobs: list[JobReport], source: str, scope: Scope, groups: dict[str, str]) -> dict[str, dict[str, int]]:
    counted = ON_ENTRY.get(source.partition(" ")[2], RUNNING_STATES)
    tally: dict[str, Counter[str]] = defaultdict(Counter)
    for job in jobs:
        if job.state in counted and (asked := job.holding):
            names = {
                Scope.USER: job.owner,
                Scope.GROUP: asked.group or groups.get(job.owner, ""),
                Scope.PROJECT: asked.project,
            }
            count = sum(map(len, indices.runs(job.member))) if job.kind is JobKind.RANGE else 1
            own = tally[holder(scope, names.get(scope, ""))]
            own["jobs"] += count
            own["cpus"] += count * asked.cpus
            own["gpus"] += count * asked.gpus
            own["nodes"] += count * job.nodes
            own["memory_mib"] += count * job.memory_mib
            own["time_seconds"] += count * (job.time_limit or 0)
    return {key: dict(amounts) for key, amounts in tally.items()}


def _with_taken(reservation: dict[str, Any], own: list[JobReport], ordinary: list[JobReport]) -> dict[str, Any]:
    """Before it begins, what counts is the other jobs on its vnodes that may still run by then."""

    def lasts(job: JobReport) -> bool:
        if not (job.started_at and job.time_limit):
            return True
        return bool(job.started_at.timestamp() + job.time_limit > reservation["starts_at"])

    taken: dict[str, Counter[str]] = defaultdict(Counter)
    for job in own if reservation["has_begun"] else filter(lasts, ordinary):
        if job.state in RUNNING_STATES and job.holding:
            for vnode, given in placement.by_vnode(job.holding.vnodes).items():
                taken[vnode] += given
    return reservation | {"taken": {name: dict(taken[name]) for name in reservation["vnodes"] if name in taken}}


def _primary_groups(shell: Shell, users: set[str]) -> dict[str, str]:
    """PBS shows a job's group only to a manager. Unless the job names one, it is its owner's primary group."""
    lines = call(shell, *bash(PRIMARY_GROUPS, *sorted(users))).text.splitlines()
    return {user: group for user, _, group in (line.partition(" ") for line in lines)}


def _limits(record: Record, owner: str) -> Iterator[Limit]:
    for key, text in record.items():
        kind, _, resource = key.partition(".")
        amount, read = units.AMOUNTS.get(resource, ("", int)) if resource else ("jobs", units.read_count)
        amount = "array_size" if kind == "max_array_size" else amount
        if kind in PLAIN_LIMITS:
            found = [(PLAIN_LIMITS[kind], "", text)]
        else:
            found = [
                (ENTITIES[entity], "" if name in ("PBS_GENERIC", "PBS_ALL") else name, most)
                for entity, name, most in (ENTITY.findall(text) if kind in ENTITY_LIMITS else ())
            ]
        for scope, name, most in found:
            if amount and (value := units.or_none(read, most)) is not None:
                yield Limit(scope, amount, value, name, f"{owner} {kind}")
