"""Many people keep the queue page of a demo open, while its controller holds thousands of real jobs.

Usage: .venv/bin/python -m benchmarks.viewers [PEOPLE [JOBS]]
"""

import os
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from benchmarks.held_jobs import hold_jobs
from benchmarks.timing import wait_for
from tests.fixtures.running_demo import RunningDemo

REFRESH_SECONDS, ROUNDS = 5, 6
AT_ONCE = 100
# Faster than the polls, so that every poll finds the first page changed.
CHANGE = 'for id in "$@"; do scancel "$id"; sleep 1; done'
# Of each twenty. The others have no jobs, and read the first page in English.
LANGUAGES = {1: "pt-br", 2: "ja", 3: "ru"}
PATHS = {4: "/queue/?mine=1", 5: "/queue/?page=2", 6: "/queue/?state=waiting", 7: "/queue/?sort=-submitted"}
HAVE_JOBS = (0, 4, 8, 9)


@dataclass
class Viewer:
    port: int
    path: str
    headers: dict[str, str]

    def refresh(self, due: float) -> tuple[int, float]:
        """The status, or 0 if the next is due first. Timed from when it was due, so a late client hides nothing."""
        if (patience := due + REFRESH_SECONDS - time.monotonic()) <= 0:
            return 0, time.monotonic() - due
        try:
            with closing(HTTPConnection("127.0.0.1", self.port, timeout=patience)) as connection:
                connection.request("GET", self.path, headers=self.headers)
                response = connection.getresponse()
                response.read()
        except (OSError, HTTPException):
            return 0, time.monotonic() - due
        self.headers["If-None-Match"] = response.headers.get("ETag", "")
        return response.status, time.monotonic() - due


def sign_in(demo: RunningDemo, count: int) -> list[Viewer]:
    from django.test import Client

    from accounts.models import User

    people = User.objects.bulk_create(User(username=f"viewer{n}", email=f"viewer{n}@example.org") for n in range(count))
    researcher, viewers = User.objects.get(username="researcher"), []
    for number, person in enumerate(people):
        client, kind = Client(), number % 20
        client.force_login(researcher if kind in HAVE_JOBS else person)
        headers = {"Cookie": f"sessionid={client.session.session_key}", "Accept-Language": LANGUAGES.get(kind, "en")}
        headers |= {"HX-Request": "true", "Accept-Encoding": "gzip"}
        viewers.append(Viewer(urlsplit(demo.url).port or 0, PATHS.get(kind, "/queue/"), headers))
    return viewers


def fill_queue(demo: RunningDemo, jobs: int) -> list[str]:
    """Gives their ids, as the page lists them. The cluster is polled as by default, not as in the demo."""
    from clusters.models import Cluster, QueueEntry

    Cluster.objects.update(poll_seconds=Cluster().poll_seconds, follow_seconds=Cluster().follow_seconds)
    hold_jobs(demo.sandbox, demo.sandbox.layout.operator, jobs)
    held = QueueEntry.objects.filter(state="held")
    wait_for(lambda: held.count() >= jobs, pause=1)
    return list(held.values_list("scheduler_id", flat=True))


def scheduler_calls(demo: RunningDemo) -> int:
    """Those of the portal's operator, by the controller's own count."""
    layout = demo.sandbox.layout
    by_user = demo.sandbox.run(layout.owner, "sdiag").stdout.partition("statistics by user")[2]
    return int(re.findall(rf"{layout.operator}\s*\(\s*\d+\)\s*count:(\d+)", by_user)[0])


def web_workers(demo: RunningDemo) -> list[psutil.Process]:
    [master] = [child for child in psutil.Process(demo.process.pid).children() if "gunicorn" in child.cmdline()]
    return master.children()


def web_seconds(demo: RunningDemo) -> float:
    return sum(sum(worker.cpu_times()[:2]) for worker in web_workers(demo))


def watch(viewers: list[Viewer], rounds: int) -> list[tuple[int, float]]:
    began, gap = time.monotonic(), REFRESH_SECONDS / len(viewers)
    with ThreadPoolExecutor(AT_ONCE) as threads:
        answers = []
        for turn, viewer in enumerate(viewers * rounds):
            time.sleep(max(began + turn * gap - time.monotonic(), 0))
            answers.append(threads.submit(viewer.refresh, began + turn * gap))
    time.sleep(max(began + rounds * REFRESH_SECONDS - time.monotonic(), 0))
    return [answer.result() for answer in answers]


def measure(demo: RunningDemo, title: str, viewers: list[Viewer], to_cancel: list[str]) -> None:
    calls, busy, began = scheduler_calls(demo), web_seconds(demo), time.monotonic()
    with ThreadPoolExecutor(1) as thread:
        changes = thread.submit(demo.sandbox.run, demo.sandbox.layout.owner, "bash", "-c", CHANGE, "bash", *to_cancel)
        answers = watch(viewers, ROUNDS)
        calls, busy, took = scheduler_calls(demo) - calls, web_seconds(demo) - busy, time.monotonic() - began
        changes.result()
    statuses, times = Counter(status for status, _ in answers), sorted(seconds * 1000 for _, seconds in answers)
    print(
        f"{title}: {len(times)} refreshes, median {statistics.median(times):.0f} ms, "
        f"p95 {times[len(times) * 95 // 100]:.0f} ms, worst {times[-1]:.0f} ms; "
        f"{len(times) - statuses[200] - statuses[304]} errors; {statuses[304] / len(times):.0%} were 304; "
        f"{busy * 1000 / len(times):.1f} ms of CPU each; {calls} scheduler calls in {took:.0f} s",
        flush=True,
    )


def run(demo: RunningDemo, people: int = 500, jobs: int = 5000) -> None:
    viewers, held, seconds = sign_in(demo, people), fill_queue(demo, jobs), ROUNDS * REFRESH_SECONDS
    print(f"{len(held)} jobs are held. Where the queue changes, one is cancelled each second.", flush=True)
    measure(demo, "1 person, changing queue", viewers[:1], held[:seconds])
    watch(viewers, 1)
    measure(demo, f"{people} people, resting queue", viewers, [])
    measure(demo, f"{people} people, changing queue", viewers, held[seconds : 2 * seconds])
    for memory in (worker.memory_full_info() for worker in web_workers(demo)):
        print(f"Web worker: resident {memory.rss / 1e6:.0f} MB, PSS {memory.pss / 1e6:.0f} MB")


def main() -> None:
    import django

    with tempfile.TemporaryDirectory() as data_dir:
        demo = RunningDemo(Path(data_dir))
        try:
            demo.start()
            os.environ.update(demo.settings)
            django.setup()
            run(demo, *map(int, sys.argv[1:]))
        finally:
            demo.stop()
            demo.sandbox.wipe()


if __name__ == "__main__":
    main()
