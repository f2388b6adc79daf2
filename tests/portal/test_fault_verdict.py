"""The fault harness finds each kind of fault that it is there to find."""

from collections import defaultdict
from types import SimpleNamespace

import pytest

from benchmarks.faults import verdict
from benchmarks.faults.verdict import Record
from benchmarks.faults.workload import Ledger, Order

DONE = Record("7", "ann", "completed", "0")


@pytest.mark.parametrize(
    ("ending", "state", "scheduler_id", "records", "fault"),
    [
        ("completed", "completed", "7", [DONE], ""),
        ("completed", "completed", "7", [DONE, DONE._replace(id="8")], "doubled"),
        ("completed", "completed", "7", [], "lost"),
        ("completed", "rejected", "", [], "lost"),
        ("completed", "unknown", "7", [DONE], "wrong outcome"),
        ("completed", "completed", "8", [DONE], "wrong outcome"),
        ("completed", "unconfirmed", "", [DONE], "held by the scheduler, yet unconfirmed"),
        ("cancelled", "cancelled", "", [], ""),
        ("cancelled", "cancelled", "7", [], "lost"),
        ("cancelled", "cancelled", "", [DONE._replace(state="running")], "wrong outcome"),
    ],
)
def test_a_job_is_held_against_the_schedulers_records(ending, state, scheduler_id, records, fault):
    job = {"state": state, "scheduler_id": scheduler_id, "exit_code": 0}
    assert verdict._fault_of(Order("job0", "ann", ending), job, records) == fault


CUT_SHORT = "1:completed 2:cancelled [2-6%2]:cancelled"


@pytest.mark.parametrize(
    ("in_sacct", "in_portal", "fault"),
    [
        (CUT_SHORT, "1:completed 2:cancelled [3-6]:cancelled", ""),
        ("[1-6%2]:cancelled 1:completed", "1:completed [2,3-6]:cancelled", ""),
        ("1:completed 2:cancelled", "1:completed 2:cancelled 3:cancelled", ""),
        ("1:completed 2:cancelled", "1:completed 2:cancelled 3:completed", "wrong outcome of a task"),
        (CUT_SHORT, "1:completed 2:running [3-6]:cancelled", "wrong outcome of a task"),
        (CUT_SHORT, "[1-6%2]:cancelled", "wrong outcome of a task"),
        (CUT_SHORT, "1:completed 2:cancelled", "wrong outcome of a task"),
        ("1:running [2-6]:cancelled", "1:running [2-6]:cancelled", "wrong outcome of a task"),
    ],
)
def test_so_is_each_task_of_an_array(in_sacct, in_portal, fault):
    recorded, shown = ([task.split(":") for task in tasks.split()] for tasks in (in_sacct, in_portal))
    records = [Record(f"7_{member}", "ann", state, "0") for member, state in recorded]
    members = [{"member": member, "state": state, "exit_code": 0} for member, state in shown]
    job = {"state": "cancelled", "scheduler_id": "7", "members": members}
    order = Order("job0", "ann", "cancelled", array="cancelled by name")
    assert verdict._fault_of(order, job, records) == fault
    assert verdict._fault_of(order, job, [*records, DONE._replace(id="8_1")]) == "doubled"


@pytest.mark.parametrize(
    ("refused_with", "held", "is_fault"),
    [
        ("--partition=astro", "general", False),
        ("--partition=astro", "general astro", True),
        ("sbatch", "general", True),
        ("", "general", True),
    ],
)
def test_a_revocation_must_take_the_project_and_no_more(refused_with, held, is_fault):
    site = SimpleNamespace(
        sandbox=SimpleNamespace(run=lambda *argv: SimpleNamespace(returncode=refused_with in argv, stderr="")),
        as_root=lambda *_command: held,
        api=lambda *_request: (200, {"results": [{"id": 1, "state": "revoked"}]}),
    )
    ledger = Ledger(decisions={"ann": [(1, "approve"), (1, "revoke")]})
    assert bool(verdict._fault_of_access(site, ledger, "ann")) == is_fault


def test_a_job_with_no_time_of_ending_is_still_owed_its_mail():
    ledger = Ledger([Order("job0", "ann", "completed", id="a")])
    assert verdict._faults_of_mail(ledger, {"a": {"state": "completed", "ended_at": None}}, [])


def test_a_record_that_lost_its_name_counts_for_the_job_of_its_id_and_is_otherwise_a_fault():
    stray, ledger = DONE._replace(id="8"), Ledger([Order("job0", "ann", "completed", id="a")])
    records = defaultdict(list, allocation=[DONE, stray])
    assert verdict._give_names(records, ledger, {"a": {"scheduler_id": "7"}}) == [stray]
    assert records == {"job0": [DONE]}


@pytest.mark.parametrize(("started_at", "fault"), [(None, ""), ("2026-01-01T00:00:00Z", "lost")])
def test_only_an_array_that_never_began_may_lack_a_record(started_at, fault):
    job = {"state": "cancelled", "scheduler_id": "7", "started_at": started_at}
    assert verdict._fault_of(Order("job0", "ann", "cancelled", array="cancelled in the portal"), job, []) == fault
