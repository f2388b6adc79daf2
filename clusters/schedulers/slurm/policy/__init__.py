"""May this job run, and will it ever start? Slurm's rules, applied to what the portal last read. No command is run.

1. `admission` finds the person's association and QOS for the partition.
2. `resources` fills in the site's defaults, and counts what the job comes to.
3. `limits` works out which limits are in force, and `accounting` compares the job with them.
4. `trial` gathers what stands in its way in one partition, and `placing` says which of that Slurm meets first.
5. `submission` says whether sbatch refuses it for that.

The rules follow job_mgr.c, acct_policy.c and node_scheduler.c in Slurm's source, and tests/verdict tries them.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from clusters.schedulers import indices
from clusters.schedulers.associations import Amounts
from clusters.schedulers.demand import Demand
from clusters.schedulers.scripts import Component
from clusters.schedulers.slurm.policy import accounting, admission, resources, submission
from clusters.schedulers.slurm.policy.limits import Rules
from clusters.schedulers.slurm.policy.placing import place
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
        refusals = _lost_to(trials) or refusals
        named = next((own.name for own in refusals if own.source == "partition"), each[0].partition.name)
        return Judgement(Outcome.REFUSED, refusals, named)
    return _prospect(trials)


def judge_accepted(site: Site, person: Person, asked: Component) -> Judgement:
    """For a job that is in the queue already, and whose script is known."""
    named = filter(None, map(site.partitions.get, (asked.partition or "").split(",")[:MOST_PARTITIONS]))
    each = [_rules_for(site, person, partition, asked.account or "", asked.qos or "") for partition in named]
    return _prospect(_trials(each, asked)) if each else Judgement(Outcome.WAITS)


def judge_totals(site: Site, person: Person, queued: Holding, amounts: Amounts, seconds: int | None) -> Judgement:
    """For a job of which only the queue's totals are known. Nothing can be said about room on nodes."""
    partitions = list(filter(None, map(site.partitions.get, queued.partition.split(",")[:MOST_PARTITIONS])))
    if any(partition.memory != partitions[0].memory for partition in partitions):
        # The totals follow from one partition's defaults, and may be smaller in another.
        amounts = amounts | {"cpu": amounts["node"], "mem": 0}
    each = [_rules_for(site, person, partition, queued.account, queued.qos) for partition in partitions]
    minutes = seconds // 60 if seconds else None
    return _best([_by_totals(rules, queued, amounts, minutes) for rules in each]) if each else Judgement(Outcome.WAITS)


def _by_totals(rules: Rules, queued: Holding, amounts: Amounts, minutes: int | None) -> Judgement:
    site, partition = rules.site, rules.partition
    trial = Trial(rules, Component(account=queued.account, nodes=amounts["node"]), minutes)
    as_shown, at_least = (
        list(accounting.obstacles(rules, resources.billed(site, partition, own), minutes or 0))
        for own in (amounts, resources.on_fewest_nodes(amounts, trial.all_nodes))
    )
    # It may come to more than these totals, and be spread over more nodes.
    over = [own for own in as_shown if own.rule not in ("MinTRES", "MaxTRESPerNode")]
    # Slurm never tries more nodes than its limits on their number allow, so a job over those has asked for too many.
    certain = {_limit(own) for own in at_least if not own.passes}
    certain |= {_limit(bound.obstacle(0)) for bound in accounting.node_limits(rules.in_force)}
    lasting = [own for own in over if not own.passes and _limit(own) in certain]
    lasting += trial.shut_out + trial.outside_partition
    return _judgement(rules, lasting or [replace(own, passes=True) for own in over])


def _limit(obstacle: Obstacle) -> Obstacle:
    return replace(obstacle, wanted=0)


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
    """A job that names too few nodes, or none, gets the least that a partition allows.

    Slurm stops reading the list at a partition that bars the job. If that is the first, the least is endless.
    """
    untimed = [Trial(rules, asked) for rules in each]
    read = takewhile(lambda trial: not trial.barred(), untimed)
    least = min((trial.rules.partition.min_nodes for trial in read), default=accounting.ENDLESS)
    if Demand(asked).nodes < least <= (asked.max_nodes or least):
        untimed = [replace(trial, least_nodes=least) for trial in untimed]
    minutes = _minutes(untimed, asked)
    return [replace(trial, minutes=minutes) for trial in untimed]


def _lost_to(trials: Sequence[Trial]) -> list[Obstacle]:
    """What has left it asking for endless nodes, which is the cause of all else that stands in its way."""
    return trials[0].barred() if trials[0].least_nodes == accounting.ENDLESS else []


def _minutes(trials: Sequence[Trial], asked: Component) -> int | None:
    if asked.time_seconds is not None:
        return asked.time_seconds // 60 or accounting.ENDLESS
    if default := trials[0].rules.partition.default_seconds:
        return default // 60
    return min(filter(None, (accounting.time_limit(trial.rules, trial.requested) for trial in trials)), default=None)


def _prospect(trials: Sequence[Trial]) -> Judgement:
    if barred := _lost_to(trials):
        return _judgement(trials[0].rules, barred)
    return _best([_judgement(trial.rules, trial.barred() or trial.obstacles) for trial in _as_scheduled(trials)])


def _as_scheduled(trials: Sequence[Trial]) -> Sequence[Trial]:
    """Before 23.11.6, a job that has once been tried in an exclusive partition wants whole nodes in the others too."""
    site = trials[0].rules.site
    if len(trials) == 1 or site.is_at_least(23, 11, 6):
        return trials
    whole = [replace(trial, written=replace(trial.written, exclusive=True)) for trial in trials]
    for number, trial in enumerate(trials):
        if not trial.rules.partition.is_exclusive:
            continue
        # Under EnforcePartLimits=ALL, every partition is tried at submission, before it can start in any.
        has_started = any(not (own.barred() or own.obstacles) for own in trials[:number])
        if has_started and site.settings.partition_limits != "ALL":
            return trials
        # Otherwise only the first is, and without EnforcePartLimits that one is tried even if it is not allowed.
        is_tried_anyway = number == 0 and site.settings.partition_limits == "NO"
        is_allowed = not (trial.barred() or trial.outside_partition)
        if (is_allowed or is_tried_anyway) and place(trial, later=number == 0).picks_nodes:
            return whole
    return trials


def _judgement(rules: Rules, obstacles: Sequence[Obstacle]) -> Judgement:
    if not obstacles:
        return Judgement(Outcome.RUNS, (), rules.partition.name)
    outcome = Outcome.WAITS if all(own.passes for own in obstacles) else Outcome.NEVER
    return Judgement(outcome, obstacles, rules.partition.name)


def _best(judgements: Sequence[Judgement]) -> Judgement:
    return min(judgements, key=lambda judgement: list(Outcome).index(judgement.outcome))
