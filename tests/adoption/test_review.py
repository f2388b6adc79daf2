from datetime import date, timedelta

import pytest
from django.utils import timezone

from accounts.approvals import supervision
from accounts.models import Mail, Restore, User
from adoption.models import Review, ReviewCalendar
from adoption.offboarding import leaving
from adoption.review import rounds, views
from adoption.tasks import start_and_chase_review
from tests.support import in_days, mail_to


@pytest.fixture
def group(people):
    return rounds.start(people.admin).groups.get()


def answer(client, group, *staying, page=None, query=""):
    page = page or client.get(group.get_absolute_url() + query).context
    shown = " ".join(str(person.pk) for person in page["page"])
    data = {"shown": shown, "staying": [person.pk for person in staying], "version": page["group"].version}
    return client.post(group.get_absolute_url() + query, data)


def age(days):
    Review.objects.update(started_at=timezone.now() - timedelta(days=days))
    start_and_chase_review()


def test_nothing_is_sent_until_staff_ask_and_then_only_once(people, as_user):
    start_and_chase_review()
    assert not Mail.objects.exists()
    for _click in range(2):
        as_user(people.admin).post("/yearly-review/", {"step": "start"})
    [mail] = Mail.objects.all()
    assert (mail.recipient, Review.objects.get().groups.get().get_absolute_url() in mail.body) == (
        people.professor.email,
        True,
    )


def test_silence_brings_two_reminders_and_closes_nobody(group, people):
    counts = []
    for days in (6, 7, 8, 21, 400):
        age(days)
        counts.append(len(mail_to(people.professor.email)))
    assert (counts, User.objects.filter(is_active=False).count()) == ([1, 2, 2, 3, 3], 0)


def test_one_step_confirms_the_group_and_shows_staff_who_has_left(group, people, login, as_user):
    professor = as_user(people.professor)
    login.last_active_on = date(2020, 2, 3)
    login.save()
    assert group.get_absolute_url() in professor.get("/").text
    page = professor.get("/yearly-review/", follow=True)
    assert "Feb. 3, 2020" in page.text
    User.objects.create_user("late", "late@example.org", supervisor=people.professor)
    answer(professor, group, people.teammate, page=page.context)

    age(30)
    assert (list(group.leavers.all()), len(mail_to(people.professor.email))) == ([people.student], 1)
    assert group.get_absolute_url() not in professor.get("/").text
    assert "Sample student" in mail_to(people.admin.email)[0].body
    link = f"/people/{people.student.pk}/offboard/"
    assert link in as_user(people.admin).get("/yearly-review/").text
    assert User.objects.get(pk=people.student.pk).is_active
    supervision.hand_over(people.student, people.admin, people.other_professor)
    assert link not in as_user(people.admin).get("/yearly-review/").text


def test_staff_are_not_asked_to_offboard_someone_twice(group, people, as_user):
    answer(as_user(people.professor), group, people.teammate)
    leaving.offboard(people.student, people.admin, "Graduated")
    assert (
        f'/people/{people.student.pk}/offboard/">See the progress' in as_user(people.admin).get("/yearly-review/").text
    )


def test_a_delegate_answers_too_and_neither_overwrites_the_other_unawares(people, as_user):
    User.objects.filter(pk=people.professor.pk).update(delegate=people.coordinator, delegate_until=in_days(3))
    group = rounds.start(people.admin).groups.get()
    professor, delegate = as_user(people.professor), as_user(people.coordinator)
    assert len(mail_to(people.coordinator.email)) == 1
    earlier = professor.get(group.get_absolute_url()).context
    answer(delegate, group, people.teammate)

    refused = answer(professor, group, people.student, people.teammate, page=earlier)
    assert ("Sample coordinator has answered meanwhile" in refused.text, group.leavers.count()) == (True, 1)
    answer(professor, group, people.student, people.teammate, page=refused.context)
    assert (group.leavers.count(), "not left after all" in mail_to(people.admin.email)[-1].body) == (0, True)
    User.objects.update(delegate_until=in_days(-1))
    assert delegate.get(group.get_absolute_url()).status_code == 404


def test_a_large_group_is_confirmed_page_by_page(group, people, as_user, monkeypatch):
    monkeypatch.setattr(views, "STUDENTS_A_PAGE", 1)
    professor = as_user(people.professor)
    assert answer(professor, group).url.endswith("?page=2")
    answer(professor, group, people.teammate, query="?page=2")
    assert list(group.leavers.all()) == [people.student]


def test_an_ended_review_takes_no_answer_and_reminds_nobody(group, people, as_user):
    as_user(people.admin).post("/yearly-review/", {"step": "end", "review": group.review_id})
    answer(as_user(people.professor), group)
    age(30)
    assert (group.leavers.count(), Mail.objects.count()) == (0, 1)


def test_the_calendar_starts_one_each_year_but_not_during_a_restore_or_just_after_staff(people, as_user, monkeypatch):
    def run_on(day):
        monkeypatch.setattr(timezone, "localdate", lambda *_moment: day)
        start_and_chase_review()
        return list(Review.objects.values_list("is_open", flat=True)), ReviewCalendar.objects.get().next_on

    as_user(people.admin).post("/yearly-review/", {"step": "schedule", "next_on": "2060-02-29"})
    assert run_on(date(2060, 2, 28)) == ([], date(2060, 2, 29))
    restore = Restore.objects.create(backed_up_at=timezone.now())
    assert run_on(date(2060, 2, 29)) == ([], date(2060, 2, 29))
    restore.delete()
    assert run_on(date(2060, 3, 2)) == ([True], date(2061, 2, 28))
    assert run_on(date(2061, 2, 28)) == ([True], date(2062, 2, 28))
    age(365)
    assert run_on(date(2064, 5, 1)) == ([True, False], date(2065, 2, 28))
