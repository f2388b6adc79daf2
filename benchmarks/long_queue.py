"""Times the queue page and a poll against a real controller that holds many separate jobs.

Usage: .venv/bin/python -m benchmarks.long_queue [JOBS ...]
"""

import gzip
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.held_jobs import hold_jobs, make_room
from benchmarks.timing import median_ms, median_ms_on

# Fourteen fields, as a site's own status command might ask for.
SQUEUE = ["squeue", "--noheader", "--format=%i|%j|%u|%a|%P|%T|%r|%V|%S|%l|%D|%C|%b|%N"]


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
            bare = median_ms_on(sandbox, layout.operator, SQUEUE)
            over_ssh = median_ms(lambda: operator_shell(cluster).run(Command(SQUEUE)))
            page, poll = median_ms(lambda: client.get("/queue/")), median_ms(lambda: polling.poll(cluster))
            Cluster.objects.update(snapshot_id=None)  # So that every view is the first of its snapshot.
            first, search = (median_ms(partial(client.get, f"/queue/?{query}")) for query in ("", "q=job-4&sort=name"))
            print(
                f"{cluster.queue.count()} jobs: squeue {bare:.0f} ms, over SSH {over_ssh:.0f} ms; "
                f"page {page:.1f} ms ({page / bare:.2f}x), first view {first:.1f} ms ({first / bare:.2f}x), "
                f"searched and sorted {search:.1f} ms; "
                f"unchanged poll {poll:.0f} ms ({poll / over_ssh:.1f}x); "
                f"page {len(gzip.compress(client.get('/queue/').content)) / 1000:.1f} kB gzipped",
                flush=True,
            )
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
