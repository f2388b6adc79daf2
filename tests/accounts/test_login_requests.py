import pytest

from accounts.approvals import lifecycle, login_requests
from accounts.models import AuditEvent, LoginRequest
from clusters.access import unix_accounts
from clusters.models import Login
from tests.support import mail_to

ASK = "/profile/logins/request/"


@pytest.fixture
def asked(cluster, people, as_user):
    as_user(people.professor).post(ASK, {"name": "Prof", "reason": "My own runs"})
    return LoginRequest.objects.get()


def subjects_to(person):
    return [mail.subject for mail in mail_to(person.email)]


def test_staff_approve_in_the_inbox_and_the_professor_is_told(asked, people, as_user):
    staff = as_user(people.admin)
    assert subjects_to(people.admin) == ["Sample professor asks for a login"]
    assert "The login prof" in staff.get("/requests/").text
    staff.post("/requests/", {"decision": "approve", "request": f"login:{asked.pk}"})
    assert list(people.professor.logins.values_list("name", "origin", "state")) == [("prof", "created", "wanted")]
    assert subjects_to(people.professor) == ["Your login is approved"]
    assert AuditEvent.objects.filter(action="login.approved", actor=people.admin).exists()


def test_a_question_is_answered_and_a_refusal_gives_its_reason(asked, people, as_user):
    staff, professor = as_user(people.admin), as_user(people.professor)
    staff.post(asked.get_absolute_url(), {"decision": "ask", "remark": "Which code?"})
    assert "Which code?" in professor.get(ASK).text
    professor.post(ASK, {"decision": "answer", "remark": "VASP"})
    assert "VASP" in staff.get(asked.get_absolute_url()).text
    staff.post(asked.get_absolute_url(), {"decision": "decline", "reason": "No licence"})
    assert "No licence" in mail_to(people.professor.email)[-1].body
    assert not people.professor.logins.exists()


@pytest.mark.parametrize(
    ("name", "is_taken"),
    [("professor", True), ("lecturer", False), ("root", False), ("student", False), ("a b", False)],
)
def test_the_name_is_ones_own_or_free(login, people, as_user, name, is_taken):
    page = as_user(people.professor).post(ASK, {"name": name, "reason": "Kept words"})
    assert LoginRequest.objects.exists() == is_taken
    assert is_taken or "Kept words" in page.text


def test_nobody_asks_twice_or_with_a_login(asked, login, people, api):
    for person in (people.professor, people.student):
        assert api(person).post("/api/v1/login-requests/", {"name": "other", "reason": "More"}).status_code == 409


def test_an_administrator_does_not_decide_their_own(cluster, people, api):
    staff = api(people.admin)
    own = staff.post("/api/v1/login-requests/", {"name": "boss", "reason": "Tests"}).json()
    assert staff.post(f"/api/v1/login-requests/{own['id']}/approve/").status_code == 403


@pytest.mark.parametrize("meanwhile", ["suspended", "name given away", "read-only"])
def test_an_approval_that_can_make_no_login_is_refused_whole(asked, cluster, people, api, meanwhile):
    if meanwhile == "suspended":
        lifecycle.suspend(people.professor, people.admin, "Left")
    elif meanwhile == "read-only":
        type(cluster).objects.update(is_read_only=True)
    else:
        cluster.logins.create(user=people.student, name="prof")
    assert api(people.admin).post(f"/api/v1/login-requests/{asked.pk}/approve/").status_code == 409
    assert (LoginRequest.objects.get().state, people.professor.logins.count()) == ("pending", 0)
    assert "Your login is approved" not in subjects_to(people.professor)


def test_a_login_given_by_hand_settles_the_request(asked, people, as_user):
    fields = {"cluster": "lab", "name": "other", "origin": "created"}
    as_user(people.admin).post(f"/people/{people.professor.pk}/logins/new/", fields)
    assert LoginRequest.objects.get().state == "approved"
    assert subjects_to(people.professor) == ["You have been given a login on Lab"]


def test_a_name_found_taken_goes_back_once_and_another_can_be_asked_for(asked, cluster, people):
    login_requests.approve(asked, people.admin)
    Login.objects.update(state="taken")
    for _run in range(2):
        unix_accounts._return_taken_names(cluster)
    assert subjects_to(people.professor) == ["Your login is approved", "Choose another login"]
    login_requests.approve(login_requests.request_login(people.professor, "prof2", "Again"), people.admin)
    assert list(Login.objects.values_list("name", "state")) == [("prof2", "wanted")]
