"""The portal says of a job only what the scheduler, or the job itself, was seen to do."""

import pytest
from django.urls import reverse

from clusters.connections import pool, scheduler_of
from jobs.models import Job
from jobs.submission.services import cancel_job
from tests.ledger import total
from tests.support import ROOT, mail_to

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


def core_seconds(lab, member):
    assert (lab.run("poll"), lab.run("ledger")) == ("", "")
    return total(consumer__user=member.user)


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

    run = job.children.get()
    assert (run.state, run.raw_state) == ("cancelled", "REQUEUED")
    assert core_seconds(lab, member) == 3 * run.seconds_used == charged_by_slurm(lab, job) >= 6
    assert "Ran, and was requeued" in as_user(member.user).get(job.get_absolute_url()).text


def test_a_job_that_finished_before_its_requeue_was_sent_is_not_run_again(lab, member):
    job = lab.until(lab.submit(member, "true"), "completed", "follow")
    scheduler_of(member).requeue(job.scheduler_id)
    assert lab.as_admin(f"squeue -h -t all -j {job.scheduler_id} -o %T") == "COMPLETED"


def shown(client, job, **query):
    return client.get(f"/jobs/{job.pk}/output/", query).text


def test_a_job_does_not_show_the_output_of_the_next_one_with_that_file(lab, member, as_user, api):
    first = lab.until(lab.submit(member, "#SBATCH -o train.log\necho diverged; exit 1"), "failed", "follow")
    assert "diverged" in shown(client := as_user(member.user), first)
    second = lab.until(lab.submit(member, "#SBATCH -o ./train.log\necho converged"), "completed", "follow")

    assert ("converged" in shown(client, first), second.get_absolute_url() in shown(client, first)) == (False, True)
    assert api(member.user).get(f"/api/v1/jobs/{first.pk}/output/").status_code == 404
    assert ("converged" in shown(client, second), "Other jobs" in shown(client, second)) == (True, False)

    # As a job that the portal never heard of would leave it.
    for when, words in [("+1 hour", "has changed since"), ("-1 hour", "before this job started")]:
        lab.sh(member.name, 'touch -d "$1" train.log', when)
        assert (words in shown(client, second), "converged" in shown(client, second)) == (True, False)


@pytest.mark.parametrize("options", ["-a 1-2", "--open-mode=append"])
def test_a_file_that_several_write_to_is_said_to_be_shared(lab, member, as_user, options):
    job = lab.until(lab.submit(member, f"#SBATCH -o all.log {options}\necho done"), "completed", "follow")
    assert "some of this may be theirs" in shown(as_user(member.user), job)


def test_nul_bytes_hide_no_log(lab, member, as_user):
    job = lab.until(lab.submit(member, r"printf 'before\0\0after\n'; sleep 300"), "running", "follow")
    lab.eventually(lambda: "before␀after" in shown(as_user(member.user), job))
    assert as_user(member.user).get(f"/jobs/{job.pk}/output/new/").json()["text"] == "before␀after\n"


@pytest.fixture
def jupyter(lab, member):
    """The starter, with a stand-in for JupyterLab that does as the file `next` says, once that is there."""
    program = "#!/bin/bash\nuntil [ -s next ]; do sleep 0.1; done\nport=${4#--port=}; . ./next"
    lab.sh(member.name, 'mkdir -p bin; rm -f next; echo "$1" >bin/jupyter; chmod +x bin/jupyter', program)
    script = (ROOT / "jobs/composer/starters/slurm/jupyter.sh").read_text()
    job = lab.until(
        lab.start(member, script.replace("command -v", "PATH=~/bin:$PATH\ncommand -v")), "running", "follow"
    )
    lab.eventually(lambda: token_files(lab, member))
    return job


def token_files(lab, member):
    return lab.sh(member.name, "find .cluster-portal -name 'session-*'")


def news(lab, member):
    assert [lab.run(routine) for routine in ("follow", "sessions", "notice")] == [""] * 3
    return [mail for mail in mail_to(member.user.email) if "jupyter" in mail.subject]


def test_a_session_is_ready_once_its_program_answers_and_its_token_goes_with_it(lab, member, as_user, jupyter):
    def way_in():
        return as_user(member.user).get(reverse("job-way-in", args=[jupyter.pk])).text

    assert (news(lab, member), "token=" in way_in(), "is starting" in way_in()) == ([], False, True)

    lab.sh(member.name, 'echo "$1" >next', 'mkdir -p empty; exec python3 -m http.server -d empty -b "${3#--ip=}" $port')
    [mail] = lab.eventually(lambda: news(lab, member))
    assert (mail.subject.endswith("is ready"), "token=" in way_in()) == (True, True)

    cancel_job(jupyter, member.user)
    lab.until(jupyter, "cancelled", "follow")
    assert (news(lab, member), token_files(lab, member)) == ([mail], "")


def test_a_session_whose_program_fails_is_said_to_have_failed(lab, member, jupyter):
    assert news(lab, member) == []
    lab.sh(member.name, "echo 'exit 1' >next")
    [mail] = lab.eventually(lambda: news(lab, member))
    assert (mail.subject.startswith("Failed"), "before it was ready" in mail.body) == (True, True)
    assert token_files(lab, member) == ""


@pytest.mark.several_users
def test_a_login_that_is_refused_is_not_tried_for_ever_to_remove_a_token(lab, member, jupyter):
    cancel_job(jupyter, member.user)
    lab.until(jupyter, "cancelled", "follow")
    lab.as_admin(f"usermod --expiredate 1 {jupyter.owner}")
    pool.close()
    lab.run("sessions")

    assert Job.objects.get(pk=jupyter.pk).session == Job.Session.CLOSED
