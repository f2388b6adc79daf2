"""The runs behind a figure, as pages, the CSV and the API list them."""

from collections.abc import Iterable, Iterator

from django.db.models import F, Q, QuerySet

from accounts.models import User
from allocations.models import Consumer, Run

SECONDS = F("until") - F("started")
ORDERS = {
    "held": SECONDS * F("cpus"),
    "idle": (SECONDS - F("suspended")) * F("cpus") - F("cpu_seconds"),
    "took": SECONDS,
}


def own_runs(user: User) -> QuerySet[Run]:
    return Run.objects.filter(consumer__in=Consumer.objects.of(user))


def listed(runs: QuerySet[Run], reader: User, words: str = "", state: str = "") -> QuerySet[Run]:
    """Newest first. A name that is hidden from the reader cannot be searched for either."""
    if words := words.replace("\0", "").strip()[:200]:
        is_named = ~Q(consumer__in=Consumer.objects.nameless_for(reader))
        in_place = Q(consumer__partition__icontains=words) | Q(consumer__account__icontains=words)
        runs = runs.filter(Q(name__icontains=words) & is_named | Q(scheduler_id__startswith=words) | in_place)
    if state:
        runs = runs.filter(state=state.replace("\0", ""))
    # With a join, SQLite would sort them all.
    return runs.alias(**ORDERS).prefetch_related("consumer__cluster").order_by("-until", "-pk")


def as_shown_to(reader: User, runs: Iterable[Run]) -> Iterator[Run]:
    nameless = set(Consumer.objects.nameless_for(reader).values_list("pk", flat=True))
    for run in runs:
        if run.consumer_id in nameless:
            run.name = ""
        yield run
