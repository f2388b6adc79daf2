"""Imports a year of runs from a real slurmdbd, and times that and the year's report against their baselines.

Usage, as root: .venv/bin/python -m benchmarks.ledger [RUNS]
"""

import random
import statistics
import sys
import time
from functools import partial

from benchmarks.installation import Installation, installed
from benchmarks.timing import timed, wait_for
from clusters.schedulers.slurm.accounting import COLUMNS
from portal.sandbox import past
from portal.sandbox.past import PastRun

WEEK, WEEKS, PEOPLE, PERSON = 7 * 86400, 50, 500, "sample0"
# Cores times seconds, of the runs that ended in the window.
SUM = "awk -F'|' -v from=$1 -v to=$2 'from <= $3 && $3 < to { sum += $1 * ($3 - $2) } END { printf \"%.0f\", sum }'"
SACCT = "SLURM_TIME_FORMAT=%s sacct -anPD -S uts$1 -E uts$2"


def size_the_database(site: Installation) -> None:
    """As Slurm's guide to accounting advises. With MariaDB's default, each query of the past reads from the disk."""
    site.sandbox.stop("slurmdbd", "mariadb")
    with (site.sandbox.layout.root / "etc/my.cnf").open("a") as configuration:
        configuration.write("innodb_buffer_pool_size=4G\ninnodb_log_file_size=1G\n")
    site.sandbox.start("mariadb")
    site.sandbox.start("slurmdbd")


def record_a_year(site: Installation, runs: int, until: int) -> None:
    """A few people do most of the work. One week is made here, and SQL repeats it."""
    chance, layout, each_week = random.Random(1), site.sandbox.layout, runs // WEEKS

    def one() -> PastRun:
        person = int(PEOPLE * chance.random() ** 2)
        return PastRun(
            owner=f"sample{person}",
            account=f"lab{person % 25}",
            name=f"sample-{chance.randrange(20)}",
            partition=chance.choice(["batch", "batch", "batch", "long"]),
            started=until - 86400 - chance.randrange(WEEK),
            seconds=chance.randrange(20000),
            waited=chance.randrange(3600),
            cpus=chance.choice([1, 1, 4, 8, 32]),
            busy=chance.random(),
            peak_memory_mib=chance.randrange(1, 1024),
        )

    past.record(layout, sorted((one() for _run in range(each_week)), key=lambda run: run.started))
    shifted = dict.fromkeys(("time_submit", "time_eligible", "time_start", "time_end"), f"- seq * {WEEK}")
    shifted |= dict.fromkeys(("job_db_inx", "id_job"), f"+ seq * {each_week}")
    for table in ("sandbox_job_table", "sandbox_step_table"):
        columns = [row[0] for row in past.query(layout, f"SHOW COLUMNS FROM {table}")]
        values = ", ".join(f"`{column}` {shifted.get(column, '')}" for column in columns)
        past.query(layout, f"INSERT INTO {table} SELECT {values} FROM seq_1_to_{WEEKS - 1} STRAIGHT_JOIN {table}")
        past.query(layout, f"ANALYZE TABLE {table}")


def bare_sacct(site: Installation, until: int) -> tuple[float, float, int]:
    """The seconds with steps and without, and the core-seconds. It goes by weeks too, or slurmdbd runs out of room."""
    weeks = [(str(until - (ago + 1) * WEEK), str(until - ago * WEEK)) for ago in range(WEEKS + 1)]
    sums: list[int] = []
    with_steps = f"{SACCT} -o {','.join(COLUMNS)} >/dev/null"
    without = f"{SACCT} -X -o AllocCPUS,Start,End | {SUM}"
    seconds = sum(timed(partial(site.as_root, with_steps, *week)) for week in weeks)
    return seconds, timed(lambda: sums.extend(int(site.as_root(without, *week)) for week in weeks)), sum(sums)


def import_beside_pages(site: Installation) -> tuple[float, float, float, list[float]]:
    """Its seconds, a page's milliseconds alone and meanwhile, and the worker's megabytes as it goes."""
    from allocations.models import Ledger
    from clusters.models import Cluster
    from clusters.routines import request_run

    machine, cookie = site.machines[0], f"sessionid={site.session_of(PERSON)}"

    def page() -> float:
        time.sleep(0.25)
        return timed(lambda: machine.ask("GET", "/queue/", Cookie=cookie)) * 1000

    alone, pages, memory = statistics.median(page() for _view in range(60)), [], []
    [worker, *_] = machine.part("worker")
    Ledger.objects.update(read_from=int(time.time()), has_whole_past=False)
    request_run(Cluster.objects.get(), Ledger.ROUTINE)
    began = time.perf_counter()
    while not Ledger.objects.get().has_whole_past:
        pages.append(page())
        memory.append(worker.memory_info().rss / 10**6)
    return time.perf_counter() - began, alone, statistics.median(pages), memory


def time_reports(site: Installation) -> None:
    from django.conf import settings
    from django.utils import timezone

    from accounts.models import User
    from allocations.ledger import days
    from benchmarks.pages import ms, reader
    from clusters.models import Cluster, QueueEntry

    site.machines[0].stop()
    settings.ROOT_URLCONF = "benchmarks.plain_page"
    User.objects.filter(username=PERSON).update(is_staff=True)
    queued = {"cluster": Cluster.objects.get(), "nodes": 1, "cpus": 1, "gpus": 0, "submitted_at": timezone.now()}
    QueueEntry.objects.bulk_create(QueueEntry(number=number, name="sample", **queued) for number in range(50))
    read, year = reader(PERSON), f"start={days.site_today() - 365 * days.DAY}"
    reports = [f"/usage/?by={by}&{year}" for by in ("person", "account", "partition", "month")]
    reports += [f"/usage/{page}/?{year}" for page in ("waste", "utilisation", "year", "jobs")]
    for path in reports:
        rounds = [(ms(partial(read, path)), ms(partial(read, "/plain/"))) for _round in range(11)]
        own, plain = map(statistics.median, zip(*rounds, strict=True))
        print(f"{path:46}{own:6.1f} ms; a plain page {plain:4.1f} ms ({own / plain:.1f}x)", flush=True)


def main() -> None:
    runs = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with installed(people=1) as site:
        from django.db.models import Sum

        from allocations.models import Ledger, Run, Usage

        wait_for(Ledger.objects.exclude(checked_on=None).exists)
        size_the_database(site)
        record_a_year(site, runs, until := int(time.time()))
        with_steps, without, by_sacct = bare_sacct(site, until)
        print(f"sacct: {with_steps:.0f} s with the steps, {without:.0f} s without", flush=True)
        seconds, alone, meanwhile, memory = import_beside_pages(site)
        fifths = [max(memory[len(memory) * part // 5 : len(memory) * (part + 1) // 5]) for part in range(5)]
        by_ledger = Usage.objects.filter(is_month=True).aggregate(all=Sum("core_seconds"))["all"]
        print(
            f"{Run.objects.count():,} runs in {seconds:.0f} s ({seconds / with_steps:.1f}x; {seconds / without:.1f}x)"
        )
        size = (site.folder / "machine0/portal.sqlite3").stat().st_size / 10**6
        print(f"The database: {size:.0f} MB")
        print(f"Core-seconds: {by_ledger:,}; by sacct {by_sacct:,}")
        print(f"The worker's peak in each fifth: {', '.join(f'{peak:.0f}' for peak in fifths)} MB")
        print(f"A page meanwhile: {meanwhile:.1f} ms; alone {alone:.1f} ms ({meanwhile / alone:.2f}x)", flush=True)
        time_reports(site)


if __name__ == "__main__":
    main()
