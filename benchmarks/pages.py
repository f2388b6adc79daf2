"""Times every signed-in page that needs no SSH, in turn with a plain Django page, on a sample site of each size.

Usage: .venv/bin/python -m benchmarks.pages [SCALE ...]
"""

import gc
import os
import statistics
import sys
import tempfile
import uuid
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from benchmarks.timing import timed

ROUNDS, ROUNDS_AFTER_A_POLL = 11, 3
TOKEN = "sample"

PAGES = {
    "student": """
        / /jobs/ /jobs/{ended}/ /jobs/new/ /templates/ /interactive/ /notices/ /run-now/ /usage/
        /queue/ /nodes/ /nodes/?view=grid /nodes/sample/cn0042/ /partitions/
        /projects/ /projects/project0/ /profile/ /profile/keys/ /profile/locale/ /renew/
        /api/v1/queue/ /api/v1/nodes/ /api/v1/partitions/ /api/v1/openings/?cluster=sample /api/v1/projects/
    """,
    "heavy": """
        / /jobs/ /jobs/?state=unfinished /jobs/?state=failed /jobs/?q=sample-42 /jobs/?q=nothing
        /jobs/{running}/ /jobs/{Priority}/ /jobs/{Resources}/ /jobs/new/ /interactive/ /templates/ /usage/
        /queue/?mine=1 /api/v1/jobs/ /api/v1/usage/
    """,
    "professor0": "/ /requests/ /people/ /people/{heavy}/ /usage/",
    "coordinator": "/requests/ /projects/project0/ /usage/",
    "admin": """
        / /queue/ /requests/ /requests/accounts/{application}/ /requests/access/{membership}/
        /people/ /people/?q=person42 /people/{heavy}/ /projects/ /projects/project0/
        /usage/ /usage/?by=partition /usage/waste/ /usage/jobs/ /usage/utilisation/
        /audit/ /audit/?action=login.ready /audit/?q=person42
        /audit/?q=nothing /clusters/
        /api/v1/account-requests/ /api/v1/access-requests/ /api/v1/usage/ /metrics
    """,
}


def subjects(username: str) -> dict[str, object]:
    """What the paths name."""
    from accounts.models import AccountRequest, Membership, User
    from jobs.models import Job

    jobs = Job.objects.visible_to(User.objects.get(username=username)).values_list("pk", flat=True)
    return {
        "ended": jobs.filter(state="completed").first(),
        "running": jobs.filter(state="running").first(),
        **{reason: jobs.filter(reason=reason).first() for reason in ("Priority", "Resources")},
        "heavy": User.objects.get(username="heavy").pk,
        "application": AccountRequest.objects.pending()[0].pk,
        "membership": Membership.objects.pending()[0].pk,
    }


def reader(username: str) -> Callable[[str], None]:
    from django.test import Client

    from accounts.models import User

    client = Client(headers={"Host": "localhost", "Accept-Encoding": "gzip"})
    client.force_login(User.objects.get(username=username))

    def read(path: str) -> None:
        response = client.get(path, headers={"Authorization": f"Bearer {TOKEN}"} if path == "/metrics" else {})
        assert response.status_code == 200, f"{path} gave {username} {response.status_code}"

    return read


def ms(work: Callable[[], object]) -> float:
    return timed(work) * 1000


def as_if_polled() -> None:
    from django.utils import timezone

    from clusters.models import Cluster, Routine

    Cluster.objects.update(snapshot_id=uuid.uuid4())
    Routine.objects.filter(name=Routine.POLL).update(succeeded_at=timezone.now())


def time_pages() -> None:
    print(f"{'':58}{'median':>9} {'plain':>8} {'ratio':>6}   first view after a poll")
    ratios = []
    for username, paths in PAGES.items():
        read, names = reader(username), subjects(username)
        for path in paths.split():
            page, plain = partial(read, path.format(**names)), partial(read, "/plain/")
            page()
            firsts = []
            for _round in range(ROUNDS_AFTER_A_POLL):
                as_if_polled()
                firsts.append(ms(page))
            own, base = map(statistics.median, zip(*[(ms(page), ms(plain)) for _round in range(ROUNDS)], strict=True))
            ratios.append(own / base)
            print(
                f"{username:12}{path:46}{own:6.1f} ms {base:5.1f} ms {own / base:5.1f}x   "
                f"{statistics.median(firsts) / base:4.1f}x",
                flush=True,
            )
    print(f"{len(ratios)} pages: median {statistics.median(ratios):.1f}x, worst {max(ratios):.1f}x")


def time_sweeps() -> None:
    """What the worker asks every second or few, when there is nothing to do."""
    from clusters.models import Cluster
    from jobs.notifications import notices
    from jobs.submission import sender
    from jobs.tracking import measuring, routines, tracker

    cluster = Cluster.objects.get()
    sweeps: dict[str, Callable[[], object]] = {
        "follow": partial(routines.follow, cluster),
        "notice": partial(notices.tell_of_events, cluster),
        "count": partial(measuring.measure_jobs, cluster),
        "unconfirmed": partial(tracker.search_unconfirmed, cluster, cluster.last_poll.due_at),
        "due submissions": sender.start_due,
        "send": partial(sender.send_due, cluster),
    }
    medians = {name: statistics.median(ms(sweep) for _round in range(5)) for name, sweep in sweeps.items()}
    print("Idle sweeps:", ", ".join(f"{name} {median:.1f} ms" for name, median in medians.items()), flush=True)


def set_up(data_dir: str) -> None:
    import django
    from django.conf import settings

    os.environ.pop("DATABASE_URL", None)
    os.environ.update(PORTAL_DATA_DIR=data_dir, PORTAL_METRICS_TOKEN=TOKEN, DJANGO_SETTINGS_MODULE="portal.settings")
    django.setup()
    settings.ROOT_URLCONF = "benchmarks.plain_page"


def fill(scale: int) -> None:
    from django.core.management import call_command

    from accounts.models import AuditEvent, Project, User
    from allocations.models import Usage
    from benchmarks.sample_site import SampleSite
    from clusters.models import Node, QueueEntry
    from jobs.models import Job

    call_command("migrate", verbosity=0)
    SampleSite(scale).fill()
    tables = {"people": User, "projects": Project, "nodes": Node, "queued": QueueEntry, "jobs in all": Job}
    tables |= {"usage rows": Usage, "audit rows": AuditEvent}
    print(", ".join(f"{model._default_manager.count():,} {name}" for name, model in tables.items()), flush=True)


def measure(scale: int) -> None:
    with tempfile.TemporaryDirectory() as data_dir:
        set_up(data_dir)
        fill(scale)
        gc.collect()
        time_pages()
        time_sweeps()


def main() -> None:
    for scale in map(int, sys.argv[1:] or ["1", "10"]):
        # Django's settings are read once in a process.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            process.submit(measure, scale).result()


if __name__ == "__main__":
    main()
