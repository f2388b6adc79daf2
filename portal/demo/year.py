"""A made-up year in the sandbox's accounting, which the portal then imports as it would a real one."""

import random
import time
from collections.abc import Iterator
from typing import NamedTuple

from allocations.ledger.days import day_of
from allocations.models import Capacity, Ledger
from clusters.models import Cluster
from clusters.routines import request_run
from portal.sandbox import Sandbox, past
from portal.sandbox.history.people import FIRST_UID, PEOPLE
from portal.sandbox.layout import Profile
from portal.sandbox.past import PastRun

HOUR, YEAR = 3600, 366 * 86400


class Habit(NamedTuple):
    """One piece of work that somebody runs again and again."""

    owner: str
    account: str
    name: str
    cpus: int
    hours: float
    busy: float
    memory_gib: int
    peak_gib: float
    gpus: int = 0


ON_CORES = (
    Habit("researcher", "general", "dwarf-galaxy", 32, 14, 0.95, 96, 70),
    Habit("researcher", "general", "mock-catalogue", 16, 3, 0.12, 64, 6),
    Habit("postdoc", "general", "cutouts", 4, 2, 0.8, 16, 3),
    Habit("sample_chemist", "chemistry", "membrane-md", 32, 20, 0.9, 32, 12),
    Habit("sample_biologist", "genomics", "assembly", 16, 9, 0.3, 120, 100),
    Habit("sample_learner", "general", "exercise", 8, 1, 0.12, 32, 1),
)
ON_ASTRO = (Habit("researcher", "astro", "halo-finder", 32, 16, 0.7, 64, 40),)
ON_GPUS = (
    Habit("postdoc", "general", "train-classifier", 8, 12, 0.4, 32, 20, gpus=2),
    Habit("sample_biologist", "genomics", "fold", 4, 6, 0.5, 64, 9, gpus=2),
)
# Each lane runs one job after another, so the past fits the nodes: partition, node, GPU model, and who uses it.
LANES = (
    *(("batch", node, "", ON_CORES) for node in ("cn01", "cn02", "cn03")),
    ("astro", "cn04", "", ON_ASTRO),
    *(("gpu", "gpu01", "a100", ON_GPUS) for _half in range(2)),
    ("gpu", "gpu02", "v100", ON_GPUS),
)
BUSY = [person for person in PEOPLE if person.name.endswith(("1", "4", "7"))]
# Asked for a user's jobs, sacct goes by the uid.
UIDS = {person.name: uid for uid, person in enumerate(PEOPLE, FIRST_UID)}
CORES, GPUS = 6 * 32, 8
ENDINGS = {"completed": 86, "failed": 8, "cancelled": 4, "timeout": 1.5, "out_of_memory": 0.5}


def record_sample_year(sandbox: Sandbox) -> None:
    """Before the portal first reads the sandbox. The student stays a newcomer, with no past."""
    if sandbox.layout.accounting:
        now, chance = int(time.time()), random.Random(1)
        runs = (run for lane in LANES for run in _lane(*lane, now, chance, sandbox.layout.profile))
        past.record(sandbox.layout, sorted(runs, key=lambda run: run.started))


def note_sample_capacity(cluster: Cluster) -> None:
    """Slurm knows the sandbox's size only from its first start."""
    since = day_of(int(time.time()) - YEAR)
    Capacity.objects.get_or_create(cluster=cluster, since=since, defaults={"cpus": CORES, "gpus": GPUS})


def backdate_sample_logins(cluster: Cluster) -> None:
    """The ledger gives nobody the runs from before their account was made."""
    owners = {habit.owner for *_place, habits in LANES for habit in habits}
    cluster.logins.filter(name__in=owners).update(made_at=None)
    request_run(cluster, Ledger.ROUTINE)


def _lane(
    partition: str, node: str, model: str, habits: tuple[Habit, ...], now: int, chance: random.Random, profile: Profile
) -> Iterator[PastRun]:
    at = now - YEAR
    while True:
        habit = _at_the_site(chance.choice(habits), chance) if profile == Profile.HISTORY else chance.choice(habits)
        # The site grows busier through the year.
        at += round(chance.expovariate(1 / HOUR) * (1 + 7 * (now - at) / YEAR))
        [state] = chance.choices(list(ENDINGS), list(ENDINGS.values()))
        seconds, limit = round(habit.hours * HOUR * chance.uniform(0.6, 1.15)), 24 * HOUR
        if habit.hours < 9 and state in ("timeout", "out_of_memory"):
            state = "completed"
        seconds = {"completed": seconds, "timeout": limit}.get(state, round(seconds * chance.random() ** 3))
        if at + seconds > now - HOUR:
            return
        yield PastRun(
            owner=habit.owner,
            uid=UIDS.get(habit.owner),
            account=habit.account,
            name=f"sample-{habit.name}",
            started=at,
            seconds=seconds,
            state=state,
            waited=round(chance.expovariate(1 / (150 * habit.cpus + HOUR * habit.gpus))),
            partition=partition,
            node=node,
            cpus=habit.cpus,
            memory_mib=habit.memory_gib * 1024,
            gpus=habit.gpus,
            gpu_model=model,
            busy=min(habit.busy * chance.uniform(0.8, 1.1), 1),
            peak_memory_mib=round(habit.peak_gib * 1024 * chance.uniform(0.8, 1.1)),
        )
        at += seconds


def _at_the_site(habit: Habit, chance: random.Random) -> Habit:
    """The site with history has people of its own, and some in each laboratory are busy."""
    if not habit.owner.startswith("sample_"):
        return habit
    person = chance.choice(BUSY)
    return habit._replace(owner=person.name, account=person.associations[0].account)
