"""A new cluster is for staff alone, and holds up nobody, until it works."""

from uuid import uuid4

import pytest

from accounts.approvals import admission, login_requests
from accounts.models import AccountRequest, LoginRequest
from clusters.models import Announcement, Cluster
from clusters.routines import run_if_due
from clusters.setup.opening import open_cluster
from clusters.setup.settings import give_logins
from portal.site_file import load_site

SEEN_AT = ["/", "/queue/", "/nodes/", "/partitions/", "/claim/", "/api/v1/clusters/", "/api/v1/announcements/"]
NAMED_AT = [
    "/queue/?cluster=fresh",
    "/nodes/fresh/cn01/",
    "/files/?cluster=fresh",
    "/jobs/new/?cluster=fresh",
    "/api/v1/nodes/?cluster=fresh",
]


@pytest.fixture
def fresh(cluster, closed_port):
    table = {"slug": "fresh", "name": "Fresh", "host": "127.0.0.1", "port": closed_port, "operator": "portal"}
    [added] = load_site({"clusters": [table]})
    Announcement.objects.create(cluster=added, text="Fresh paint")
    return added


def places_that_show(client, word):
    return [path for path in SEEN_AT if word in client.get(path).text]


def test_only_staff_see_it_until_it_opens(fresh, login, people, as_user):
    student = as_user(people.student)
    assert places_that_show(student, "Fresh") == []
    assert {student.get(path).status_code for path in NAMED_AT} == {404}
    assert "does not exist" in student.get("/api/v1/openings/?cluster=fresh").text
    assert "Fresh" in as_user(people.admin).get("/api/v1/clusters/").text

    open_cluster(fresh)
    assert places_that_show(student, "Fresh") == SEEN_AT


def test_whoever_is_approved_meanwhile_gets_a_login_there_only_when_it_opens(application, people, fresh):
    AccountRequest.objects.create(state="approved", login="teammate", email="t@example.org", user=people.teammate)
    newcomer = admission.approve(application, people.professor)
    assert [login.cluster.slug for login in newcomer.logins.all()] == ["lab"]

    open_cluster(fresh)
    assert [login.user for login in fresh.logins.all()] == [newcomer]


def test_an_approved_request_for_a_login_counts_there_too_with_its_own_name(people, fresh):
    LoginRequest.objects.create(
        user=people.coordinator, name="earlier", state="approved", decided_at="2020-01-01T00:00Z"
    )
    login_requests.approve(LoginRequest.objects.create(user=people.professor, name="prof"), people.admin)
    open_cluster(fresh)
    assert [login.name for login in fresh.logins.all()] == ["prof"]

    give_logins(fresh, people.admin)
    assert [login.name for login in fresh.logins.all()] == ["earlier", "prof"]


def test_a_shared_login_is_given_to_nobody_unasked(application, people, fresh):
    Cluster.objects.filter(pk=fresh.pk).update(identity="shared")
    admission.require_sign_up_open()
    admission.approve(application, people.professor)
    open_cluster(fresh)
    assert not fresh.logins.exists()


@pytest.mark.parametrize(
    ("stored", "opens"),
    [
        ({"is_read_only": True}, False),
        ({"snapshot_id": uuid4()}, False),
        ({"snapshot_id": uuid4(), "is_read_only": True}, True),
    ],
    ids=["never polled", "not prepared for logins", "polled and only watched"],
)
def test_it_opens_by_itself_only_after_a_check(fresh, stored, opens):
    Cluster.objects.filter(pk=fresh.pk).update(**stored)
    run_if_due(fresh.pk, "open")
    assert (fresh in Cluster.objects.visible_to(None)) == opens
