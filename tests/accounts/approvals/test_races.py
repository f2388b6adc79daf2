"""Each test puts the other party's change into the gap, and so needs no threads."""

import pytest
from django.contrib.auth import base_user

from accounts.approvals import admission, login_names
from accounts.auth import passwords
from accounts.models import AccountRequest, User
from accounts.people import editing
from accounts.roster import Person, enrolment
from core.errors import Conflict
from tests.conftest import PASSWORD
from tests.person_forms import edit_person
from tests.support import in_days, link_in, mail_to

NEW = {"old_password": PASSWORD, "new_password1": "another-long-phrase", "new_password2": "another-long-phrase"}


def suspend_before(monkeypatch, owner, name, person):
    real = getattr(owner, name)

    def late(*args, **kwargs):
        User.objects.filter(pk=person.pk).update(is_active=False, is_suspended=True)
        return real(*args, **kwargs)

    monkeypatch.setattr(owner, name, late)


@pytest.mark.parametrize("way", ["change", "link", "first"])
def test_setting_a_password_does_not_undo_a_suspension(people, application, as_user, client, monkeypatch, way):
    person, path = people.student, "/password/change/"
    if way == "change":
        client = as_user(person)
    elif way == "link":
        passwords.send_password_link(person.email)
        path = client.get(link_in(mail_to(person.email)[0])).url
    else:
        person, path = admission.approve(application, people.professor), application.applicant_path
    suspend_before(monkeypatch, base_user, "make_password", person)
    assert client.post(path, NEW | {"step": "password"}).status_code == 302
    person.refresh_from_db()
    assert (person.is_active, person.check_password(NEW["new_password1"])) == (False, True)


def test_an_edit_by_staff_does_not_undo_a_suspension(people, as_user, monkeypatch):
    suspend_before(monkeypatch, editing, "stored_values", people.student)
    edit_person(as_user(people.admin), people.student, name="Renamed")
    assert User.objects.values_list("name", "is_active").get(username="student") == ("Renamed", False)


def test_the_loser_of_a_race_for_a_login_is_told(application, people, monkeypatch):
    rival = AccountRequest.objects.create(email="rival@example.org", login="applicant", supervisor=people.professor)
    monkeypatch.setattr(login_names, "is_taken_here", lambda name: False)
    with pytest.raises(Conflict):
        admission.confirm(rival)


def test_the_loser_of_a_race_to_invite_someone_is_told(people, monkeypatch):
    person = Person(1, "Sample new", "new@example.org")
    enrolment.enrol(people.professor, people.professor, "Optics", [person], None)
    monkeypatch.setattr(enrolment, "plan", lambda _people: [enrolment.Step(person, "invite")])
    with pytest.raises(Conflict):
        enrolment.enrol(people.other_professor, people.other_professor, "Waves", [person], None)


def test_accepting_an_invitation_that_was_just_withdrawn_is_explained(people):
    request = AccountRequest.objects.create(state="invited", supervisor=people.professor)
    enrolment.withdraw_invitation(request, people.professor)
    with pytest.raises(Conflict, match="withdrawn"):
        admission.accept_invitation(request, name="Sample new", login="newcomer")


@pytest.mark.parametrize("digits", [30, 5000])
def test_a_number_that_is_no_id_is_passed_over(people, cluster, as_user, digits):
    staff, number = as_user(people.admin), "9" * digits
    for path, data in {
        "/people/": {"person": number, "ends_on": in_days(9)},
        "/renew/": {"about": number, "decision": "answer", "remark": "Yes"},
        "/clusters/": {"fix": number},
    }.items():
        assert staff.post(path, data).status_code < 500
