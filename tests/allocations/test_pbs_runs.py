"""What OpenPBS 23.06 logged of eight jobs, and told an operator of them, without the attributes that no run has."""

import json
import subprocess
from datetime import UTC, datetime

import pytest

from allocations.ledger.sources import Basis, Source
from allocations.models import Run
from clusters.schedulers.pbs import Pbs
from clusters.shell import Result
from tests.ledger import enter, total
from tests.support import ROOT

RECORDED = json.loads((ROOT / "tests/recordings/pbs_runs.json").read_text())
START, END = RECORDED["start"], RECORDED["end"]


class Replay:
    def run(self, command):
        if command.argv[0] == "bash":
            done = subprocess.run(command.argv, capture_output=True)
            return Result(done.returncode, done.stdout, done.stderr)
        return Result(0, "\n".join(RECORDED["answers"][" ".join(command.argv)]).encode(), b"")


@pytest.fixture
def with_log(tmp_path):
    (tmp_path / "20261231").write_text("\n".join(RECORDED["log"]))
    return Pbs(Replay()).accounting(str(tmp_path))


def outline(runs):
    return {(run.scheduler_id, run.started - START, run.ended and run.ended - START, run.state) for run in runs}


def test_the_history_and_the_log_agree_on_each_run_that_both_have(with_log):
    history, log = outline(Pbs(Replay()).accounting().runs(START, END)), outline(with_log._logged(START, END))
    assert history & log == {
        ("8.vm", 2, 5, "completed"),
        ("10[1].vm", 2, 5, "completed"),
        ("10[2].vm", 3, 7, "completed"),
        ("11.vm", 13, 24, "completed"),
        ("12.vm", 3, 11, "cancelled"),
    }
    # 13 was deleted while it waited, and 14 after it was requeued. The account of 15 imitates an end in the log.
    assert log - history == {("11.vm", 3, 8, "requeued"), ("14.vm", 4, 9, "requeued")}
    assert history - log == {("9.vm", 2, None, "running"), ("15.vm", 4, 8, "completed")}


def test_each_run_is_charged_once(with_log, cluster):
    enter(cluster, *Source(Basis.RECORDS, with_log).runs(START, END), now=END)
    ended = Run.objects.exclude(state="running")
    # Cores times seconds, by the log's lines.
    by_log = 2 * 3 + 3 + 4 + 4 + 4 * 5 + 5 + 5 * 8 + 4 * 11
    assert (ended.count(), sum(run.cpus * run.seconds for run in ended)) == (8, by_log)
    assert total() == by_log + 3 * (END - START - 2)


def test_someones_last_job_is_their_latest_to_end():
    last = Pbs(Replay()).last_jobs(["user01", "user02", "nobody"], datetime.fromtimestamp(START, UTC))
    assert (set(last), last["user01"].timestamp()) == ({"user01", "user02"}, START + 11)
