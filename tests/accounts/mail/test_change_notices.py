"""Whoever a change affects is told, in words that fit what happened."""

from datetime import date

import pytest
from django.utils import timezone

from accounts.approvals import lifecycle, supervision
from accounts.models import Mail, User
from tests.person_forms import edit_person
from tests.support import in_days, mail_to


@pytest.mark.parametrize(
    ("who", "change", "words"),
    [
        ("student", {"is_staff": True}, "You are now an administrator."),
        ("professor", {"is_supervisor": False}, "no longer listed as a supervising professor"),
        ("student", {"username": "other"}, "as other, instead of student"),
        ("student", {"name": "O'Neil <x>"}, "Sample student → O'Neil <x>"),
    ],
)
def test_a_person_hears_of_an_edit(people, as_user, who, change, words):
    edit_person(as_user(people.admin), person := getattr(people, who), **change)
    [mail] = Mail.objects.all()
    assert mail.recipient == person.email
    assert words in mail.body
    assert "Sample admin made this change" in mail.body


def test_a_supervisor_changed_with_the_details_is_a_handover(people, as_user):
    edit_person(as_user(people.admin), people.student, supervisor="lecturer")
    for person in (people.student, people.professor, people.other_professor):
        assert [mail.subject for mail in mail_to(person.email)] == ["Sample lecturer now supervises Sample student"]
    edit_person(as_user(people.admin), people.student, supervisor=None)
    assert mail_to(people.student.email)[-1].subject == "Sample student no longer has a supervisor"


def test_a_user_who_is_listed_as_a_professor_is_told(people):
    User.objects.filter(pk=people.coordinator.pk).update(last_login=timezone.now())
    supervision.list_professor(people.admin, "Sample", people.coordinator.email)
    assert "now listed as a supervising professor" in mail_to(people.coordinator.email)[0].body


def test_a_new_expiry_date_is_told_with_the_old_one(people):
    for ends_on in (date(2070, 1, 1), date(2070, 1, 1), None):
        lifecycle.set_end(people.student, people.professor, ends_on)
    first, second = mail_to(people.student.email)
    assert "lasts through Jan. 1, 2070" in first.body
    assert "now has no expiry date" in second.body
    assert "was Jan. 1, 2070" in second.body


def test_a_delegate_hears_that_it_is_over(people):
    for delegate, until in ((people.teammate, date.fromisoformat(str(in_days(5)))), (None, None)):
        supervision.set_preferences(people.professor, wants_digest=False, delegate=delegate, delegate_until=until)
    assert mail_to(people.teammate.email)[-1].subject == "You are no longer the delegate of Sample professor"


def test_an_empty_date_erases_nobodys_unless_that_is_asked(people, as_user):
    User.objects.update(ends_on=date(2070, 1, 1))
    professor, ticked = as_user(people.professor), {"person": people.student.pk, "ends_on": ""}
    assert "Either enter a date" in professor.post("/people/", ticked).text
    assert "Nobody was selected" in professor.post("/people/", {"no_end": "on"}, follow=True).text
    assert not User.objects.filter(ends_on=None).exists()
    assert "1 person now has no expiry date" in professor.post("/people/", ticked | {"no_end": "on"}, follow=True).text
    assert User.objects.get(ends_on=None) == people.student


def test_the_form_takes_only_a_listed_professor_as_a_supervisor(people, as_user):
    answer = edit_person(as_user(people.admin), people.student, supervisor="teammate")
    people.student.refresh_from_db()
    assert ("No listed professor" in answer.text, people.student.supervisor) == (True, people.professor)
