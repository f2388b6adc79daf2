import pytest

from accounts.approvals import memberships
from accounts.models import AuditEvent, Membership
from tests.support import mail_to

URL = "/api/v1/access-requests/"


@pytest.fixture
def asked(astro, people):
    return memberships.request_access(astro, people.student, "Galaxies")


def test_asking_mails_the_coordinator_and_cannot_be_repeated(astro, people, api):
    student, body = api(people.student), {"project": "astro", "reason": "Galaxies"}
    response = student.post(URL, body)

    assert (response.status_code, response.json()["state"]) == (201, "pending")
    assert student.post(URL, body).status_code == 409
    assert len(mail_to("coordinator@example.org")) == 1


def test_an_unknown_project_is_an_error_at_its_field(astro, people, api):
    error = api(people.student).post(URL, {"project": "nope", "reason": "x"}).json()
    assert (error["code"], list(error["fields"])) == ("invalid", ["project"])


def test_every_decision_is_audited(asked, people, api):
    coordinator = api(people.coordinator)
    assert coordinator.post(f"{URL}{asked.pk}/approve/").json()["state"] == "approved"
    assert coordinator.post(f"{URL}{asked.pk}/revoke/", {"reason": "Left"}).json()["state"] == "revoked"

    events = AuditEvent.objects.filter(action__startswith="access.").reverse()
    assert [(event.action, event.actor, event.detail) for event in events] == [
        ("access.requested", people.student, "Galaxies"),
        ("access.approved", people.coordinator, ""),
        ("access.revoked", people.coordinator, "Left"),
    ]


def test_a_declined_request_stays_visible_and_may_be_made_again(asked, people, api, as_user):
    coordinator = api(people.coordinator)
    coordinator.post(f"{URL}{asked.pk}/decline/", {"reason": "The node is full"})

    assert coordinator.post(f"{URL}{asked.pk}/approve/").status_code == 409
    assert "The node is full" in as_user(people.student).get(asked.get_absolute_url()).text
    assert "The node is full" in mail_to("student@example.org")[0].body
    assert memberships.request_access(asked.project, people.student, "Now?").state == "pending"


@pytest.mark.parametrize("who", ["coordinator", "admin"])
def test_nobody_approves_their_own_request(astro, people, api, who):
    own = memberships.request_access(astro, getattr(people, who), "Mine")
    assert api(own.user).post(f"{URL}{own.pk}/approve/").status_code == 403


def test_a_sole_coordinators_own_request_goes_to_the_administrators(astro, people):
    memberships.request_access(astro, people.coordinator, "Mine")
    assert len(mail_to("admin@example.org")) == 1


def test_a_proof_that_comes_after_revocation_does_not_undo_it(asked, people):
    memberships.approve(asked, people.coordinator)
    as_the_worker_read_it = Membership.objects.get()
    memberships.revoke(asked, people.coordinator)

    memberships.mark_active(as_the_worker_read_it)
    assert Membership.objects.get().state == "revoked"
