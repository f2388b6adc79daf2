"""The portal says of a job only what the scheduler, or the job itself, was seen to do."""

import pytest

from clusters.connections import scheduler_of
from jobs.models import Job, Usage

PART_FINISHED = """#SBATCH -a 1-6%2 -J sweep
echo ran >>"$SLURM_ARRAY_TASK_ID.txt"
((SLURM_ARRAY_TASK_ID == 1)) || sleep 300"""


def members_of(job):
    return {member.member.partition("%")[0].strip("[]"): member.state for member in job.members()}


def follow_until(lab, job, check):
    lab.eventually(lambda: not lab.run("follow") and not job.refresh_from_db() and check())
    return job


@pytest.fixture
def array(lab, member):
    """One task has finished, two run, and three wait."""
    job = lab.submit(member, PART_FINISHED)
    expected = {"1": "completed", "2": "running", "3": "running", "4-6": "pending"}
    return follow_until(lab, job, lambda: members_of(job) == expected)


@pytest.mark.parametrize("command", ['scancel -u "$(whoami)"', "scancel -n sweep"])
def test_an_arrays_tasks_end_however_it_was_cancelled(lab, member, array, command):
    lab.sh(member.name, command)
    lab.until(array, "cancelled", "follow")
    lab.run("poll")

    assert members_of(array) == {"1": "completed", "2": "cancelled", "3": "cancelled", "4-6": "cancelled"}
    assert all(task.ended_at for task in array.members())
    assert Job.objects.filter(parent=None, login=member).count() == 1


def test_an_array_that_never_began_is_cancelled_with_its_tasks(lab, member):
    job = lab.until(lab.submit(member, "#SBATCH -a 1-5 --hold -J sweep\ntrue"), "held", "follow")
    lab.sh(member.name, "scancel -n sweep")
    assert members_of(lab.until(job, "cancelled", "follow")) == {"1-5": "cancelled"}


def core_seconds():
    return sum(Usage.objects.values_list("core_seconds", flat=True))


def charged_by_slurm(lab, job):
    return sum(map(int, lab.as_admin(f"sacct -nXD -j {job.scheduler_id} -o CPUTimeRaw").split()))


@pytest.mark.parametrize("is_watched", [True, False])
def test_a_short_run_that_was_requeued_has_its_outcome_and_is_counted(lab, member, as_user, is_watched):
    job = lab.submit(member, "#SBATCH -c 3\nsleep 2; touch ran; sleep 300")
    if is_watched:
        lab.until(job, "running", "follow")
    lab.eventually(lambda: lab.sh(member.name, "ls").count("ran"))
    lab.sh(member.name, f"scontrol requeuehold {job.scheduler_id}")
    if is_watched:
        lab.until(job, "held", "follow")
    lab.eventually(lambda: lab.as_admin(f"squeue -h -j {job.scheduler_id} -o %t") == "PD")
    lab.sh(member.name, f"scancel {job.scheduler_id}")
    lab.until(job, "cancelled", "follow")
    lab.eventually(lambda: not lab.run("count") and Job.objects.get(pk=job.pk).is_measured)
    lab.run("count")

    run = job.children.get()
    assert (run.state, run.raw_state) == ("cancelled", "REQUEUED")
    assert core_seconds() == 3 * run.seconds_used == charged_by_slurm(lab, job) >= 6
    assert "Ran, and was requeued" in as_user(member.user).get(job.get_absolute_url()).text


def test_a_job_that_finished_before_its_requeue_was_sent_is_not_run_again(lab, member):
    job = lab.until(lab.submit(member, "true"), "completed", "follow")
    scheduler_of(member).requeue(job.scheduler_id)
    assert lab.as_admin(f"squeue -h -t all -j {job.scheduler_id} -o %T") == "COMPLETED"
