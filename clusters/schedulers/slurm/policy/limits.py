"""Which limits are in force for a job: those of two QOS, of its association, and of the accounts above that.

For each limit and resource, the first QOS that sets it decides, and any QOS replaces what associations set. The
partition's QOS is the first, unless the job's has the flag OverPartQOS.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from clusters.schedulers.associations import Amounts, Association, Limits, Qos
from clusters.schedulers.slurm.policy import resources
from clusters.schedulers.slurm.policy.terms import Holding, Obstacle, Person, Site
from clusters.schedulers.values import PartitionReport

# An association's limit, and those of a QOS that replace it, where their names differ.
REPLACED_BY = {"MaxJobs": ("MaxJobsPU", "MaxJobsPA"), "MaxSubmit": ("MaxSubmitPU", "MaxSubmitPA")}
SCALED_BY_LIMIT_FACTOR = ("GrpTRES", "MaxTRES")


@dataclass(frozen=True)
class Bound:
    rule: str
    amount: str
    most: int
    source: str
    name: str
    spent: int = 0
    is_own: bool = False
    """It is set on the person's association, and so counts only the jobs of that."""

    def obstacle(self, wanted: int, *, passes: bool = False) -> Obstacle:
        source = "association" if self.is_own else self.source
        return Obstacle(self.rule, source, self.name, self.amount, self.most, wanted, passes)


@dataclass(frozen=True)
class Rules:
    """For one person's jobs in one partition, under one association and QOS."""

    site: Site
    person: Person
    association: Association | None
    qos: Qos
    partition: PartitionReport

    @cached_property
    def qos_order(self) -> list[Qos]:
        of_partition = self.site.qos.get(self.partition.qos)
        if not of_partition or of_partition.name == self.qos.name:
            return [self.qos]
        return [self.qos, of_partition] if "OverPartQOS" in self.qos.flags else [of_partition, self.qos]

    @property
    def denies_on_limit(self) -> bool:
        """Either QOS's flag has a job refused that is over any limit, an association's too.

        So does having no QOS at all, which is what a made-up name gives where QOS are not enforced.
        """
        if self.site.qos and not any(qos.name in self.site.qos for qos in self.qos_order):
            return True
        return any("DenyOnLimit" in qos.flags for qos in self.qos_order)

    @cached_property
    def declared(self) -> list[Bound]:
        """All that are set, in order of precedence."""
        if not (self.association and self.site.enforces("limits")):
            return []
        own = self.association
        found = [bound for qos in self.qos_order for bound in _bounds("qos", qos.name, self._absolute(qos), qos.spent)]
        found += _bounds("account", own.account, self._scaled(own.limits), own.spent, is_own=True)
        for account in self.site.lineage(own.account):
            found += _bounds("account", account.name, self._scaled(account.limits), account.spent)
        return found

    @cached_property
    def in_force(self) -> list[Bound]:
        return without_replaced(self.declared)

    def holdings(self, bound: Bound) -> Sequence[Holding]:
        """The jobs in the queue that count against it."""
        index, user, own = self.site.holdings, self.person.name, self.association
        account = own.account if own else ""
        if bound.is_own:
            in_account = index.get(("user", user, account), [])
            return [held for held in in_account if self._association_of(held) is own]
        within = {"PU": ("user", user), "PA": ("account", account)}.get(bound.rule[-2:], ())
        return index.get((bound.source, bound.name, *within), [])

    def _association_of(self, held: Holding) -> Association | None:
        return self.person.association(held.account, held.partition.partition(",")[0])

    def _scaled(self, limits: Limits) -> Limits:
        factor = next((qos.limit_factor for qos in self.qos_order if qos.limit_factor is not None), None)
        if not factor:
            return limits
        scaled = {rule: limits[rule] for rule in SCALED_BY_LIMIT_FACTOR if rule in limits}
        return limits | {rule: {name: int(most * factor) for name, most in own.items()} for rule, own in scaled.items()}

    def _absolute(self, qos: Qos) -> Limits:
        """Under Flags=Relative, resources are percentages: of its partition if it has one, or of the cluster."""
        if "Relative" not in qos.flags:
            return qos.limits
        names = [self.partition.name] if self.partition.qos == qos.name else list(self.site.nodes)
        nodes = {node.name: node for name in names for node in self.site.nodes.get(name, [])}
        whole = resources.billed(self.site, self.partition, resources.totals(nodes.values())) if nodes else {}
        return {
            rule: {name: min(share, 100) * whole[name] // 100 for name, share in own.items() if name in whole}
            if "TRES" in rule
            else own
            for rule, own in qos.limits.items()
        }


def without_replaced(bounds: Sequence[Bound]) -> list[Bound]:
    found, set_by_qos = [], set()
    for bound in bounds:
        if not any((rule, bound.amount) in set_by_qos for rule in REPLACED_BY.get(bound.rule, (bound.rule,))):
            found.append(bound)
        if bound.source == "qos":
            set_by_qos.add((bound.rule, bound.amount))
    return found


def _bounds(source: str, name: str, limits: Limits, spent: Amounts, *, is_own: bool = False) -> Iterator[Bound]:
    for rule, amounts in limits.items():
        for amount, most in amounts.items():
            yield Bound(rule, amount, most, source, name, spent.get(amount, 0), is_own)
