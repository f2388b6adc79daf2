"""Warns of a request that is far more than the same work has needed before."""

from dataclasses import replace
from functools import partial

from clusters.schedulers.demand import Demand
from clusters.schedulers.scripts import Reading
from core.formats import amounts
from jobs.composer.composition import MEMORY_FIELDS, Composer
from jobs.composer.next_run import sizing

LEAST_RUNS = 3
FAR_MORE = 2
FIELDS = {"time_seconds": ("time_seconds",), "memory_mib": MEMORY_FIELDS, "cpus": sizing.CORE_FIELDS}


def check(composer: Composer, script: str, reading: Reading) -> None:
    asked, *others = reading.components
    if others or not asked.name or asked.size:
        return
    demand = Demand(asked)
    use = sizing.recalled(composer.context.login, sizing.Work(asked.name, demand.nodes, demand.cpus, demand.gpus))
    if not use or use.runs < LEAST_RUNS:
        return
    # Where memory goes by the core, fewer cores would bring too little.
    is_one_program = use.nodes == 1 and bool(asked.memory_mib) and sizing.is_one_program(asked, use.cpus)
    use = replace(use, is_one_program=is_one_program)
    had = {"time_seconds": asked.time_seconds or 0, "memory_mib": demand.memory_per_node, "cpus": demand.cpus}
    if not any(had[name] >= FAR_MORE * amount for name, amount in use.suggestion.items()):
        return
    wanted = {name: amount for name, amount in use.suggestion.items() if amount < had[name]}
    if "cpus" in wanted and 0 < had["time_seconds"] < use.suggestion["time_seconds"]:
        del wanted["cpus"]  # They are only enough with that much time.
    if wanted:
        line = asked.line_of(*(field for name in wanted for field in FIELDS[name]))
        fix = partial(sizing.fitted, composer, script, use, wanted)
        reading.problems.warn(line, "oversized", fix, runs=use.runs, request=amounts(wanted))
