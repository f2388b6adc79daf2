"""Fifty people who submit at once, and a cluster that hangs, on two machines.

Usage, as root: .venv/bin/python -m benchmarks.crowd
"""

import re
import socket
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks.installation import Installation, installed
from benchmarks.timing import timed, wait_for

PEOPLE = 50
HANG_SECONDS = 45
# What sshd logs when it turns a connection or a session away.
TURNED_AWAY = re.compile(r"MaxStartups|no more sessions")


def fifty_at_once(site: Installation) -> bool:
    """Each has the script checked and submits it, with no connection open beforehand."""

    def submit(person: str) -> None:
        together.wait()
        site.api(person, "jobs/check/", {"cluster": "sandbox", "script": "#!/bin/bash\ntrue\n"})
        job = site.submit(person, "true")
        wait_for(lambda: site.has(person, job, state="completed"), 120, 1)

    together = threading.Barrier(PEOPLE)
    site.cut_ssh()
    with ThreadPoolExecutor(PEOPLE) as threads:
        seconds = timed(lambda: list(threads.map(submit, site.people)))
    refusals = len(TURNED_AWAY.findall(site.sandbox.processes.log("sshd").read_text()))
    print(f"{PEOPLE} people at once: every job completed within {seconds:.1f} s; sshd turned {refusals} away")
    return not refusals


def connect_hung_cluster(port: int) -> None:
    from clusters.models import Cluster, Login

    cluster, logins = Cluster.objects.get(), list(Login.objects.all())
    cluster.pk, cluster.slug, cluster.name, cluster.port = None, "hung", "Hung", port
    cluster.save()
    for login in logins:
        login.pk, login.cluster = None, cluster
        login.save()


def sample(site: Installation, seconds: float) -> str:
    person, end, pages, jobs = site.people[0], time.monotonic() + seconds, [], []
    cookie = f"sessionid={site.session_of(person)}"

    def submit() -> None:
        job = site.submit(person, "true")
        wait_for(lambda: not site.has(person, job, scheduler_id=None), pause=0.02)

    def open_page(path: str) -> None:
        for machine in site.machines:
            began = time.perf_counter()
            status, _page = machine.ask("GET", path, Cookie=cookie)
            pages.append(time.perf_counter() - began)
            assert status == 200, f"{path} gave {status}"

    while time.monotonic() < end:
        jobs.append(timed(submit))
        for path in ("/", "/jobs/", "/queue/?cluster=sandbox", "/nodes/?cluster=sandbox"):
            open_page(path)
        time.sleep(0.5)
    return "; ".join(
        f"{what} median {statistics.median(times) * 1000:.0f} ms, worst {max(times) * 1000:.0f} ms"
        for what, times in {"a page": pages, "a job's id": jobs}.items()
    )


def beside_a_hung_cluster(site: Installation) -> None:
    """Its host takes connections and says nothing. Everyone submits to it, and keeps asking it for their files."""

    def insist(person: str) -> list[int]:
        site.submit(person, "true", cluster="hung")
        statuses, token = [], f"Bearer {site.tokens[person]}"
        machine = site.machines[site.people.index(person) % len(site.machines)]
        time.sleep(2 * site.people.index(person) / PEOPLE)
        while not is_over.wait(2):
            statuses.append(machine.ask("GET", "/api/v1/files/entries/?cluster=hung&path=~", Authorization=token)[0])
        return statuses

    print(f"Alone: {sample(site, HANG_SECONDS / 3)}")
    is_over = threading.Event()
    with socket.create_server(("127.0.0.1", 0), backlog=1000) as silent, ThreadPoolExecutor(PEOPLE) as threads:
        connect_hung_cluster(silent.getsockname()[1])
        answers = threads.map(insist, site.people)
        try:
            time.sleep(3)
            print(f"Beside a hung cluster: {sample(site, HANG_SECONDS)}")
        finally:
            is_over.set()
        statuses = Counter(status for some in answers for status in some)
        assert set(statuses) == {503}, f"Its readers were answered with {statuses}"
        print(f"Its readers were told {statuses[503]} times that it does not answer")


def main() -> None:
    with installed(people=PEOPLE, machines=2) as site:
        is_within_limits = fifty_at_once(site)
        beside_a_hung_cluster(site)
    sys.exit(not is_within_limits)


if __name__ == "__main__":
    main()
