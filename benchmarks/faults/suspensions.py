"""People who are suspended and reinstated meanwhile. Each has associations that the site made by hand."""

import time
from random import Random

from benchmarks.faults.workload import require
from benchmarks.installation import Installation

JOIN_A_LAB = """
sacctmgr -i add account lab
for name; do
  sacctmgr -i add user "$name" account=lab partition=batch MaxSubmitJobs=40 Fairshare=7
  sacctmgr -i add user "$name" account=lab partition=gpu GrpSubmitJobs=9 MaxWall=2:00:00
done
"""
SHOW = 'sacctmgr -nP show assoc user="$1" woplimits format=Account,Partition,MaxSubmit,GrpSubmit,MaxWall,Share | sort'
PLACES = (("general", "batch"), ("lab", "batch"), ("lab", "gpu"))


class Suspensions:
    def __init__(self, site: Installation, people: list[str]) -> None:
        site.as_root(JOIN_A_LAB, *people)
        self.site, self.before = site, {name: site.as_root(SHOW, name) for name in people}
        self.suspended: set[str] = set()
        self.count = 0
        for name in people:
            self._start_a_job(name)

    def decide(self, dice: Random, count: int, pause: float) -> None:
        """It ends with one person reinstated and another suspended, so that a short run judges both."""
        first, second, *_others = people = sorted(self.before)
        for name in [first, *dice.choices(people, k=count)]:
            self._turn_round(name)
            time.sleep(dice.uniform(0, 2 * pause))
        if first in self.suspended:
            self._turn_round(first)
        if second not in self.suspended:
            self._turn_round(second)

    def faults(self) -> list[str]:
        return [f"{name}: {fault}" for name in self.before if (fault := self._fault_of(name))]

    def _turn_round(self, name: str) -> None:
        """A 409 answers the repeat of a call whose first answer was lost."""
        if name in self.suspended:
            status = self.site.api("admin", f"people/{name}/reinstate/", {})[0]
        else:
            status = self.site.api("admin", f"people/{name}/suspend/", {"reason": "-", "cancel_jobs": True})[0]
        require(status, 200, 409)
        self.suspended ^= {name}
        self.count += 1

    def _start_a_job(self, name: str) -> None:
        self.site.sandbox.run(name, "sbatch", "--account=lab", "--time=60", "--output=/dev/null", "--wrap=sleep 3000")

    def _fault_of(self, name: str) -> str:
        site, is_suspended = self.site, name in self.suspended
        for account, partition in PLACES:
            trial = site.sandbox.run(name, "sbatch", "--test-only", "-t1", "-A", account, "-p", partition, "--wrap=:")
            if (trial.returncode == 0) == is_suspended:
                return f"is {'' if is_suspended else 'not '}suspended, and {account} on {partition} says {trial.stderr}"
        if (site.as_root('getent shadow "$1"', name).split(":")[7] == "1") != is_suspended:
            return "is not locked" if is_suspended else "is locked"
        if is_suspended:
            jobs = site.as_root('squeue --noheader --user="$1"', name)
            return jobs and f"still has jobs: {jobs}"
        now = site.as_root(SHOW, name)
        return "" if now == self.before[name] else f"had {self.before[name]!r}, and has {now!r}"
