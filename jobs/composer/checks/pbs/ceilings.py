"""The limits on what jobs may have together: one person's, their group's, their project's, and everyone's."""

from dataclasses import dataclass

from clusters.models import Login, Partition
from clusters.schedulers.pbs import limits
from clusters.schedulers.values import Limit, Scope
from jobs.composer.checks.pbs.request import Request


@dataclass(frozen=True)
class Ceiling:
    limit: Limit
    used: int
    asked: int

    @property
    def is_on_entry(self) -> bool:
        """The queue does not take a job that would pass it. Otherwise the job waits there."""
        return limits.is_checked_on_entry(self.limit)

    @property
    def is_too_low(self) -> bool:
        return self.asked > self.limit.value

    @property
    def is_reached(self) -> bool:
        return self.asked + self.used > self.limit.value


def ceilings(queue: Partition, login: Login, request: Request) -> list[Ceiling]:
    """Each that holds for this job. A limit that names someone replaces the general one of the same source."""
    named_group = request.job.options.get("-W group_list", "").partition(",")[0].partition("@")[0]
    names = {
        Scope.USER: login.unix_name,
        Scope.GROUP: named_group or next(iter(login.groups), ""),
        Scope.PROJECT: request.job.project or limits.DEFAULT_PROJECT,
        Scope.ALL: "",
    }
    every = sorted((Limit(**values) for values in queue.limits), key=lambda limit: limit.user)
    in_force = {
        (limit.source, limit.scope, limit.amount): limit
        for limit in every
        if limit.scope in names and limit.user in ("", names[limit.scope])
    }
    amounts = request.counted(queue) | {"jobs": 1}

    def ceiling(limit: Limit) -> Ceiling:
        used = queue.in_use.get(limit.source, {}).get(limits.holder(limit.scope, names[limit.scope]), {})
        # All of an array's tasks enter the queue together, and they start one by one.
        tasks = amounts.get("array_size", 1) if limits.is_checked_on_entry(limit) else 1
        return Ceiling(limit, used.get(limit.amount, 0), amounts[limit.amount] * tasks)

    return [ceiling(limit) for limit in in_force.values() if limit.amount in amounts]
