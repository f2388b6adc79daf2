import csv
from datetime import date, timedelta

import pytest
from django.utils import timezone

from accounts.approvals import lifecycle
from accounts.models import User
from adoption.shell_logins import sessions_in
from clusters.models import Login
from tests.support import in_days


@pytest.fixture
def staff(people, as_user):
    return as_user(people.admin)


def names_on(page):
    return [person.username for person in page.context["page"]]


def test_dormant_people_come_oldest_first_and_unknown_is_neither_hidden_nor_dated(login, people, staff):
    login.cluster.logins.note_activity({"student": in_days(-200), "teammate": in_days(-400)})
    Login.objects.create(cluster=login.cluster, user=people.coordinator, name="old", origin="linked", state="exists")
    User.objects.filter(username="chemist").update(date_joined=timezone.now() - timedelta(days=300))

    assert names_on(staff.get("/people/dormant/")) == ["teammate", "student", "chemist", "coordinator"]
    assert names_on(staff.get("/people/dormant/?days=365")) == ["teammate", "coordinator"]
    assert names_on(staff.get("/people/dormant/?days=soon&known=yes")) == ["teammate", "student"]
    rows = list(csv.reader(staff.get("/people/dormant/?days=365&csv").getvalue().decode("utf-8-sig").splitlines()))
    assert [(row[0], row[3], row[5]) for row in rows[1:]] == [
        ("teammate", "teammate", str(in_days(-400))),
        ("coordinator", "old", "unknown"),
    ]


def test_students_of_someone_who_has_left_are_listed_and_get_a_supervisor_together(people, staff):
    lifecycle.suspend(people.professor, people.admin, "Left")
    assert names_on(staff.get("/people/unsupervised/")) == ["chemist", "coordinator", "student", "teammate"]

    students = [people.student.pk, people.teammate.pk]
    refused = staff.post(
        "/people/unsupervised/", {"person": [*students, people.other_professor.pk], "supervisor": "lecturer"}
    )
    assert "other than this person" in refused.text
    assert not people.other_professor.students.exists()

    done = staff.post("/people/unsupervised/", {"person": students, "supervisor": "lecturer"}, follow=True)
    assert names_on(done) == ["chemist", "coordinator"]


def test_those_selected_are_previewed_one_after_another_and_nothing_changes(people, staff):
    chosen = [people.student.pk, people.admin.pk, people.teammate.pk]
    first = staff.post("/people/dormant/", {"person": chosen, "offboard": 1}, follow=True)
    assert first.context["person"] == people.student
    assert f'href="/people/{people.teammate.pk}/offboard/">Next: Sample teammate (1 to go)' in first.text
    assert not User.objects.filter(is_active=False).exists()


def test_only_peoples_sessions_are_read_from_last():
    listing = (
        "a_very_long_login_name pts/0        2026-03-01T12:00:00+00:00   still logged in\n"
        "reboot   system boot  2026-02-01T12:00:00+00:00   still running\n"
        "ada      pts/12       2026-01-05T12:00:00+0000 - 2026-01-05T13:00:00+0000  (01:00)\n"
        "\nwtmp begins 2026-01-01T12:00:00+00:00\n"
    )
    assert sessions_in(listing) == [
        ("a_very_long_login_name", date(2026, 3, 1)),
        ("a_very_long_login_name", timezone.localdate()),
        ("ada", date(2026, 1, 5)),
    ]
