import pytest

from jobs.models import Job
from jobs.submission import sender
from jobs.submission.services import submit_job
from tests.support import at_once

URL = "/api/v1/jobs/"
BODY = {"cluster": "lab", "script": "#!/bin/bash\n#SBATCH -J 'my job'\ntrue\n\n"}


@pytest.fixture
def student(login, api):
    return api(login.user)


def test_a_script_is_accepted_as_it_is(student):
    response = student.post(URL, BODY)

    assert response.status_code == 202
    expected = {"name": "my job", "state": "submitting", "scheduler_id": None, "exit_code": None}
    assert expected.items() <= response.json().items()
    assert student.get(f"{URL}{response.json()['id']}/").json()["script"] == BODY["script"]
    assert student.get(URL).json()["count"] == 1


def test_windows_line_ends_are_converted_and_the_user_told(student):
    job = student.post(URL, BODY | {"script": "\ufeff#!/bin/bash\r\ntrue\r\n"}).json()
    assert (job["script"], "Windows line endings" in job["message"]) == ("#!/bin/bash\ntrue\n", True)


def test_an_idempotency_key_is_per_person_and_per_body(student, api, people):
    def post(client, **change):
        return client.post(URL, BODY | change, headers={"Idempotency-Key": "k"})

    first = post(student).json()["id"]
    assert post(student).json()["id"] == first
    assert post(student, directory="elsewhere").status_code == 409
    assert post(api(people.teammate)).json()["id"] != first


@pytest.mark.django_db(transaction=True)
def test_one_key_sent_eight_times_at_once_makes_one_job(login):
    jobs = at_once(*[lambda: submit_job(login.user, login.cluster, BODY["script"], key="k")] * 8)
    assert set(jobs) == {Job.objects.get()}


@pytest.mark.parametrize(
    ("field", "value"),
    [("cluster", "nope"), ("script", ""), ("script", "a\0b"), ("script", "é" * 600_000), ("directory", "a\0b")],
    ids=["unknown cluster", "empty", "binary", "too large", "NUL in the path"],
)
def test_bad_input_names_its_field(student, field, value):
    response = student.post(URL, BODY | {field: value})
    assert (response.status_code, list(response.json()["fields"])) == (400, [field])


def test_a_huge_body_is_refused_unread(student):
    assert student.post(URL, BODY | {"script": "x" * 9_000_000}).status_code == 413


def test_someone_with_no_login_cannot_submit(cluster, people, api):
    assert api(people.admin).post(URL, BODY).status_code == 403


def test_a_job_waits_for_a_cluster_that_is_down_and_can_be_cancelled_meanwhile(student, cluster):
    url = f"{URL}{student.post(URL, BODY).json()['id']}/"
    sender.send_due(cluster)

    job = student.get(url).json()
    assert (job["state"], "cannot be reached" in job["message"]) == ("submitting", True)
    assert student.get(f"{url}output/", headers={"Accept": "text/plain"}).content == b""
    assert student.post(f"{url}cancel/").json()["state"] == "cancelled"
    assert Job.objects.get().submission.due_at is None


def test_a_job_that_no_longer_waits_cannot_be_held(login, api, as_user):
    job = submit_job(login.user, login.cluster, "#!/bin/sh\n")
    Job.objects.update(state="running", scheduler_id="7")
    assert api(login.user).post(f"/api/v1/jobs/{job.pk}/hold/").status_code == 409
    assert "Only a pending job" in as_user(login.user).post(f"/jobs/{job.pk}/hold/", follow=True).text


@pytest.mark.parametrize(
    ("path", "words"), [("a/" * 2010, "A path may"), ("a" * 256, "A name may")], ids=["path", "name"]
)
def test_a_long_path_is_told_which_limit_it_is_past(login, api, path, words):
    assert words in api(login.user).get("/api/v1/files/entries/", {"cluster": "lab", "path": path}).json()["detail"]
