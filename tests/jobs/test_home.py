import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django.utils.html import strip_tags

from clusters.models import Login
from tests.support import in_days


def section(page, name):
    found = re.search(rf'<section[^>]* id="{name}">(.*?)</section>', page, re.DOTALL)
    return " ".join(strip_tags(found[1]).split()) if found else None


def test_a_researcher_sees_their_jobs_and_why_some_failed(make_job, login, people, as_user):
    long_ago = timezone.now() - timedelta(days=20)
    make_job(name="slow", state="running", ended_at=None, created_at=long_ago)
    make_job(name="next", state="pending", reason="Dependency", started_at=None, ended_at=None)
    make_job(name="forgotten", state="failed", created_at=long_ago, ended_at=long_ago)
    make_job(name="too-long", state="timeout", created_at=long_ago)
    make_job(name="broken", state="failed", exit_code=3)
    make_job(name="theirs", state="failed", user=people.teammate)
    for _number in range(9):
        make_job(name="fine")

    response = as_user(login.user).get("/")
    own, page = response.context["own"], response.text
    assert (own.running, own.pending, own.failed) == (1, 1, 2)
    assert [job.name for job in own.latest] == ["slow", "next", "fine", "fine", "fine", "fine"]
    assert re.search("broken .* exit code 3.* too-long .* reached its time limit", section(page, "failures"))
    assert [word for word in ("forgotten", "theirs", "first-job", "waiting-for-you") if word in page] == []
    for state, names in {"running": ["slow"], "pending": ["next"]}.items():
        assert [job.name for job in as_user(login.user).get(f"/jobs/?state={state}").context["page"]] == names


def test_a_newcomer_gets_the_steps_and_is_offered_only_what_works(login, as_user):
    client = as_user(login.user)
    assert "Compose your first job" in section(client.get("/").text, "first-job")
    Login.objects.update(state="exists")
    assert "Compose your first job" not in section(client.get("/").text, "first-job")


def test_a_professor_sees_what_waits_their_group_and_why_they_cannot_run(make_job, application, people, as_user):
    make_job(name="private-name", state="running", user=people.teammate)
    people.professor.students.filter(username="student").update(ends_on=in_days(10))
    page = as_user(people.professor).get("/").text
    assert re.search("1 request waits .* Sample applicant", section(page, "waiting-for-you"))
    assert re.search("1 account expires .* teammate 1 running, 0 pending .* student No jobs", section(page, "group"))
    assert ("You cannot run jobs yet" in section(page, "no-login"), "private-name" in page) == (True, False)
    assert not re.search("Sample (applicant|student)", as_user(people.other_professor).get("/").text)


def test_only_staff_see_a_clusters_tasks(login, people, as_user):
    assert "To do on Lab" not in as_user(people.admin).get("/").text
    login.cluster.drift.create(kind="no_account", name="student")
    assert re.search("To do on Lab.*Sync problems", as_user(people.admin).get("/").text, re.DOTALL)
    assert "To do on Lab" not in as_user(people.professor).get("/").text


@pytest.mark.parametrize(("part", "unread"), [("live", "accounts_accountrequest"), ("duties", "clusters_partition")])
def test_a_refresh_works_out_only_its_own_part(login, people, as_user, part, unread):
    client = as_user(people.admin)
    with CaptureQueriesContext(connection) as queries:
        page = client.get("/", headers={"HX-Request": "true", "HX-Trigger": part}).text
    assert re.findall('id="(live|duties)"', page) == [part]
    assert not [query for query in queries if unread in query["sql"]]


def test_a_key_that_was_just_proven_is_asked_for_again_only_after_a_problem(login, as_user):
    Login.objects.update(state="exists", origin="linked", proof="key", uses_key=True)
    assert login.public_key not in as_user(login.user).get("/").text
    Login.objects.update(problem="Permission denied")
    assert login.public_key in as_user(login.user).get("/").text


def test_a_used_claim_link_offers_to_sign_in(client, db):
    page = client.get("/claim/used/").text
    assert ("nothing more to do" in page, "Request an account" in page) == (True, False)


def test_someone_who_has_asked_for_a_login_sees_how_it_stands(cluster, people, as_user):
    client = as_user(people.professor)
    assert "Request a login" in section(client.get("/").text, "no-login")
    people.professor.login_requests.create(name="prof", reason="Teaching")
    assert section(client.get("/").text, "no-login").endswith("Your request for the login prof Pending approval")
