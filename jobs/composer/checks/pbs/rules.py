"""The composer's questions, put to PBS's rules."""

from clusters.schedulers.scripts import Component
from clusters.snapshot.capacity import PartitionAccess
from jobs.composer.checks.pbs import check
from jobs.composer.checks.pbs.ceilings import ceilings
from jobs.composer.checks.pbs.obstacles import Queue, Verdict
from jobs.composer.checks.pbs.request import Request
from jobs.composer.checks.rules import Prospect
from jobs.composer.context import ComposerContext
from jobs.composer.forms.base import DirectiveForm
from jobs.composer.forms.pbs import PbsForm
from jobs.models import Size


class PbsRules:
    form: type[DirectiveForm] = PbsForm
    landing = staticmethod(check.landing_of)
    check = staticmethod(check.check)

    def prospect(self, context: ComposerContext, offer: PartitionAccess, size: Size, seconds: int | None) -> Prospect:
        """The time limit decides which queue a job lands in, and so which nodes it can have."""
        chunk = Component(
            nodes=1,
            time_seconds=seconds,
            cpus_per_node=size.cpus,
            gpus_per_node=size.gpus or None,
            memory_mib=size.memory_mib,
        )
        queue, request = Queue(context, offer), Request((chunk,))
        verdict = queue.verdict(request)
        if verdict is Verdict.RUNS:
            return Prospect(is_allowed=True, room_in=queue.landing(request), starts_now=True)
        return Prospect(is_allowed=verdict is Verdict.WAITS)

    def could_start(self, context: ComposerContext, end: PartitionAccess, size: Size | None) -> bool:
        if not size:
            return _is_under_ceilings(context, end, Component(nodes=1))
        amounts = {"gpus": size.gpus, "cpus": size.cpus, "memory_mib": size.memory_mib}
        limits = [*end.for_one_job.items(), *end.for_one_user.items(), *end.for_all.items()]
        chunk = Component(nodes=1, cpus_per_node=size.cpus, gpus_per_node=size.gpus, memory_mib=size.memory_mib)
        return all(amounts.get(name, 0) <= most for name, most in limits) and _is_under_ceilings(context, end, chunk)


def _is_under_ceilings(context: ComposerContext, end: PartitionAccess, chunk: Component) -> bool:
    """With the jobs that are there already. The time limit is left open."""
    found = ceilings(end.partition, context.login, Request((chunk,)))
    return not any(one.is_reached for one in found if one.limit.amount != "time_seconds")
