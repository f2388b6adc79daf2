"""The ledger against Slurm's own record, of real jobs and of a past that is written into its database."""

import time
from collections import Counter
from dataclasses import replace

import pytest

from allocations.ledger import days, tenures, windows
from allocations.models import Capacity, Check, Ledger, Run
from portal.sandbox import past
from portal.sandbox.past import PastRun
from tests.ledger import HOUR, total

DAY = 24 * HOUR


def read(lab):
    lab.eventually(lambda: not (lab.run("poll") or lab.run("ledger")) and Ledger.objects.get().checked_on)


def by_sacct(lab, now):
    """Core-seconds by user, from start to end."""
    listing = "SLURM_TIME_FORMAT=%s sacct -anPXD -S 2001-01-01 -o User,AllocCPUS,Start,End,NodeList"
    held = Counter()
    for user, cpus, start, end, nodes in (line.split("|") for line in lab.as_admin(listing).splitlines()):
        if start.isdecimal() and not nodes.startswith("None"):
            held[user] += int(cpus) * ((int(end) if end.isdecimal() else now) - int(start))
    return +held


def in_ledger():
    owners = set(Run.objects.values_list("consumer__owner", flat=True))
    return +Counter({owner: total(consumer__owner=owner) for owner in owners})


def agrees(lab):
    return not lab.run("ledger") and in_ledger() == by_sacct(lab, Ledger.objects.get().read_until)


@pytest.fixture
def accounting(lab):
    """Its statements run on slurmdbd's database. What a test adds there goes again."""
    layout = lab.sandbox.layout
    yield lambda statement: past.query(layout, statement)
    past.forget(layout)


def test_everyones_runs_are_imported_to_the_second(lab, accounting, as_user, monkeypatch):
    monkeypatch.setattr(windows, "RUNS_IN_A_WINDOW", 20)
    now, login = int(time.time()), lab.login_of("astro01")
    uid = int(lab.sh("astro01", "id -u"))
    own = PastRun("astro01", "astro", now, 40 * HOUR, 3, name="long ago", uid=uid)
    old = [replace(own, started=now - day * 9 * DAY) for day in range(1, 90)]
    old.append(replace(own, started=now - 3 * DAY, name="a namesake's", uid=uid + 9000))
    measured = PastRun("left", "chem", now - 3 * DAY, HOUR, 8, busy=0.25, memory_mib=4096, peak_memory_mib=512)
    same_id = [PastRun(owner, "chem", now - day * DAY, 60, 1, job_id=99) for owner, day in (("left", 4), ("gone", 500))]
    past.record(lab.sandbox.layout, [*old, measured, *same_id])
    parts = lab.sh("optics03", "sbatch --parsable -p batch -n1 : -p batch -n2 --wrap 'sleep 1'")
    lab.eventually(lambda: lab.as_admin(f"sacct -nXP -j {parts} -o State").split() == ["COMPLETED"] * 2)
    read(lab)
    lab.eventually(lambda: agrees(lab))

    def runs(name, *fields):
        return sorted(Run.objects.filter(name=name).values_list(*fields))

    assert runs("sample-requeued", "state") == [("completed",), ("requeued",)]
    assert runs("sample-array", "state", "exit_code") == [("completed", 0), ("failed", 1)]
    assert runs("sample-suspended", "state") == [("running",)]
    assert sorted(Run.objects.filter(scheduler_id__startswith=f"{parts}+").values_list("cpus", flat=True)) == [1, 2]
    assert runs("sample-never-starts", "state") == []
    # Accounting has no GPUs here. A poll saw one of these jobs, and the last had a node without any.
    assert [runs(name, "gpus") for name in ("sample-gpus", "sample-gpu", "sample-failed")] == [
        [(None,)],
        [(1,)],
        [(0,)],
    ]
    used = [total(field, consumer__owner="left") for field in ("cores_measured", "cores_used", "memory_used")]
    assert used == [8 * HOUR, 2 * HOUR, 512 * HOUR]
    assert ([check.difference for check in Check.objects.all()], Capacity.objects.last().cpus) == ([0] * 7, 192)

    client = as_user(login.user)
    history = client.get("/jobs/history/").text
    assert "long ago" in client.get("/jobs/").text
    assert [name in history for name in ("long ago", "sample-failed", "namesake")] == [True, False, False]


def test_a_homes_birth_is_read_from_its_disk(lab):
    login = lab.login_of("astro01")
    assert tenures._births_of_homes(login.cluster, [login]) == {"astro01": int(lab.sh("astro01", "stat -c %W ~"))}


def test_late_records_and_a_purge_double_and_lose_nothing(lab, accounting):
    (noon, _past), layout = days.bounds(*[days.site_today() - 2 * days.DAY] * 2), lab.sandbox.layout
    booting = PastRun("boots", "chem", int(time.time()) - 400, 0, 1, state="running")
    past.record(layout, [PastRun("early", "chem", noon, HOUR, 2), booting])
    read(lab)
    assert total(consumer__owner="boots") >= 400
    accounting(f"DELETE FROM sandbox_job_table WHERE time_end = {noon + HOUR}")
    # Once its nodes are up, Slurm moves a run's start.
    booted = "state = 3, time_end = time_start + 29, time_start = time_start + 20"
    accounting(f"UPDATE sandbox_job_table SET {booted} WHERE time_start = {booting.started} AND account = 'chem'")
    past.record(layout, [PastRun("late", "chem", noon + DAY, HOUR, 5)])
    Ledger.objects.update(checked_on=None)
    read(lab)

    assert [total(consumer__owner=owner) for owner in ("early", "boots", "late")] == [2 * HOUR, 9, 5 * HOUR]
    assert Run.objects.filter(consumer__owner="boots").count() == 1
    yesterday, before = Check.objects.all()[:2]
    assert (yesterday.difference, yesterday.found_late, before.difference) == (0, 5 * HOUR, 2 * HOUR)


def test_a_site_that_comes_to_keep_more_gets_the_older_past(lab, accounting, settings):
    past.record(lab.sandbox.layout, [PastRun("older", "chem", int(time.time()) - 100 * DAY, HOUR, 1)])
    for settings.PORTAL_KEEP_USAGE_DAYS, seconds in ((30, 0), (120, HOUR)):
        read(lab)
        assert total(consumer__owner="older") == seconds


def test_the_use_of_a_run_that_outlasts_a_window_has_its_earlier_steps(lab, accounting):
    read(lab)
    ended, use = int(time.time()) - 5, {"busy": 0.25, "peak_memory_mib": 512, "step_seconds": HOUR // 2}
    past.record(lab.sandbox.layout, [PastRun("steps", "chem", ended - HOUR, HOUR, 4, **use)])
    read(lab)
    assert Run.objects.values_list("cpu_seconds", "peak_memory_mib").get(consumer__owner="steps") == (HOUR, 512)


def test_a_job_that_ran_while_slurmdbd_was_down_is_counted(lab):
    read(lab)
    with lab.stopped("slurmdbd"):
        job = lab.sh("optics03", "sbatch --parsable -p batch -c 3 --wrap 'sleep 1'")
        lab.eventually(lambda: not lab.as_admin(f"squeue -ah -j {job}"))
        until = Ledger.objects.get().read_until
        assert lab.run("ledger")
        assert Ledger.objects.values_list("read_until", "behind_since").get() == (until, until)
    lab.eventually(lambda: agrees(lab) and Run.objects.filter(scheduler_id=job, state="completed"))
