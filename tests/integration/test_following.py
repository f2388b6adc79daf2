"""A job's page, on what the real scheduler says and the job really writes."""

import pytest

from jobs.models import Job
from tests.integration.conftest import new_name
from tests.ledger import total


@pytest.fixture
def client(member, as_user):
    return as_user(member.user)


@pytest.mark.several_users
def test_a_wait_names_the_limit_and_the_job_in_the_way(lab, member, client):
    qos = new_name()
    lab.as_admin(
        f"sacctmgr -i add qos {qos} MaxTRESPU=cpu=3 MaxJobsPU=5; sacctmgr -i modify user {member.name} set qos+={qos}"
    )
    first = lab.until(lab.submit(member, f"#SBATCH -q {qos} -c 2 -J blocker\nsleep 300"), "running", "follow")
    second, third = (
        lab.submit(member, f"#SBATCH -q {qos} {more}\ntrue") for more in ("-c 2", f"-d afterok:{first.scheduler_id}")
    )
    lab.eventually(lambda: not lab.run("poll") and "QOS" in Job.objects.get(pk=second.pk).reason)
    lab.run("catalog")

    page = client.get(second.get_absolute_url()).text
    assert (f"The QOS {qos} allows one person at most 3 cores at a time" in page, "blocker" in page) == (True, True)
    assert [entry.name for entry in client.get(third.get_absolute_url()).context["wait"].jobs] == ["blocker"]


def test_a_wait_for_room_has_an_estimate_and_the_first_job_to_end(lab, member, client):
    whole = "#SBATCH -p gpu --gres=gpu:a100:4 -t 30"
    lab.until(lab.submit(member, f"{whole} -J holder\nsleep 300"), "running", "follow")
    job = lab.submit(member, f"{whole}\ntrue")
    lab.eventually(
        lambda: not lab.run("poll") and Job.objects.filter(pk=job.pk, starts_at__isnull=False).exclude(reason="")
    )
    page = client.get(job.get_absolute_url()).text
    assert ("estimated" in page, "holder" in page) == (True, True), Job.objects.get(pk=job.pk).reason


def test_only_new_bytes_are_read_and_a_progress_bar_stays_one_line(lab, member, client):
    job = lab.until(lab.submit(member, r"printf 'one\n\e[32m10%%'; sleep 300"), "running", "follow")
    lab.eventually(lambda: lab.output(job))

    def news(offset, then=":"):
        lab.sh(member.name, then, job.stdout_path)
        return client.get(f"/jobs/{job.pk}/output/new/", {"offset": offset}).json()

    assert news(0) == {"text": "one\n", "line": "10%", "next": 4, "over": False}
    assert news(4, r'printf "\r99%%\e[0m\n\xd0" >>"$1"')["text"] == "99%\n"
    assert news(21, r'printf "\xb6" >>"$1"')["line"] == "ж"
    for then in ('truncate -s 10G "$1"', ': >"$1"', 'rm "$1"; mkfifo "$1"'):
        assert news(21, then) == {"again": True}


@pytest.mark.parametrize(
    ("then", "words"),
    [
        ('yes | head -c 99999 >"$1.x"; truncate -s 10G "$1"; cat "$1.x" >>"$1"', "This is the last 64"),
        ('cp /bin/true "$1"', "\N{SYMBOL FOR NULL}"),
        ('rm "$1"', "does not exist"),
        ('ln -sf "$1" "$1.x"; rm "$1"; ln -s "$1.x" "$1"', "does not exist"),
    ],
)
def test_output_that_is_huge_binary_or_gone(lab, member, client, then, words):
    job = lab.until(lab.submit(member, "echo hi"), "completed", "follow")
    lab.sh(member.name, then, job.stdout_path)
    assert words in client.get(f"/jobs/{job.pk}/output/").text


def test_a_failure_shows_the_errors_of_the_member_that_failed_and_those_can_be_rerun(lab, member, client):
    body = "#SBATCH -a 1-4%3 -e err-%A-%a\necho fine; ((SLURM_ARRAY_TASK_ID % 2)) || { echo broken >&2; exit 1; }"
    job = lab.until(lab.submit(member, body), "failed", "follow")
    shown = client.get(f"/jobs/{job.pk}/output/").context
    assert (shown["source"].member, shown["chunk"].text) == ("2", "broken\n")

    again = client.get("/jobs/new/", {"job": job.pk, "with": "failed"}).context["editor"].draft.script
    assert "-a 2,4%3 " in again


def test_an_ended_job_is_counted_once_and_measured(lab, member):
    job = lab.until(lab.submit(member, "#SBATCH -p gpu -c 3 --gres=gpu:1\nsleep 2"), "completed", "follow")
    lab.eventually(lambda: not lab.run("count") and Job.objects.get(pk=job.pk).is_measured)
    assert Job.objects.get(pk=job.pk).cpu_seconds == 0
    lab.eventually(lambda: not (lab.run("poll") or lab.run("ledger")) and total("runs", consumer__user=member.user))
    held = [total(field, consumer__user=member.user) for field in ("core_seconds", "gpu_seconds")]
    assert held == [3 * job.seconds_used, job.seconds_used]
