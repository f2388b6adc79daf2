"""Times the queue page and a poll against a real controller that holds many separate jobs.

Usage: .venv/bin/python -m benchmarks.long_queue [JOBS ...]
"""

import gzip
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.held_jobs import hold_jobs, make_room
from benchmarks.timing import median_ms, median_ms_on, timed

# A poll is compared with fourteen fields, as a site's own status command might ask for. A page is with plain squeue.
SQUEUE = ["squeue", "--noheader", "--format=%i|%j|%u|%a|%P|%T|%r|%V|%S|%l|%D|%C|%b|%N"]
VIEWS, PAUSE_SECONDS = 11, 2


def viewed_between_polls(poll: Callable[[], object], view: Callable[[], object], squeue: Callable[[], float]) -> str:
    """Each view is the first after a poll, and it and squeue each follow a pause, as they would for a person."""
    views, baselines = [], []
    for _view in range(VIEWS):
        poll()
        time.sleep(PAUSE_SECONDS)
        views.append(timed(view) * 1000)
        time.sleep(PAUSE_SECONDS)
        baselines.append(squeue())
    page, plain = statistics.median(views), statistics.median(baselines)
    return f"{page:.1f} ms against {plain:.0f} ms ({page / plain:.2f}x)"


def measure(data_dir: Path, sizes: list[int]) -> None:
    from django.core.management import call_command
    from django.test import Client

    from accounts.models import User
    from clusters.connections import operator_shell
    from clusters.models import Cluster
    from clusters.shell import Command
    from clusters.snapshot import poll as polling
    from clusters.snapshot.queue_page import PAGE_SIZE
    from portal.demo.site import connect_sandbox
    from portal.sandbox import Sandbox

    def poll_a_change() -> None:
        first = cluster.queue.earliest("number").number
        sandbox.run(layout.operator, "scontrol", "update", f"JobId={first}", f"JobName=job-{time.monotonic_ns()}")
        polling.poll(cluster)

    call_command("migrate", verbosity=0)
    sandbox = Sandbox(data_dir)
    try:
        sandbox.up()
        layout, client = sandbox.layout, Client(headers={"Host": "localhost"})
        make_room(sandbox, max(sizes))
        cluster = connect_sandbox(sandbox, is_new=True)
        client.force_login(User.objects.create_user("reader", "reader@example.org"))
        held = 0
        for size in sizes:
            hold_jobs(sandbox, layout.operator, size - held)
            held = size
            polling.poll(cluster)
            assert client.get("/queue/").text.count("job-") >= PAGE_SIZE, "The page does not show the jobs."
            view, poll = partial(client.get, "/queue/"), partial(polling.poll, cluster)
            squeue = partial(median_ms_on, sandbox, layout.operator, ["squeue"], rounds=1)
            print(
                f"{cluster.queue.count()} jobs; the page is {len(gzip.compress(view().content)) / 1000:.1f} kB gzipped"
            )
            print(f"  the page, while its rows stay the same: {viewed_between_polls(poll, view, squeue)}", flush=True)
            print(f"  while they change: {viewed_between_polls(poll_a_change, view, squeue)}", flush=True)

            over_ssh = median_ms(lambda: operator_shell(cluster).run(Command(SQUEUE)))
            polled = median_ms(poll)
            print(f"  an unchanged poll: {polled:.0f} ms against {over_ssh:.0f} ms over SSH ({polled / over_ssh:.1f}x)")
            Cluster.objects.update(snapshot_id=None)  # So that every view is the first of its snapshot.
            print(f"  searched and sorted: {median_ms(partial(client.get, '/queue/?q=job-4&sort=name')):.1f} ms")
    finally:
        sandbox.wipe()


def main() -> None:
    import django

    with tempfile.TemporaryDirectory() as data_dir:
        # There is no worker, and so no Redis to warn of.
        os.environ.update(PORTAL_DATA_DIR=data_dir, PORTAL_LOG_LEVEL="ERROR", DJANGO_SETTINGS_MODULE="portal.settings")
        django.setup()
        measure(Path(data_dir), [int(size) for size in sys.argv[1:]] or [5000, 50000])


if __name__ == "__main__":
    main()
