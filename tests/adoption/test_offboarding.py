"""The portal's own part. tests/history/test_offboarding.py has the cluster's."""

import pytest
from django.utils import timezone, translation

from accounts.approvals import lifecycle, memberships
from accounts.auth import own_keys, tokens
from accounts.models import AuditEvent, Mail, User
from adoption.models import HomeCopy, HomeSurvey, Offboarding, SchedulerRoles
from adoption.offboarding import leaving, steps
from adoption.offboarding.preview import Preview
from clusters.models import Catalog, Closure, Cluster, ImportedLogin, Login
from clusters.ssh.keys import generate_private_key, public_key_of
from tests.support import mail_to


@pytest.fixture
def staff(people, as_user):
    return as_user(people.admin)


@pytest.fixture
def surveyed(login, people):
    """Root allows hand-overs, and the professor has a login."""
    login.cluster.helper = "/usr/local/sbin/helper"
    login.cluster.save()
    Login.objects.create(cluster=login.cluster, user=people.professor, name="professor", state="ready", uid=3)
    found = {"plans": ["hand_over"], "wait_days": 30, "uid": 1, "bytes": 3 * 2**30, "entries": 7}
    HomeSurvey.objects.create(login=login, is_wanted=False, read_at=timezone.now(), **found)
    return login


def page_of(person):
    return f"/people/{person.pk}/offboard/"


def hand_over(recipient="professor", **fields):
    plan = {"home-lab-plan": "hand_over", "home-lab-recipient": recipient}
    return {"step": "offboard", "reason": "Left"} | plan | fields


def test_a_professor_leaves_and_all_that_they_held_ends_or_passes_on(astro, people, staff):
    professor = people.professor
    astro.coordinators.add(professor)
    memberships.add_member(astro, people.coordinator, professor)
    own_keys.add_key(professor, public_key_of(generate_private_key()))
    tokens.create_token(professor, "laptop")
    User.objects.filter(username="coordinator").update(delegate=professor, delegate_until=timezone.localdate())
    preview = staff.get(page_of(professor))
    assert all(words in preview.text for words in ("Sample student", "Astrophysics", "ssh-ed25519 SHA256:"))

    form = {"step": "offboard", "reason": "Retired", "supervisor": "lecturer", "coordinator": "chemist"}
    staff.post(page_of(professor), form | {"version": preview.context["preview"].version})

    professor.refresh_from_db()
    assert (professor.is_suspended, professor.is_supervisor) == (True, False)
    left = Preview(professor)
    assert (left.keys, left.tokens, left.memberships, left.students, left.stands_in_for) == ([], 0, [], [], [])
    assert {person.username for person in people.other_professor.students.all()} == {"student", "teammate"}
    assert {person.username for person in astro.coordinators.all()} == {"coordinator", "chemist"}
    assert AuditEvent.objects.get(action="account.offboarded").actor == people.admin
    assert "Sample professor" in staff.get("/people/offboarded/").text


def test_a_clusters_card_outlasts_the_refresh_that_brings_the_roles(login, staff):
    assert 'hx-select="#cluster-lab"' in staff.get(page_of(login.user)).text
    SchedulerRoles.objects.update(is_wanted=False, read_at=timezone.now())
    refreshed = staff.get(page_of(login.user), headers={"HX-Request": "true"}).text
    assert ('id="cluster-lab"' in refreshed, 'hx-select="#cluster-lab"' in refreshed) == (True, False)


def test_a_preview_that_is_out_of_date_changes_nothing(astro, people, staff):
    version = Preview(people.student).version
    astro.coordinators.add(people.student)
    page = staff.post(page_of(people.student), {"step": "offboard", "reason": "Left", "version": version})
    assert "changed meanwhile" in page.text
    assert f'value="{Preview(people.student).version}"' in page.text
    assert User.objects.get(username="student").is_active


def test_the_preview_has_their_jobs_reservations_associations_and_home(surveyed, staff):
    cluster = surveyed.cluster
    job = {"number": 1, "nodes": 1, "cpus": 1, "gpus": 0, "state": "running"}
    cluster.queue.create(job_id="1", name="their-job", owner="student", **job)
    cluster.queue.create(job_id="2", name="other-job", owner="teammate", **job)
    reservations = [{"name": "theirs", "users": ["student"]}, {"name": "others", "users": ["-student"]}]
    Catalog.objects.create(cluster=cluster, reservations=reservations)
    cluster.partitions.create(name="R7", allowed_users=["student"], reservation={"starts_at": 0})
    Login.objects.filter(pk=surveyed.pk).update(accounts={"optics": {}})

    page = staff.get(page_of(surveyed.user))
    [held] = page.context["preview"].clusters
    assert ([job.name for job in held.jobs], held.reservations) == (["their-job"], ["theirs", "R7"])
    assert held.associations == ["optics"]
    assert "3.0\xa0GB" in page.text
    assert 'value="hand_over"' in page.text
    assert 'value="archive"' not in page.text


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (hand_over("lecturer"), "has no login on Lab"),
        (hand_over("teammate"), "No listed professor"),
        (hand_over(""), "Choose a listed professor"),
        (hand_over() | {"home-lab-plan": "archive"}, "Root has not allowed this"),
    ],
)
def test_a_plan_that_is_refused_leaves_the_person_as_they_were(surveyed, staff, fields, cause):
    page = staff.post(page_of(surveyed.user), fields)
    assert cause in page.text
    assert "This is a preview" in page.text
    assert User.objects.get(username="student").is_active
    assert not any(model.objects.exists() for model in (Offboarding, HomeCopy, Mail))


@pytest.mark.parametrize(
    ("imported", "address"),
    [
        (None, ""),
        ({}, ""),
        ({"address": "old@example.org", "read_through": "another way in"}, ""),
        ({"address": "old@example.org"}, "old@example.org"),
    ],
)
def test_the_notice_of_an_unproven_login_never_goes_to_an_address_from_a_browser(surveyed, staff, imported, address):
    Login.objects.filter(pk=surveyed.pk).update(origin="linked")
    if imported is not None:
        ImportedLogin.objects.create(cluster=surveyed.cluster, login=surveyed, name="student", uid=1, **imported)
    page = staff.post(page_of(surveyed.user), hand_over(), follow=True)
    assert [row.address for row in HomeCopy.objects.all()] == [address] * bool(address)
    assert ("No notice can reach the owner" in page.text) != bool(address)


@pytest.mark.parametrize("proof", ["", "address"])
def test_an_address_that_another_operator_gave_gets_no_notice_once_the_real_one_is_back(surveyed, staff, proof):
    cluster = surveyed.cluster
    Login.objects.filter(pk=surveyed.pk).update(origin="linked", proof=proof, state="closed")
    held = {"address": "student@example.org", "read_through": cluster.way_in}
    ImportedLogin.objects.create(cluster=cluster, login=surveyed, name="student", uid=1, **held)
    staff.post(page_of(surveyed.user), hand_over())
    cluster.operator = "real"
    cluster.save()
    steps.see_to_homes(cluster)
    row = HomeCopy.objects.get()
    assert (row.state, row.notice, "no longer counts" in row.problem) == ("failed", None, True)


def test_what_a_worker_found_wrong_is_in_each_readers_language(surveyed, people, staff):
    User.objects.filter(pk=people.admin.pk).update(language="ru")
    staff.post(page_of(surveyed.user), hand_over())
    HomeCopy.objects.update(state="waiting", due_at=timezone.now())
    User.objects.filter(pk=people.professor.pk).update(is_supervisor=False)
    Cluster.objects.update(helper="")
    steps.see_to_homes(Cluster.objects.get())
    with translation.override("ru"):
        words = f"{translation.gettext('The recipient is no longer a listed professor')}: {people.professor}"
    assert "recipient" not in words
    assert words in staff.get(page_of(surveyed.user)).text
    assert words in mail_to(people.admin.email)[-1].body


def test_someone_already_suspended_can_be_offboarded_once_and_have_their_jobs_cancelled(login, people, api):
    lifecycle.suspend(people.student, people.admin, "Away")
    client, path = api(people.admin), "/api/v1/people/student/offboarding/"
    done = client.post(path, {"reason": "Left", "cancel_jobs": True})
    [cluster] = done.json()["clusters"]
    assert (done.status_code, done.json()["offboarded"]["reason"], cluster["is_closed"]) == (202, "Left", False)
    assert "no provisioning helper" in cluster["obstacle"]
    assert Closure.objects.get(login=login).cancel_jobs
    assert client.post(path, {"reason": "Left"}).status_code == 409
    assert client.post("/api/v1/people/admin/offboarding/", {"reason": "Left"}).status_code == 403


def test_a_home_is_planned_only_after_offboarding_and_reinstating_calls_the_plan_off(surveyed, people, api):
    client, path = api(people.admin), "/api/v1/people/student/offboarding/plan-home/"
    plan = {"cluster": "lab", "plan": "hand_over", "recipient": "professor"}
    assert client.post(path, plan).status_code == 409
    leaving.offboard(people.student, people.admin, "Left")
    assert client.post(path, plan).json()["clusters"][0]["copies"][0]["state"] == "locking"
    assert client.post(path, plan).status_code == 409

    lifecycle.reinstate(people.student, people.admin)
    assert (HomeCopy.objects.get().state, Offboarding.objects.exists()) == ("cancelling", False)
