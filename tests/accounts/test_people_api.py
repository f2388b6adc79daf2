import pytest
from rest_framework.test import APIClient

from accounts import signals
from accounts.auth import tokens
from accounts.models import AuditEvent, User
from tests.support import mail_to

STUDENT = "/api/v1/people/student/"


def test_staff_suspend_and_reinstate(people, api):
    staff, script = api(people.admin), api(people.student)
    answer = staff.post(f"{STUDENT}suspend/", {"reason": "Mining"})
    assert (answer.status_code, answer.data["is_suspended"], answer.data["is_active"]) == (200, True, False)
    assert "Mining" in mail_to(people.student.email)[-1].body
    assert staff.post(f"{STUDENT}suspend/", {"reason": "Again"}).status_code == 409

    assert staff.post(f"{STUDENT}reinstate/", {"reason": "Explained"}).data["is_active"]
    assert AuditEvent.objects.get(action="account.reinstated", actor=people.admin).detail == "Explained"
    assert staff.post(f"{STUDENT}reinstate/").status_code == 409
    assert script.get("/api/v1/jobs/").status_code == 401


@pytest.mark.parametrize(("body", "is_asked"), [({}, False), ({"cancel_jobs": True}, True)])
def test_jobs_are_cancelled_only_when_asked(people, api, body, is_asked):
    asked = []

    def note(cancel_jobs, **details):
        asked.append(cancel_jobs)

    signals.closed.connect(note)
    api(people.admin).post(f"{STUDENT}suspend/", {"reason": "Mining"} | body)
    signals.closed.disconnect(note)
    assert asked == [is_asked]


@pytest.mark.parametrize("form", ["json", "multipart"])
@pytest.mark.parametrize(("body", "statuses"), [({}, (302, 401)), ({"kinds": ["tokens"]}, (200, 401))])
def test_staff_revoke(people, api, as_user, form, body, statuses):
    browser, script = as_user(people.student), api(people.student)
    assert api(people.admin).post(f"{STUDENT}revoke/", {"reason": "Lost"} | body, format=form).data["is_active"]
    assert (browser.get("/profile/").status_code, script.get("/api/v1/jobs/").status_code) == statuses


def test_refusals_change_nothing_and_tell_only_staff_who_exists(people, api):
    staff, professor, body = api(people.admin), api(people.professor), {"reason": "Left"}
    answers = [
        staff.post(f"{STUDENT}suspend/", {}),
        staff.post(f"{STUDENT}revoke/", body | {"kinds": ["files"]}),
        staff.post("/api/v1/people/nobody/suspend/", body),
        staff.post("/api/v1/people/admin/suspend/", body),
        professor.post(f"{STUDENT}suspend/", body),
        professor.post("/api/v1/people/nobody/suspend/", body),
    ]
    assert [answer.status_code for answer in answers] == [400, 400, 404, 403, 403, 403]
    assert not User.objects.filter(is_active=False).exists()


def test_a_username_may_hold_a_dot(people, api):
    User.objects.filter(username="student").update(username="a.student")
    assert api(people.admin).post("/api/v1/people/a.student/suspend/", {"reason": "Left"}).status_code == 200


def test_a_token_from_before_these_routes_does_not_gain_them(people, as_user):
    token = tokens.create_token(people.admin, "old", ["status", "jobs", "files", "requests"])
    script = APIClient(headers={"Authorization": f"Bearer {token}"})
    assert script.post(f"{STUDENT}suspend/", {"reason": "Left"}).status_code == 403
    offered = ['value="people"' in as_user(person).get("/profile/").text for person in (people.admin, people.student)]
    assert offered == [True, False]
