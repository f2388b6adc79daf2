import argparse
import itertools
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

from benchmarks import faults
from benchmarks.faults import cuts, workload
from benchmarks.faults.outages import Outages
from benchmarks.faults.suspensions import Suspensions
from benchmarks.faults.verdict import Verdict, judge, scheduler_records
from benchmarks.faults.workload import Ledger, Order
from benchmarks.installation import Installation, installed
from benchmarks.timing import wait_for

SECONDS_A_JOB = 0.4
# The outbox waits up to ten minutes between tries.
RECOVERY_SECONDS = 720


def storm(site: Installation, suspensions: Suspensions, options: argparse.Namespace) -> tuple[Ledger, Counter[str]]:
    ledger, is_over = Ledger(workload.plan_jobs(site, Random(options.seed), options.jobs)), threading.Event()
    seconds = options.jobs * SECONDS_A_JOB
    with ThreadPoolExecutor() as threads:
        outages = threads.submit(
            Outages(site).run, options.seed, is_over, rest=min(seconds, 60), longest=min(seconds / 4, 35)
        )
        try:
            dice = Random(f"{options.seed}/access")
            access = threads.submit(
                workload.decide_access, site, ledger, dice, options.decisions, seconds / options.decisions
            )
            turns = max(options.decisions // 3, 1)
            closing = threads.submit(suspensions.decide, Random(f"{options.seed}/suspensions"), turns, seconds / turns)
            workload.submit_jobs(site, ledger.orders, Random(f"{options.seed}/jobs"), SECONDS_A_JOB)
            access.result()
            closing.result()
        finally:
            is_over.set()
        return ledger, outages.result()


def recover(site: Installation, ledger: Ledger, suspensions: Suspensions, *, hurry: bool) -> Verdict:
    """Until nothing is wrong, or something that cannot come right, or time is up."""
    deadline = time.monotonic() + (180 if hurry else RECOVERY_SECONDS)
    for look in itertools.count(1):
        if look % 10 == 0:
            # Stopped as it launches a job, slurmctld calls it running until the nodes register again, as now.
            site.as_root("scontrol reconfigure || true")
        if hurry:
            end_the_waiting()
        verdict = judge(site, ledger)
        if faults := suspensions.faults():
            verdict.problems["suspension not in force, or not undone"] = faults
        if not verdict.problems or "doubled" in verdict.problems or time.monotonic() > deadline:
            break
        time.sleep(3)
    return verdict


def end_the_waiting() -> None:
    """Ends the leases of killed workers and the pauses between tries, as time would."""
    from django.db import close_old_connections
    from django.utils import timezone

    from accounts.models import Mail
    from clusters.models import Routine
    from jobs.models import Submission

    close_old_connections()
    for model in (Mail, Submission, Routine):
        model.objects.filter(due_at__gt=timezone.now()).update(due_at=timezone.now())


def doubles_without_the_guard(site: Installation) -> tuple[int, int]:
    """Shows that the verdict can be a bad one."""
    cuts.remove_the_guard(site)
    orders = [Order(f"unguarded{number}", site.people[number], "completed", "before") for number in range(3)]
    for order in orders:
        order.place(site)
    wait_for(lambda: all(len(scheduler_records(site)[order.name]) > 1 for order in orders), pause=1)
    return len(judge(site, Ledger(orders)).problems.get("doubled", [])), len(orders)


def ask_for_notices() -> None:
    from accounts.models import User
    from jobs.models import NoticeSettings

    NoticeSettings.objects.bulk_create(NoticeSettings(user=user, on_end=True) for user in User.objects.all())


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in sorted(counts.items()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=faults.__doc__)
    parser.add_argument("--seed", type=int, default=1, help="fixes the jobs, the decisions and the order of outages")
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--decisions", type=int, default=100)
    parser.add_argument("--machines", type=int, default=1, help="more than one share PostgreSQL, and each runs beat")
    parser.add_argument("--hurry", action="store_true", help="once the outages are over, wait for no lease or pause")
    options = parser.parse_args()

    workers, to_suspend = max(options.decisions // 5, 3), max(options.decisions // 20, 2)
    with installed(people=workers + to_suspend, machines=options.machines) as site:
        suspensions = Suspensions(site, site.people[workers:])
        del site.people[workers:]
        ask_for_notices()
        cuts.arm_cuts(site)
        began = time.monotonic()
        ledger, outages = storm(site, suspensions, options)
        calm = time.monotonic()
        print(f"{options.jobs} jobs and {options.decisions} decisions in {calm - began:.0f} s")
        print(f"{suspensions.count} suspensions and reinstatements")
        print(f"Outages: {listed(outages)}")
        print(
            f"SSH cut around sbatch: {listed(Counter(order.cut for order in ledger.orders if order.cut))}", flush=True
        )
        verdict = recover(site, ledger, suspensions, hurry=options.hurry)
        print(f"After {time.monotonic() - calm:.0f} s more: {listed(verdict.outcomes)}")
        print(f"{sum(bool(order.array) for order in ledger.orders)} arrays, whose tasks are {listed(verdict.tasks)}")
        print(f"{verdict.mails} mails, and {verdict.copies} second copies")
        for kind, cases in verdict.problems.items():
            print(f"FAILED, {kind}: {len(cases)}", *cases[:10], sep="\n  ")
        if verdict.problems:
            sys.exit(1)
        print("No job is doubled, lost or wrong; every decision is in force; every mail was sent.")
        found, doubled = doubles_without_the_guard(site)
        print(f"Without the guard, {found} of {doubled} jobs are found doubled.")
        if found != doubled:
            sys.exit(1)


if __name__ == "__main__":
    main()
