"""Lists everything that waits, and ends the review in one transaction."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.approvals import lifecycle
from accounts.models import AuditEvent, Restore, User
from clusters.access import restored
from clusters.models import Cluster, Routine
from core.errors import Conflict
from portal.review import access, credentials, work
from portal.review.items import Choice, Item, Kind

ALL = "all"
CLUSTER = Kind(
    "cluster",
    gettext_lazy("Clusters that have not been compared"),
    gettext_lazy("Without a comparison, the portal cannot tell who has been suspended since the backup."),
    gettext_lazy("Go on without them; each stays on hold until it answers and is reviewed"),
    gettext_lazy("Wait for them, and change nothing now"),
)
KINDS = (CLUSTER, *access.KINDS, *work.KINDS, *credentials.KINDS)

Action = AuditEvent.Action
Choices = Mapping[str, Choice]
"""By an item's id, a kind's name, or "all". The most exact one counts."""


@dataclass(frozen=True)
class Review:
    restore: Restore | None
    """None once only clusters are left, which did not answer in time for the first review."""
    clusters: list[Cluster]
    items: list[Item]

    @classmethod
    def current(cls) -> "Review":
        restore, clusters = Restore.waiting(), list(Cluster.objects.awaiting_review())
        return cls(restore, clusters, sorted(_items(restore, clusters), key=lambda item: KINDS.index(item.kind)))

    @property
    def is_waiting(self) -> bool:
        return bool(self.restore or self.clusters)

    @property
    def compared(self) -> list[Cluster]:
        return [cluster for cluster in self.clusters if cluster.compared_at]

    @property
    def agrees(self) -> bool:
        return self.compared == self.clusters and all(item.kind.suggested for item in self.items)

    @property
    def version(self) -> str:
        """A choice for a whole kind counts only for the items that were shown."""
        return sha256(repr(sorted(item.id for item in self.items)).encode()).hexdigest()[:16]

    @property
    def by_kind(self) -> list[tuple[Kind, list[Item]]]:
        groups = ((kind, [item for item in self.items if item.kind is kind]) for kind in KINDS)
        return [(kind, items) for kind, items in groups if items]


def is_waiting() -> bool:
    return bool(Restore.waiting()) or Cluster.objects.awaiting_review().exists()


def error_of(cluster: Cluster) -> str:
    return cluster.routines.filter(name=Routine.ACCESS).values_list("error", flat=True).first() or ""


@transaction.atomic
def finish(actor: User | None, choices: Choices, version: str | None = None) -> list[tuple[Item, Choice]]:
    """`actor` is None at the command line. If anything is refused, nothing is changed."""
    if actor and not (actor.is_staff and actor.is_active):
        raise PermissionDenied(_("Only an administrator may do this."))
    list(Restore.objects.filter(is_waiting=True).select_for_update())
    list(Cluster.objects.awaiting_review().select_for_update().values("pk"))
    review = Review.current()
    if not (review.restore or review.compared):
        raise Conflict(_("No cluster has answered yet.") if review.clusters else _("Nothing is waiting for review."))
    if version not in (None, review.version):
        raise Conflict(_("The list has changed meanwhile. Read it again."))
    decided = _match(review.items, choices)
    # Accepting goes first, so that where two items are about one person, the refusal has the last word.
    for item, choice in sorted(decided, key=lambda pair: pair[1] is Choice.REFUSE):
        _carry_out(item, choice, actor)
    credentials.tell_of_tokens([item for item, choice in decided if choice is Choice.REFUSE])
    lifecycle.expire()  # Before any cluster is released, or an account might be unlocked for a minute.
    for cluster in review.compared:
        restored.release(cluster)
    Restore.objects.filter(is_waiting=True).update(is_waiting=False)
    slugs = ", ".join(cluster.slug for cluster in review.compared)
    AuditEvent.record(actor, Action.RESTORE_REVIEWED, review.restore or slugs, slugs)
    return decided


def _items(restore: Restore | None, clusters: list[Cluster]) -> Iterator[Item]:
    for cluster in clusters:
        if cluster.compared_at:
            yield from access.differences(cluster)
            yield from work.of_cluster(cluster)
        elif restore:
            yield Item(CLUSTER, cluster.slug, detail=str(cluster), refuse=_wait)
    if restore:
        yield from work.of_portal(restore)
        yield from credentials.held(restore)


def _wait(_actor: User | None) -> None:
    raise Conflict(_("Nothing was changed, because a cluster has not been compared yet."))


def _match(items: Collection[Item], choices: Choices) -> list[tuple[Item, Choice]]:
    known = {ALL, *(kind.name for kind in KINDS), *(item.id for item in items)}
    if unknown := sorted(choices.keys() - known):
        raise Conflict(_("Nothing was changed. These are not in the review: %s") % ", ".join(unknown))
    decided, undecided = [], []
    for item in items:
        if choice := choices.get(item.id) or choices.get(item.kind.name) or choices.get(ALL) or item.kind.suggested:
            decided.append((item, choice))
        else:
            undecided.append(item.id)
    if undecided:
        raise Conflict(_("Nothing was changed. Accept or refuse each of these: %s") % ", ".join(undecided))
    return decided


def _carry_out(item: Item, choice: Choice, actor: User | None) -> None:
    action = Action.RESTORE_ACCEPTED if choice is Choice.ACCEPT else Action.RESTORE_REFUSED
    AuditEvent.record(actor, action, item.person or item.id, item.id)
    act = item.accept if choice is Choice.ACCEPT else item.refuse
    try:
        if act:
            act(actor)
    except (Conflict, PermissionDenied) as error:
        if item.kind is CLUSTER:
            raise
        raise Conflict(_("Nothing was changed. %(item)s: %(cause)s") % {"item": item.id, "cause": error}) from None
