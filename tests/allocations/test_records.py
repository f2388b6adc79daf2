"""What the schedulers print. tests/history has the real Slurm."""

import subprocess

import pytest

from clusters.schedulers.pbs.accounting import PbsAccounting, of_log
from clusters.schedulers.slurm import accounting
from clusters.shell import CommandFailed, Result
from tests.support import ROOT, public_file

ENDED = 1798218703


class Here:
    """Runs a command on this machine."""

    def run(self, command):
        done = subprocess.run(command.argv, capture_output=True)
        return Result(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def logged():
    """What OpenPBS 23.06 wrote for one job."""
    return (ROOT / "tests/recordings/pbs_accounting_log.txt").read_text()


def from_log(folder, start, end):
    return list(PbsAccounting(Here(), None, str(folder))._logged(start, end))


def test_pbs_log_gives_the_runs_of_a_time_and_passes_over_what_is_none(tmp_path, logged):
    [end] = [line for line in logged.splitlines() if ";E;" in line]
    others = [end.replace("66.vm", "67[].vm"), end.replace(";E;66.vm", ";R;68[2].vm"), end[:150]]
    (tmp_path / "20261225").write_text("\n".join([logged, *others]))
    (tmp_path / "20261225.gz").write_text(end)

    job, requeued = from_log(tmp_path, ENDED - 5, ENDED + 5)
    assert (job.scheduler_id, job.owner, job.partition, job.state) == ("66.vm", "user01", "a6500g10_short", "completed")
    assert (job.ended - job.started, job.cpus, job.gpus, job.time_limit, job.peak_memory_mib) == (20, 1, 2, 300, 6)
    assert (requeued.scheduler_id, requeued.state) == ("68[2].vm", "requeued")
    assert from_log(tmp_path, ENDED + 1, ENDED + 99) == from_log(tmp_path, ENDED - 99, ENDED - 20) == []


def test_a_log_that_cannot_be_read_is_no_empty_log(tmp_path):
    with pytest.raises(CommandFailed, match="cannot be read"):
        from_log(tmp_path / "missing", 0, ENDED)


def test_another_sites_log_is_read():
    lines = public_file("outputs/pbspro-unknown/accounting_log.txt").read_text().splitlines()
    ended = [line for line in lines if ";E;" in line and "[]" not in line and "exec_vnode" in line]
    assert {of_log(line).account for line in ended} >= {"SCSG0001"}


def row(**fields):
    usual = dict.fromkeys(accounting.COLUMNS, "") | {"JobID": "7", "State": "COMPLETED", "ExitCode": "0:0"}
    return usual | {"Submit": "90", "Start": "100", "End": "200", "TotalCPU": "01:40.500"} | fields


def test_a_record_without_an_exit_code_or_a_time_of_submission_is_a_run():
    run = accounting._run(row(ExitCode="", Submit="Unknown", AllocTRES="cpu=4"), [])
    assert (run.state, run.exit_code, run.submitted, run.cpus) == ("completed", None, 100, 4)


@pytest.mark.parametrize(("within", "seconds"), [((100, 200), 100), ((101, 300), None), ((0, 199), None)])
def test_a_part_of_a_runs_steps_does_not_pass_for_its_use(within, seconds):
    steps = [row(JobID="7.batch", TRESUsageInTot="mem=1024")]
    assert accounting._run(row(AllocTRES="cpu=4,node=1"), steps, within).cpu_seconds == seconds


@pytest.mark.parametrize(
    ("nodes", "step", "usage", "measured"),
    [
        (1, "batch", "cpu=00:01:40,mem=1048576", (100, 1, None)),
        (1, "batch", "", (None, None, None)),
        (1, "extern", "cpu=00:00:00,mem=1024", (None, None, None)),
        (2, "batch", "cpu=00:01:40,mem=1048576", (None, None, None)),
        (2, "0", "cpu=00:01:40,gres/gpuutil=50,mem=0", (100, None, 25)),
    ],
)
def test_only_what_slurm_sampled_counts_as_measured(nodes, step, usage, measured):
    job = row(AllocTRES=f"billing=9,cpu=4,gres/gpu:t4=1,gres/gpu:v100=1,gres/gpu=2,mem=2048M,node={nodes}")
    run = accounting._run(job, [row(JobID=f"7.{step}", TRESUsageInTot=usage)])
    assert (run.cpu_seconds, run.peak_memory_mib, run.gpu_percent) == measured
    assert (run.gpus, run.gpu_model, run.billing, run.memory_mib) == (2, "t4+v100", 9, 2048)
