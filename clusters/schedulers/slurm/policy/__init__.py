"""May this job run, and will it ever start? Slurm's rules, applied to what the portal last read. No command is run.

1. `admission` finds the person's association and QOS for the partition.
2. `resources` fills in the site's defaults, and counts what the job comes to.
3. `limits` works out which limits are in force, and `accounting` compares the job with them.
4. `trial` gathers what stands in its way in one partition, and `submission` says whether sbatch refuses it for that.

The rules follow job_mgr.c, acct_policy.c and node_scheduler.c in Slurm's source, and tests/verdict tries them.
"""

from collections.abc import Sequence
from dataclasses import replace

from clusters.schedulers import indices
from clusters.schedulers.associations import Amounts
from clusters.schedulers.demand import Demand
from clusters.schedulers.scripts import Component
from clusters.schedulers.slurm.policy import accounting, admission, resources, submission
from clusters.schedulers.slurm.policy.limits import Rules
from clusters.schedulers.slurm.policy.terms import Holding, Judgement, Obstacle, Outcome, Person, Site
from clusters.schedulers.slurm.policy.trial import Trial
from clusters.schedulers.values import PartitionReport

__all__ = ["Holding", "Judgement", "Obstacle", "Outcome", "Person", "Site", "judge", "judge_accepted", "judge_totals"]

MOST_PARTITIONS = 20


class Refused(Exception):
    def __init__(self, rule: str, name: str, source: str = "partition") -> None:
        self.judgement = Judgement(
            Outcome.REFUSED, [Obstacle(rule, source, name)], name if source == "partition" else ""
        )


def judge(site: Site, person: Person, asked: Component) -> Judgement:
    """What would become of a job that is submitted now."""
    try:
        each = _admitted(site, person, asked)
    except Refused as refused:
        return refused.judgement
    trials = _trials(each, asked)
    if refusals := submission.too_few_nodes(trials, asked):
        return Judgement(Outcome.REFUSED, refusals, refusals[0].name)
    count = sum(map(len, indices.runs(asked.array))) if asked.array else 1
    if refusals := submission.refusals(trials, count):
        named = next((own.name for own in refusals if own.source == "partition"), each[0].partition.name)
        return Judgement(Outcome.REFUSED, refusals, named)
    return _prospect(trials, asked)


def judge_accepted(site: Site, person: Person, asked: Component) -> Judgement:
    """For a job that is in the queue already, and whose script is known."""
    named = filter(None, map(site.partitions.get, (asked.partition or "").split(",")[:MOST_PARTITIONS]))
    each = [_rules_for(site, person, partition, asked.account or "", asked.qos or "") for partition in named]
    return _prospect(_trials(each, asked), asked) if each else Judgement(Outcome.WAITS)


def judge_totals(site: Site, person: Person, queued: Holding, amounts: Amounts, seconds: int | None) -> Judgement:
    """For a job of which only the queue's totals are known. Nothing can be said about room on nodes."""
    judgements = []
    for partition in filter(None, map(site.partitions.get, queued.partition.split(",")[:MOST_PARTITIONS])):
        rules = _rules_for(site, person, partition, queued.account, queued.qos)
        asked = Component(account=queued.account, nodes=amounts["node"])
        trial = Trial(rules, asked, seconds // 60 if seconds else None)
        found = accounting.obstacles(rules, resources.billed(site, partition, amounts), trial.minutes or 0)
        # It may come to more than these totals, and be spread over more nodes.
        over = [own for own in found if own.rule not in ("MinTRES", "MaxTRESPerNode")]
        lasting = [own for own in over if not own.passes] + trial.shut_out + trial.outside_partition
        judgements.append(_judgement(rules, lasting or over))
    return _best(judgements) if judgements else Judgement(Outcome.WAITS)


def _rules_for(site: Site, person: Person, partition: PartitionReport, account: str, qos: str) -> Rules:
    """An account or a QOS that is "" is the default one."""
    association = admission.association_for(site, person, account.lower(), partition.name)
    own = admission.qos_named(site, qos.lower() or admission.default_qos(association))
    return Rules(site, person, association, own, partition)


def _admitted(site: Site, person: Person, asked: Component) -> list[Rules]:
    """For each partition that it names. They must all lead to one association."""
    partitions = _partitions(site, asked)
    each = [_rules_for(site, person, partition, asked.account or "", asked.qos or "") for partition in partitions]
    first = each[0]
    if site.enforces("associations") and not first.association:
        raise Refused("account", first.partition.name)
    if other := next((rules for rules in each if first.association and rules.association != first.association), None):
        raise Refused("several_associations", other.partition.name)
    if not admission.may_name_qos(site, first.association, first.qos.name):
        raise Refused("qos", first.partition.name)
    if "RequiresReservation" in first.qos.flags and not asked.reservation:
        raise Refused("reservation", first.qos.name, "qos")
    return [replace(first, partition=partition) for partition in partitions]


def _partitions(site: Site, asked: Component) -> list[PartitionReport]:
    default = (name for name, partition in site.partitions.items() if partition.is_default)
    names = (asked.partition or next(default, "")).split(",")[:MOST_PARTITIONS]
    if unknown := [name for name in names if name not in site.partitions]:
        raise Refused("partition", unknown[0])
    if accepting := [site.partitions[name] for name in names if site.partitions[name].accepts_jobs]:
        return accepting
    raise Refused("closed", names[0])


def _trials(each: Sequence[Rules], asked: Component) -> list[Trial]:
    """A job that names too few nodes, or none, gets the least that a partition allows."""
    least = min(rules.partition.min_nodes for rules in each)
    if Demand(asked).nodes < least <= (asked.max_nodes or least):
        asked = replace(asked, nodes=least)
    untimed = [Trial(rules, resources.completed(rules.site, rules.partition, asked), None) for rules in each]
    minutes = _minutes(untimed, asked)
    return [replace(trial, minutes=minutes) for trial in untimed]


def _minutes(trials: Sequence[Trial], asked: Component) -> int | None:
    if asked.time_seconds is not None:
        return asked.time_seconds // 60 or accounting.ENDLESS
    if default := trials[0].rules.partition.default_seconds:
        return default // 60
    return min(filter(None, (accounting.time_limit(trial.rules, trial.requested) for trial in trials)), default=None)


def _prospect(trials: Sequence[Trial], asked: Component) -> Judgement:
    if asked.nodes is None and (barred := trials[0].barred()):
        # Slurm stops reading the list at that partition, and is left with no number of nodes for the others.
        return _judgement(trials[0].rules, barred)
    return _best([_judgement(trial.rules, trial.barred() or trial.obstacles) for trial in trials])


def _judgement(rules: Rules, obstacles: Sequence[Obstacle]) -> Judgement:
    if not obstacles:
        return Judgement(Outcome.RUNS, (), rules.partition.name)
    outcome = Outcome.WAITS if all(own.passes for own in obstacles) else Outcome.NEVER
    return Judgement(outcome, obstacles, rules.partition.name)


def _best(judgements: Sequence[Judgement]) -> Judgement:
    return min(judgements, key=lambda judgement: list(Outcome).index(judgement.outcome))
