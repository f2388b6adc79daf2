"""Slurm's verdict on a job that is already in the queue."""

from collections.abc import Iterable
from dataclasses import replace

from clusters.schedulers.demand import Demand
from clusters.schedulers.scripts import Component, Flavour
from clusters.schedulers.slurm.policy import Holding, Judgement, Outcome, Site, judge_accepted, judge_totals
from clusters.schedulers.slurm.policy.resources import counted
from clusters.snapshot import policy
from clusters.snapshot.privacy import Sight
from clusters.words.slurm_reasons import LASTING
from jobs.models import Job


def verdict_on_queued(job: Job, script: str) -> Judgement:
    """`script` is "" for a job from a shell. Slurm's own reason can tell of an obstacle that its totals do not show."""
    site = policy.site_of(job.cluster, frozenset(_without_nodes(job)))
    person = policy.person_of(job.login)
    if asked := _as_it_stands(site, job, script):
        found = judge_accepted(site, person, asked)
    else:
        amounts = counted(job.nodes or 1, job.cpus or 0, job.memory_mib, job.gpus or 0)
        found = judge_totals(
            site, person, Holding(job.owner, job.account, job.partition, job.qos), amounts, job.time_limit
        )
    if found.outcome is Outcome.NEVER and job.reason == "Resources":
        # Slurm has let it past every limit, as it does when an administrator has raised one for this job alone.
        return Judgement(Outcome.WAITS)
    if found.outcome is not Outcome.NEVER and LASTING.match(job.reason) and "," not in job.partition:
        return replace(found, outcome=Outcome.NEVER, obstacles=())
    return found


def _without_nodes(job: Job) -> Iterable[str]:
    """The partitions whose nodes are made on demand, or all of them if the job's owner may not see nodes."""
    if Sight(job.cluster, job.login.user).nodes:
        return job.cluster.autoscaling.values_list("partition", flat=True)
    return job.cluster.partitions.values_list("name", flat=True)


def _as_it_stands(site: Site, job: Job, script: str) -> Component | None:
    """What its script asks for, with what the queue says now. None if the job has been made smaller since."""
    if not script:
        return None
    dialect, flavour = job.cluster.dialect, Flavour(job.cluster.version)
    asked, *others = dialect.read(dialect.with_variables(script, job.login.variables, flavour), flavour).components
    demand = Demand(asked)
    if others or demand.cpus > (job.cpus or 0) or 0 < (job.nodes or 0) < demand.nodes:
        return None
    if job.memory_mib and demand.memory_mib > job.memory_mib:
        return None
    # The queue shows the partition's MaxTime for a job that has no time limit.
    longest = [site.partitions[name].max_seconds for name in job.partition.split(",") if name in site.partitions]
    is_untimed = asked.time_seconds is None and job.time_limit in (None, *longest)
    seconds = None if is_untimed else job.time_limit or 0
    return replace(asked, partition=job.partition, account=job.account, qos=job.qos, time_seconds=seconds)
