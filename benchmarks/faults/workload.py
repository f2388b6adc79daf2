"""What people ask of the portal meanwhile, and the ledger of what it told them."""

import time
from dataclasses import dataclass, field
from random import Random

from benchmarks.faults.cuts import CUTS
from benchmarks.installation import Installation

# For each ending, the rest of the script and how many jobs in a hundred have it.
ENDINGS = {
    "completed": ("sleep 1", 60),
    "failed": ("exit 3", 20),
    "cancelled": ("sleep 3000", 15),
    "rejected": ("#SBATCH --partition=nowhere", 5),
}
SHARE_CUT = 0.12

TASKS = range(1, 7)
# For each kind of array, how the whole ends, and the branches of a `case` on the task's index.
# Two tasks run at a time, so a cancellation finds some ended, some running and some pending.
ARRAYS = {
    "completed": ("completed", "*) sleep 1"),
    "part failed": ("failed", "2 | 5) exit 3"),
    "cancelled in the portal": ("cancelled", "1) ;; *) sleep 3000"),
    "two tasks cancelled": (
        "cancelled",
        '2) while sleep 1; do scancel "$SLURM_ARRAY_JOB_ID"_{5,2}; done ;; *) sleep 2',
    ),
    "cancelled by name": (
        "cancelled",
        '1) ;; 3) while sleep 1; do scancel -n "$SLURM_JOB_NAME"; done ;; *) sleep 3000',
    ),
}
SHARE_ARRAYS = 0.08


@dataclass
class Order:
    name: str
    owner: str
    ending: str
    cut: str = ""
    """What happens to the SSH connection around its `sbatch`."""
    array: str = ""
    id: str = ""

    @property
    def is_to_cancel(self) -> bool:
        """Through the portal. The other arrays that end so call `scancel` themselves, as their owner might."""
        return self.array == "cancelled in the portal" if self.array else self.ending == "cancelled"

    def place(self, site: Installation) -> None:
        header = [f"#SBATCH --job-name={self.name} --time=60 --output=/dev/null", f"# cut: {self.cut}"]
        rest = [ENDINGS[self.ending][0]]
        if self.array:
            rest = [f"#SBATCH --array=1-{TASKS[-1]}%2", f"case $SLURM_ARRAY_TASK_ID in {ARRAYS[self.array][1]} ;; esac"]
        self.id = site.submit(self.owner, *header, *rest)


@dataclass
class Ledger:
    orders: list[Order] = field(default_factory=list)
    decisions: dict[str, list[tuple[int, str]]] = field(default_factory=dict)
    """For each person, in order: the request, and what was decided."""

    def is_member(self, person: str) -> bool:
        return person in self.decisions and self.decisions[person][-1][1] == "approve"


def plan_jobs(site: Installation, dice: Random, count: int) -> list[Order]:
    """The first few have each kind of cut and of array, so that a short run has them all."""
    endings = dice.choices(list(ENDINGS), [share for _line, share in ENDINGS.values()], k=count)
    cuts = [*CUTS, *(dice.choice(CUTS) if dice.random() < SHARE_CUT else "" for _job in range(count))]
    arrays = [
        "",
        "",
        *ARRAYS,
        *(dice.choice([*ARRAYS]) if dice.random() < SHARE_ARRAYS else "" for _job in range(count)),
    ]
    return [
        Order(f"job{number}", dice.choice(site.people), ARRAYS[array][0] if array else ending, cut, array)
        for number, (ending, cut, array) in enumerate(zip(endings, cuts, arrays, strict=False))
    ]


def submit_jobs(site: Installation, orders: list[Order], dice: Random, pause: float) -> None:
    """A job is cancelled a few jobs later, when it may be unsent, unconfirmed, waiting or running."""
    to_cancel: list[Order] = []
    for order in orders:
        order.place(site)
        to_cancel += [order] * order.is_to_cancel
        while to_cancel and (dice.random() < 0.3 or order is orders[-1]):
            doomed = to_cancel.pop(0)
            require(site.api(doomed.owner, f"jobs/{doomed.id}/cancel/", {})[0], 200, 202)
        time.sleep(dice.uniform(0, 2 * pause))


def decide_access(site: Installation, ledger: Ledger, dice: Random, count: int, pause: float) -> None:
    """A 409 answers the repeat of a call whose first answer was lost."""
    for _decision in range(count):
        person = dice.choice(site.people)
        decision = "revoke" if ledger.is_member(person) else dice.choice(["approve", "approve", "approve", "decline"])
        if decision != "revoke":
            require(site.api(person, "access-requests/", {"project": "astro", "reason": "-"})[0], 201, 409)
        request = max(row["id"] for row in site.api(person, "access-requests/")[1]["results"])
        require(site.api("coordinator", f"access-requests/{request}/{decision}/", {"reason": "-"})[0], 200, 409)
        ledger.decisions.setdefault(person, []).append((request, decision))
        time.sleep(dice.uniform(0, 2 * pause))


def require(status: int, *expected: int) -> None:
    if status not in expected:
        raise RuntimeError(f"The portal answered {status}, not one of {expected}.")
