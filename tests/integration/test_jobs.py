import pytest
from django.db.models import F
from django.utils import timezone

from clusters.schedulers.slurm import Slurm
from jobs.detail.output import NoOutput, read_output
from jobs.models import Job
from jobs.submission.services import cancel_job
from jobs.tracking.actions import TIME_TO_STOP
from jobs.tracking.tracker import track
from tests.support import HOSTILE, eventually


def output(job, **options):
    return read_output(job, job.login.user, **{"offset": 0} | options).text


def test_a_job_runs_as_its_owner_from_its_folder_as_from_a_login_shell(lab, member):
    home = lab.sh(member.name, "mkdir -p work; printf '#!/bin/sh\\necho local' >work/prog; chmod +x work/prog; pwd")
    lab.sh(member.name, "echo 'echo Welcome 33; export FROM_PROFILE=yes SBATCH_PARTITION=gpu' >.bash_profile")
    body = (
        "#SBATCH -p batch\nwhoami; ./prog; echo $SLURM_SUBMIT_DIR $FROM_PROFILE ${SLURM_TIME_FORMAT-}; srun echo step"
    )
    job = lab.until(lab.submit(member, body, "~/work"), "completed", "follow")
    lab.sh(member.name, "rm .bash_profile")

    assert output(job).splitlines() == [member.unix_name, "local", f"{home}/work yes", "step"]
    assert (job.exit_code, job.partition) == (0, "batch")
    assert lab.sh(member.name, f"stat -c %a .cluster-portal/jobs/{job.pk}") == "700"


def test_hostile_names_and_paths_stay_text(lab, member, as_user):
    folder = f"{HOSTILE}\nsecond line"
    lab.run("poll")
    client, script = as_user(member.user), "#!/bin/bash\npwd; echo $SLURM_JOB_NAME"
    lab.sh(member.name, 'mkdir -- "$1"', folder)
    named = client.post(
        "/jobs/new/sandbox/edit/", {"script": script, "action": "field", "target": "name", "name": HOSTILE}
    )
    client.post("/jobs/new/", {"script": named.json()["script"], "folder": folder})
    lab.send()
    job = lab.until(Job.objects.get(login=member), "completed", "follow")

    assert job.name == HOSTILE
    assert output(job) == f"{lab.sh(member.name, 'pwd')}/{folder}\n{HOSTILE}\n"
    assert lab.sh(member.name, "find . -name pwned") == ""
    for path in (f"/jobs/{job.pk}/", f"/jobs/{job.pk}/output/", "/jobs/", "/jobs/new/sandbox/folders/"):
        assert "&lt;img src=x" in client.get(path).text
        assert "<img src=x" not in client.get(path).text


@pytest.mark.parametrize(
    ("body", "exit_code", "signal"),
    [("exit 3", 3, None), ("kill -9 $$", None, 9), ("#SBATCH -o /dev/null/out", None, 53)],
)
def test_a_failure_is_shown_as_one(lab, member, body, exit_code, signal):
    job = lab.until(lab.submit(member, body), "failed", "follow")
    assert (job.exit_code, job.signal) == (exit_code, signal)


@pytest.mark.parametrize(("body", "state"), [("sleep 300", "running"), ("#SBATCH --hold", "held")])
def test_cancelling(lab, member, body, state):
    job = lab.until(lab.submit(member, body), state, "follow")
    cancel_job(job, member.user)
    assert lab.until(job, "cancelled", "follow").exit_code is None


def test_cancelling_spares_another_job_that_has_the_id(lab, member):
    job = lab.submit(member, "true")
    other = lab.sh(member.name, "sbatch --parsable --hold --wrap true")
    Job.objects.filter(pk=job.pk).update(scheduler_id=other)
    cancel_job(job, member.user)
    lab.run("follow")
    assert lab.sh(member.name, f"squeue -h -j {other} -o %T") == "PENDING"


@pytest.mark.parametrize(
    ("body", "directory", "message"),
    [("#SBATCH -p nope", "", "Invalid partition"), ("#SBATCH --mem=9T", "", "Memory"), ("true", "missing", "missing")],
)
def test_a_refusal_is_kept_with_its_reason_and_makes_no_second_row(lab, member, body, directory, message):
    job = lab.submit(member, body, directory)
    lab.run("poll")

    assert Job.objects.filter(login=member).get().state == "rejected"
    assert message in job.submission.message


@pytest.mark.several_users
def test_a_home_that_cannot_be_written_is_explained(lab, member):
    lab.sh(member.name, "chmod 500 .")
    job = lab.submit(member, "true")
    lab.eventually(lambda: lab.send() or job.refresh_from_db() or job.state != "submitting")
    assert (job.state, job.submission.problem) == ("rejected", "home")


def test_an_array_fails_if_a_member_does_and_each_has_its_output(lab, member):
    body = "#SBATCH --array=1-3%1\necho task $SLURM_ARRAY_TASK_ID; exit $((SLURM_ARRAY_TASK_ID == 2 ? 4 : 0))"
    job = lab.until(lab.submit(member, body), "failed", "follow")

    assert [(m.member, m.state) for m in job.members()] == [("1", "completed"), ("2", "failed"), ("3", "completed")]
    assert (job.exit_code, output(job, member="3")) == (4, "task 3\n")


def test_a_waiting_array_is_cancelled_whole(lab, member):
    job = lab.until(lab.submit(member, "#SBATCH --array=1-50%1\nsleep 300"), "running", "follow")
    cancel_job(job, member.user)
    assert {m.state for m in lab.until(job, "cancelled", "follow").members()} == {"cancelled"}


def test_a_heterogeneous_job_has_a_row_for_each_component(lab, member):
    body = "#SBATCH -p batch\n#SBATCH hetjob\n#SBATCH -p gpu --gres=gpu:t4:1\necho both"
    job = lab.until(lab.submit(member, body), "completed", "follow")

    assert [(m.member, m.partition, m.gpus) for m in job.members()] == [("0", "batch", 0), ("1", "gpu", 1)]
    assert output(job) == "both\n"


def test_a_job_that_left_the_queue_unseen_is_found_in_the_history_with_its_output(lab, member):
    job = lab.submit(member, "#SBATCH -J old -o %x-%j.log\necho done; exit 3")

    def looked_up():
        track(lab.cluster, [], {job.pk: 0}, timezone.now())
        job.refresh_from_db()
        return job.is_final

    eventually(looked_up)
    assert (job.state, job.exit_code, output(job)) == ("failed", 3, "done\n")


def test_output_by_stream_and_offset(lab, member, api):
    job = lab.until(lab.submit(member, "#SBATCH -e err-%j\nprintf 'a\\0\\377bc'; echo bad >&2"), "completed", "follow")
    client, url = api(member.user), f"/api/v1/jobs/{job.pk}/output/"

    response = client.get(url, {"offset": 1})
    assert (response.content, response["X-Next-Offset"]) == (b"\0\xffbc", "5")
    assert (response["Content-Type"], response["X-Content-Type-Options"]) == ("text/plain; charset=utf-8", "nosniff")
    assert client.get(url, {"stream": "stderr"}).content == b"bad\n"
    assert client.get(url, {"offset": 99}).content == b""


def test_odd_output_files_get_a_quick_answer(lab, member):
    job = lab.until(lab.submit(member, "true"), "completed", "follow")
    lab.sh(member.name, 'truncate -s 10G "$1"; echo end >>"$1"', job.stdout_path)
    assert output(job, offset=None, limit=6) == "\0\0end\n"

    for change, message in [("rm", "does not exist"), ("mkfifo", "not a regular file")]:
        lab.sh(member.name, f'{change} "$1"', job.stdout_path)
        with pytest.raises(NoOutput, match=message):
            output(job)


@pytest.mark.several_users
def test_naming_someone_elses_file_as_output_does_not_reveal_it(lab, member):
    theirs = lab.until(lab.submit(lab.admit(), "echo secret"), "completed", "follow")
    job = lab.until(lab.submit(member, f"#SBATCH -o {theirs.stdout_path}"), "failed", "follow")
    with pytest.raises(NoOutput):
        output(job)


def test_a_job_that_is_stopping_is_not_cancelled_again_until_it_has_had_time(lab, member, monkeypatch):
    job = lab.until(lab.submit(member, "sleep 300"), "running", "follow")
    sent = []
    with monkeypatch.context() as patch:
        patch.setattr(Slurm, "cancel", lambda _self, job_id: sent.append(job_id))
        cancel_job(job, member.user)
        lab.run("follow")
        lab.run("follow")
    assert sent == [job.scheduler_id]

    Job.objects.filter(pk=job.pk).update(cancel_sent_at=F("cancel_sent_at") - TIME_TO_STOP)
    lab.until(job, "cancelled", "follow")
