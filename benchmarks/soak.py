"""Watches the portal's memory while people work, and their long queue is polled and tracked.

Usage, as root: .venv/bin/python -m benchmarks.soak [MINUTES [JOBS]]
"""

import statistics
import sys
import time
from collections import Counter, defaultdict
from itertools import cycle
from pathlib import Path

from benchmarks.held_jobs import hold_jobs, make_room
from benchmarks.installation import Installation, installed
from benchmarks.timing import wait_for

PEOPLE, PERIODS = 20, 6
PAGES = ("/", "/queue/", "/queue/?q=job-4&sort=name", "/nodes/", "/jobs/", "/usage/", "/files/", "/api/v1/queue/")


def megabytes(pid: int, field: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def soak(site: Installation, minutes: float) -> None:
    """Every two seconds someone submits a job and opens eight pages. Memory is resident, with shared pages counted."""
    [machine], began = site.machines, time.monotonic()
    processes = {"worker": machine.part("worker")[0]} | {
        f"web {number}": process for number, process in enumerate(machine.part("web")[1:], 1)
    }
    cookies = {person: f"sessionid={site.session_of(person)}" for person in site.people}
    samples, statuses = defaultdict(list), Counter[int]()
    for turn, person in enumerate(cycle(site.people), 1):
        site.submit(person, "#SBATCH --output=/dev/null", "sleep 5")
        statuses.update(machine.ask("GET", path, Cookie=cookies[person])[0] for path in PAGES)
        if (period := int((time.monotonic() - began) / 60 / minutes * PERIODS)) >= PERIODS:
            break
        for name, process in processes.items():
            samples[name, period].append(megabytes(process.pid, "VmRSS"))
        time.sleep(max(began + 2 * turn - time.monotonic(), 0))
    print(f"{turn} jobs in {minutes:g} minutes; pages answered {dict(statuses)}")
    for name, process in processes.items():
        medians = ", ".join(f"{statistics.median(samples[name, period]):.0f}" for period in range(PERIODS))
        print(f"{name}: peak {megabytes(process.pid, 'VmHWM'):.0f} MB; median of each sixth of the time {medians}")


def main(minutes: float = 30, jobs: float = 50_000) -> None:
    with installed(people=PEOPLE) as site:
        from jobs.models import Job

        make_room(site.sandbox, int(jobs))
        for person in site.people:
            hold_jobs(site.sandbox, person, int(jobs) // PEOPLE)
        wait_for(lambda: Job.objects.count() >= jobs, 600, 1)
        print(f"{Job.objects.count()} jobs are queued and tracked", flush=True)
        soak(site, minutes)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
