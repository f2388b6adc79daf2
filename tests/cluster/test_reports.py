"""The portal says of a job only what the scheduler, or the job itself, was seen to do."""

import pytest

from jobs.models import Job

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
