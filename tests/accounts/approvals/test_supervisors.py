from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from accounts.approvals import admission, inbox, memberships, renewals, supervision
from accounts.models import AccountRequest, AuditEvent, Mail, Membership, Site, User
from core.errors import Conflict
from tests.support import HOSTILE, at_once, in_days, link_in, mail_to, subjects_to

FORM = {
    "name": "Sample new",
    "email": "new@example.org",
    "affiliation": "Biology",
    "purpose": "Work",
    "accept_policy": "on",
}
UNLISTED = {"login": "newcomer", "unlisted_name": "Sample dean", "unlisted_email": "dean@example.org"}


def apply(client, path="/apply/", **fields):
    fields = FORM | fields
    client.post(path, fields)
    client.post(link_in(mail_to(fields["email"])[0]), {"step": "confirm"})
    return AccountRequest.objects.get(email=fields["email"])


def test_staff_alone_verify_a_professor_who_then_gets_those_who_named_them(client, people, cluster, as_user):
    student = apply(client, **UNLISTED)
    professor = apply(client, "/apply/professor/", email="dean@example.org")
    assert inbox.awaiting(people.professor) == []
    assert len(subjects_to(people.admin)) == 2

    with pytest.raises(Conflict, match="applied themselves"):
        supervision.list_professor(people.admin, "Sample dean", "dean@example.org")
    dean = admission.approve(professor, people.admin)
    assert (dean.is_supervisor, dean.logins.count(), inbox.awaiting(dean)) == (True, 0, [student])
    assert admission.approve(student, dean).supervisor == dean


def test_an_unlisted_professor_hears_nothing_until_staff_have_verified_them(client, people, as_user):
    request = apply(client, **UNLISTED)
    with pytest.raises(Conflict, match="not listed"):
        admission.approve(request, people.admin)
    assert mail_to("dean@example.org") == []

    for _click in range(2):
        as_user(people.admin).post(f"{request.get_absolute_url()}professor/", {"verify": 1})
    assert [link_in(mail) for mail in mail_to("dean@example.org")] == [request.get_absolute_url()]


def test_nobody_names_themselves_as_their_professor(client, db):
    assert (
        "your own e-mail address"
        in client.post("/apply/", FORM | UNLISTED | {"unlisted_email": "NEW@example.org"}).text
    )


@pytest.mark.parametrize("order", [("professor", "admin"), ("admin", "professor")])
def test_where_staff_decide_too_it_takes_both(application, people, order):
    Site.objects.create(staff_decide_too=True)
    first, second = (getattr(people, role) for role in order)
    assert admission.approve(application, first, ends_on=in_days(90)) is None
    with pytest.raises(Conflict, match="the other is pending"):
        admission.approve(application, first)
    assert (inbox.awaiting(first), inbox.awaiting(second)) == ([], [application])
    assert admission.approve(application, second).ends_on == in_days(90)


@pytest.mark.django_db(transaction=True)
def test_both_approving_at_once_makes_one_account(application, people):
    Site.objects.create(staff_decide_too=True)
    results = at_once(
        *(lambda actor=actor: admission.approve(application, actor) for actor in (people.professor, people.admin))
    )
    assert set(results) == {None, User.objects.get(username="applicant")}


def test_a_delegate_decides_until_the_day_but_never_for_themselves(application, people, astro):
    for away in (people.professor, people.coordinator):
        supervision.set_preferences(away, wants_digest=False, delegate=people.student, delegate_until=in_days(0))
    theirs, own = (memberships.request_access(astro, person, "Stars") for person in (people.teammate, people.student))
    renewal = renewals.request_renewal(people.student, None, in_days(9), "More")
    assert inbox.awaiting(people.student) == [application, theirs]
    for refused in (
        lambda: memberships.approve(own, people.student),
        lambda: renewals.approve(renewal, people.student),
    ):
        with pytest.raises(PermissionDenied):
            refused()
    memberships.approve(theirs, people.student)
    with pytest.raises(PermissionDenied):
        memberships.revoke(theirs, people.student, "No")

    User.objects.update(delegate_until=in_days(-1))
    with pytest.raises(PermissionDenied):
        admission.approve(application, people.student)


def test_a_question_and_its_answer_reach_each_other_as_text(application, people, as_user, client):
    for _click in range(2):
        as_user(people.professor).post(application.get_absolute_url(), {"decision": "ask", "remark": "Which year?"})
    [question] = mail_to(application.email)
    assert "Which year?" in client.get(link_in(question)).text

    client.post(link_in(question), {"decision": "answer", "remark": HOSTILE})
    assert HOSTILE in mail_to(people.professor.email)[0].body
    assert "&lt;img src=x" in as_user(people.professor).get(application.get_absolute_url()).text


def test_a_request_that_waits_brings_one_reminder_and_then_goes_to_staff(application, people):
    Site.objects.create(staff_decide_too=True)
    admission.approve(application, people.admin)
    for days, expected in {2: (0, 0), 3: (1, 0), 6: (1, 0), 7: (1, 1), 20: (1, 1)}.items():
        AccountRequest.objects.update(confirmed_at=timezone.now() - timedelta(days=days))
        inbox.send_reminders()
        assert (len(subjects_to(people.professor)), len(subjects_to(people.admin))) == expected
    assert admission.approve(application, people.admin)


def test_a_digest_replaces_the_single_mails_and_comes_once_a_day(people, astro, monkeypatch):
    monkeypatch.setattr(inbox, "DIGEST_HOUR", 0)
    User.objects.update(wants_digest=True)
    for person in (people.student, people.teammate):
        memberships.request_access(astro, person, "Stars")
    for _sweep in range(2):
        inbox.send_digests()
    assert subjects_to(people.coordinator) == ["2 requests wait for your decision"]
    assert not Mail.objects.filter(recipient=people.professor.email).exists()


def test_several_are_decided_at_once_and_each_stands_alone(application, people, astro, as_user, client):
    unlisted, access = apply(client, **UNLISTED), memberships.request_access(astro, people.student, "Stars")
    own = memberships.request_access(astro, people.admin, "Mine")
    ticked = [f"{request.kind}:{request.pk}" for request in (application, unlisted, access, own)]
    staff = as_user(people.admin)
    assert "Give a reason" in staff.post("/requests/", {"decision": "decline", "request": ticked}).text

    page = staff.post("/requests/", {"decision": "approve", "request": ticked}, follow=True).text
    assert ("2 decisions are recorded" in page, "not listed. Verify" in page) == (True, True)
    assert dict(Membership.objects.values_list("pk", "state")) == {access.pk: "approved", own.pk: "pending"}


@pytest.mark.parametrize("who", ["admin", "professor", "coordinator"])
def test_the_inbox_takes_twelve_queries_at_most(people, astro, as_user, django_assert_max_num_queries, who):
    for number in range(30):
        person = User.objects.create_user(f"p{number}", f"p{number}@example.org", supervisor=people.professor)
        for membership in (None, memberships.add_member(astro, people.coordinator, person)):
            renewals.request_renewal(person, membership, in_days(9), "More")
        Membership.objects.create(project=people.other_coordinator.coordinated_projects.get(), user=person)
        AccountRequest.objects.create(
            state="pending", login=f"a{number}", email=f"a{number}@example.org", supervisor=people.professor
        )
    client = as_user(getattr(people, who))
    with django_assert_max_num_queries(12):
        assert client.get("/requests/").text.count('name="request"') >= 30


def test_a_supervisor_sees_their_own_people_and_hands_one_over(people, login, as_user):
    login.jobs.create(cluster=login.cluster, name="their-job", state="running")
    client, path = as_user(people.professor), people.student.get_absolute_url()
    assert [person.username for person in client.get("/people/").context["page"]] == ["student", "teammate"]
    assert "their-job" in client.get(path).text

    client.post(path, {"step": "supervisor", "supervisor": "lecturer"})
    assert (client.get(path).status_code, as_user(people.other_professor).get(path).status_code) == (404, 200)
    assert (
        subjects_to(people.student)
        == subjects_to(people.other_professor)
        == ["Sample lecturer now supervises Sample student"]
    )
    assert AuditEvent.objects.get(action="supervisor.changed").actor == people.professor
