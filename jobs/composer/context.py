"""Everything that one person may ask for on one cluster, read from the snapshot as it is needed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from clusters.models import Catalog, Login, Partition
from clusters.schedulers.scripts import Component, Flavour, Reading
from clusters.schedulers.slurm.policy import Judgement, Person, Site, admission, judge
from clusters.schedulers.values import Reservation
from clusters.snapshot import policy
from clusters.snapshot.capacity import Capacity, PartitionAccess, offers
from clusters.snapshot.privacy import Sight
from clusters.snapshot.routing import Amounts, QueueRouting, is_within
from jobs.models import Autoscaling, ComposerSettings, Job, Size, Snippet

RECENT_JOBS = 15


class ComposerContext:
    def __init__(self, login: Login) -> None:
        self.login, self.cluster, self.dialect = login, login.cluster, login.cluster.dialect

    @cached_property
    def settings(self) -> ComposerSettings:
        return ComposerSettings.of(self.cluster)

    @cached_property
    def flavour(self) -> Flavour:
        return Flavour(self.cluster.version, self.settings.site_options, self.catalog.resources)

    def read(self, script: str) -> Reading:
        return self.dialect.read(script, self.flavour)

    def set_field(self, script: str, index: int, name: str, value: object) -> str:
        return self.dialect.set_field(script, index, name, value, self.flavour)

    @cached_property
    def offers(self) -> dict[str, PartitionAccess]:
        found = self.sight.among(offers(self.cluster, self.login.user))
        return {offer.name: offer if self.sees_nodes else replace(offer, capacity=Capacity([])) for offer in found}

    @cached_property
    def sight(self) -> Sight:
        return Sight(self.cluster, self.login.user)

    @cached_property
    def sees_nodes(self) -> bool:
        """If the site keeps them private, only the scheduler's dry run says whether a job fits."""
        return self.sight.nodes

    @property
    def open_offers(self) -> list[PartitionAccess]:
        return [offer for offer in self.offers.values() if offer.is_open]

    def offer_for(self, component: Component) -> PartitionAccess | None:
        if component.partition:
            return self.offers.get(component.partition)
        return next((offer for offer in self.offers.values() if offer.partition.is_default), None)

    @cached_property
    def routes(self) -> QueueRouting:
        return QueueRouting.of(self.cluster)

    def landing(self, offer: PartitionAccess, amounts: Amounts) -> PartitionAccess | None:
        """Where a job that is sent to this partition would run; None if nowhere."""

        def takes(partition: Partition) -> bool:
            return (
                bool(self.offers.get(partition.name, offer).accounts)
                and partition.accepts_jobs
                and is_within(partition, amounts)
            )

        ends = self.routes.ends(offer.name, takes)
        return self.offers.get(ends[0].name) if ends else None

    @property
    def features(self) -> list[str]:
        of_nodes = {feature for offer in self.open_offers for node in offer.capacity.nodes for feature in node.features}
        return sorted(of_nodes | {shape.constraint for shape in self._autoscaling if shape.constraint})

    @cached_property
    def catalog(self) -> Catalog:
        catalogs = Catalog.objects.filter(cluster=self.cluster).only("reservations", "resources")
        return catalogs.first() or Catalog(cluster=self.cluster)

    @cached_property
    def site(self) -> Site:
        without_nodes = {shape.partition for shape in self._autoscaling} if self.sees_nodes else self.routes.partitions
        return policy.site_of(self.cluster, frozenset(without_nodes))

    @cached_property
    def person(self) -> Person:
        """With the accounts and groups that their projects give them, which may be newer than the last reading."""
        joined = [offer for offer in self.open_offers if offer.project]
        granted = [offer.account for offer in (joined if self.login.accounts else self.open_offers)]
        person = policy.person_of(self.login, dict.fromkeys(granted))
        groups = [group for offer in joined for group in offer.partition.allowed_groups]
        return replace(person, groups=[*person.groups, *groups])

    def verdict(self, component: Component) -> Judgement:
        """For Slurm."""
        return judge(self.site, self.person, component)

    def could_start(self, offer: PartitionAccess, size: Size | None = None) -> bool:
        """Whether Slurm would start a short job there now, under any of the person's accounts and QOS."""
        key = offer.name, size.name if size else None
        if key not in self._startable:
            self._startable[key] = self._could_start(offer, size)
        return self._startable[key]

    @cached_property
    def _startable(self) -> dict[tuple[str, str | None], bool]:
        return {}

    def _could_start(self, offer: PartitionAccess, size: Size | None) -> bool:
        """With no size, it is the smallest job that is allowed."""
        verdicts = self.verdicts_on(offer, size)
        return any(all(own.rule == "MinTRES" and not size for own in verdict.obstacles) for verdict in verdicts)

    def verdicts_on(self, offer: PartitionAccess, size: Size | None, seconds: int | None = None) -> Iterator[Judgement]:
        """Slurm's, under each of the person's accounts and QOS in turn."""
        component = Component(time_seconds=seconds or 60, memory_mib=1)
        if size:
            component = replace(component, cpus_per_task=size.cpus, memory_mib=size.memory_mib)
            component = replace(component, gpus_per_node=size.gpus or None, gpu_type=size.gpu_type or None)
        for account in offer.accounts:
            asked = replace(component, partition=offer.name, account=account)
            for qos in self.qos_choices(asked) or [""]:
                yield self.verdict(replace(asked, qos=qos))

    def time_allowed(self, component: Component, seconds: int) -> int:
        """That many, or the most that its partition, account and QOS allow."""
        if not (offer := self.offer_for(component)):
            return seconds
        longest = offer.partition.max_seconds
        if self.dialect.has_accounts:
            partition, account = self.site.partitions[offer.name], self.account_of(component)
            longest = policy.longest_seconds(self.site, self.person, partition, account, component.qos or "")
        return min(seconds, longest or seconds)

    def account_of(self, component: Component) -> str:
        return (component.account or "").lower() or self.person.default_account or self.cluster.default_account

    def qos_choices(self, component: Component) -> list[str]:
        offer = self.offer_for(replace(component, partition=(component.partition or "").partition(",")[0]))
        partition = self.site.partitions.get(offer.name) if offer else None
        return admission.qos_choices(self.site, self.person, self.account_of(component), partition) if partition else []

    def reservation_choices(self, component: Component) -> list[str]:
        return [
            reservation.name
            for reservation in (Reservation(**values) for values in self.catalog.reservations)
            if _admits(reservation.users, [self.login.unix_name])
            and _admits(reservation.groups, self.login.groups)
            and _admits(reservation.accounts, [self.account_of(component)])
        ]

    @cached_property
    def sizes(self) -> dict[str, Size]:
        """A proposed one describes a kind of node."""
        offered = self.cluster.sizes.filter(is_offered=True)
        return {size.name: size for size in offered if self.sees_nodes or not size.is_proposed}

    @cached_property
    def snippets(self) -> list[Snippet]:
        return list(self.cluster.snippets.all())

    @cached_property
    def _autoscaling(self) -> list[Autoscaling]:
        return list(self.cluster.autoscaling.all())

    def shapes(self, offer: PartitionAccess | None) -> list[Autoscaling]:
        """Empty unless the partition makes its nodes on demand."""
        return [shape for shape in self._autoscaling if offer and shape.partition == offer.name]

    @cached_property
    def recent_jobs(self) -> list[Job]:
        jobs = Job.objects.visible_to(self.login.user).filter(cluster=self.cluster)
        return list(jobs.only("scheduler_id", "name", "title", "state", "created_at")[:RECENT_JOBS])

    @cached_property
    def queued_jobs(self) -> list[Job]:
        # Given the one login itself, SQLite would walk its whole history to save sorting these.
        jobs = Job.objects.queued().filter(login__in=Login.objects.filter(pk=self.login.pk))
        return list(jobs.only("scheduler_id", "name", "title")[:50])


def _admits(names: list[str], own: list[str]) -> bool:
    if all(name.startswith("-") for name in names):
        return not any(f"-{name}" in names for name in own)
    return any(name in names for name in own)
