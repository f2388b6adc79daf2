"""Whose a run is: the person with that login, their supervisor, and the project of its account or partition."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from django.db.models import F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from accounts.models import User
from allocations.models import Consumer, Ledger
from clusters.models import Cluster, Login

# The cluster's clock may be behind the portal's.
SKEW_SECONDS = 3600


class Person(NamedTuple):
    user_id: int | None = None
    supervisor_id: int | None = None


class Place(NamedTuple):
    """A consumer, as the scheduler knows it."""

    owner: str
    uid: int | None
    account: str
    partition: str
    gpu_model: str


class Holder(NamedTuple):
    """Who has a Unix name today. Someone else may have had it before, with another uid or the same."""

    person: Person
    uids: tuple[int | None, ...]
    """Those of their runs, among which None is for a record without one."""
    since: int
    """A run that ended earlier is not theirs."""


NOBODY = Person()


def disown(cluster: Cluster, user_ids: Collection[int]) -> None:
    """Their logins were not theirs after all, so neither they nor their supervisors may go on seeing that usage."""
    Ledger.objects.filter(cluster=cluster).update(attribution="")
    theirs = Consumer.objects.filter(cluster=cluster, user__in=user_ids)
    theirs.update(user=None, supervisor=None, unlinked_name=F("owner"))


def correct_supervisors(mistakes: Collection[tuple[int, int]]) -> None:
    """Each is a person, and someone who was their supervisor by mistake. The past goes to their present one."""
    wrong = set(mistakes)
    rows = Consumer.objects.filter(user__in=dict(mistakes)).values_list("pk", "user", "supervisor")
    present = User.objects.filter(pk=OuterRef("user")).values("supervisor")
    Consumer.objects.filter(pk__in=[row[0] for row in rows if row[1:] in wrong]).update(supervisor=Subquery(present))


def named_logins(cluster: Cluster) -> QuerySet[Login]:
    """Those whose Unix name stands for their owner."""
    logins = cluster.logins.exclude(state__in=[Login.State.WANTED, Login.State.TAKEN]).filter(is_undone=False)
    return logins.none() if cluster.is_shared else logins


class Attribution:
    """As it stands now. It knows all of the cluster's consumers, and makes those that are missing."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.cluster = cluster = ledger.cluster
        self.holders = dict(_holders(ledger))
        # On PBS an account is whatever a job says it is.
        accounts = cluster.project_accounts.values_list("name", "project") if cluster.dialect.has_accounts else []
        self.by_account = dict(accounts)
        owned = list(cluster.project_partitions.values_list("name", "project"))
        owners = Counter(name for name, _project in owned)
        self.by_partition = {name: project for name, project in owned if owners[name] == 1}
        self.places: dict[int, Place] = {}
        self.partitions: dict[int, str] = {}
        self._ids: dict[tuple[Place, Person, int | None], int] = {}
        self._charged_to: dict[int, tuple[Person, int | None]] = {}

    def load(self) -> None:
        ledger = self.ledger
        digest = hashlib.sha256(repr((self.holders, self.by_account, self.by_partition)).encode()).hexdigest()
        # Deleting a person empties `user` and leaves the rest.
        self._consumers.filter(user=None, unlinked_name="").update(unlinked_name=F("owner"), supervisor=None)
        if digest != ledger.attribution:
            self._fill_in()
            ledger.attribution = digest
            ledger.save(update_fields=["attribution"])
        for pk, *values in self._consumers.values_list("pk", *Place._fields, *Person._fields, "project_id"):
            self._note(pk, Place(*values[:5]), Person(*values[5:7]), values[7])

    def consumer_of(self, place: Place, until: int, person: Person | None, earlier: int | None) -> int:
        """A run that is in the ledger already stays with the supervisor and the project that it had."""
        if earlier and self.places[earlier] == place and person in (None, self._charged_to[earlier][0]):
            return earlier
        return self._consumer(place, person or self._person_at(place, until), self._project_of(place))

    def afresh(self, consumer: int, until: int) -> int:
        """For a run that may be on the wrong side of a tenure's start. It keeps its project."""
        place = self.places[consumer]
        return self._consumer(place, self._person_at(place, until), self._charged_to[consumer][1])

    def _consumer(self, place: Place, person: Person, project: int | None) -> int:
        if (place, person, project) not in self._ids:
            self._note(self._make(place, person.user_id, project).pk, place, person, project)
        return self._ids[place, person, project]

    def _person_at(self, place: Place, until: int) -> Person:
        holder = self._holder_of(place)
        return holder.person if holder and until >= holder.since else NOBODY

    @property
    def _consumers(self) -> QuerySet[Consumer]:
        return Consumer.objects.filter(cluster=self.cluster, is_carried=False)

    def _make(self, place: Place, user_id: int | None, project: int | None) -> Consumer:
        """The supervisor is read again, or an import under way would bring back one who was just corrected."""
        return Consumer.objects.create(
            cluster=self.cluster,
            user_id=user_id,
            unlinked_name="" if user_id else place.owner,
            supervisor_id=user_id and User.objects.filter(pk=user_id).values_list("supervisor", flat=True).first(),
            project_id=project,
            **place._asdict(),
        )

    def _holder_of(self, place: Place | Consumer) -> Holder | None:
        holder = self.holders.get(place.owner)
        return holder if holder and place.uid in holder.uids else None

    def _person_of(self, consumer: Consumer) -> Person:
        """What is someone's stays theirs when their account gets another uid."""
        if (holder := self.holders.get(consumer.owner)) and holder.person.user_id == consumer.user_id:
            return holder.person
        if not (holder := self._holder_of(consumer)):
            return NOBODY
        return NOBODY if holder.since and consumer.runs.filter(until__lt=holder.since).exists() else holder.person

    def _project_of(self, place: Place | Consumer) -> int | None:
        return self.by_account.get(place.account) or self.by_partition.get(place.partition)

    def _note(self, pk: int, place: Place, person: Person, project: int | None) -> None:
        self._ids[place, person, project] = pk
        self.places[pk], self.partitions[pk], self._charged_to[pk] = place, place.partition, (person, project)

    def _fill_in(self) -> None:
        """The past of someone who was imported or linked since becomes theirs, and that of an undone link nobody's."""
        changed = []
        for consumer in self._consumers:
            before = (consumer.user_id, consumer.supervisor_id, consumer.project_id)
            if not self.cluster.is_shared:
                person = self._person_of(consumer)
                if consumer.user_id != person.user_id or consumer.supervisor_id is None:
                    consumer.user_id, consumer.supervisor_id = person
                consumer.unlinked_name = "" if consumer.user_id else consumer.owner
            consumer.project_id = consumer.project_id or self._project_of(consumer)
            if (consumer.user_id, consumer.supervisor_id, consumer.project_id) != before:
                changed.append(consumer)
        Consumer.objects.bulk_update(changed, ["user", "unlinked_name", "supervisor", "project"], batch_size=100)


def _holders(ledger: Ledger) -> Iterator[tuple[str, Holder]]:
    logins = named_logins(ledger.cluster)
    known_since = Coalesce("made_at", "changed_at") if ledger.has_bare_names else F("made_at")
    rows = logins.values_list("name", "uid", known_since, "tenure__since", "tenure__uids", "user", "user__supervisor")
    for name, uid, known_at, since, uids, *person in rows:
        since = seconds_of(known_at) if since is None else since
        yield name, Holder(Person(*person), (None, uid, *(uids or ())), since)


def seconds_of(moment: datetime | None) -> int:
    """By the cluster's clock, at the earliest."""
    return int(moment.timestamp()) - SKEW_SECONDS if moment else 0
