import pytest
from django.core.exceptions import PermissionDenied

from accounts.approvals import admission, lifecycle, memberships, renewals
from accounts.models import Membership, Renewal, Site, User
from core.errors import Conflict
from tests.support import at_once, in_days, link_in, mail_to, subjects_to


def last_day(person, days):
    User.objects.filter(pk=person.pk).update(ends_on=in_days(days))
    lifecycle.expire()
    lifecycle.warn()
    person.refresh_from_db()


def test_an_account_gets_the_sites_usual_term(application, people):
    Site.objects.create(account_days=365)
    type(application).objects.update(state="unconfirmed")
    admission.confirm(application)
    assert admission.approve(application, people.professor).ends_on == in_days(365)


def test_two_reminders_come_and_the_last_day_is_still_theirs(people):
    for days, reminders in {31: 0, 30: 1, 8: 1, 7: 2, 0: 2}.items():
        last_day(people.student, days)
        assert (len(subjects_to(people.student)), len(subjects_to(people.professor))) == (reminders, reminders)
    assert people.student.is_active


def test_expiry_ends_sessions_and_stops_tokens_and_a_renewal_by_the_mailed_link_brings_the_tokens_back(
    people, as_user, api, client
):
    script = api(people.student)
    browser = as_user(people.student)
    last_day(people.student, -1)
    assert (browser.get("/jobs/").status_code, script.get("/api/v1/jobs/").status_code) == (302, 401)

    link = link_in(mail_to(people.student.email)[-1])
    for _click in range(2):
        client.post(link, {"term": "term", "term-ends_on": in_days(400), "term-reason": "A second year"})
    as_user(people.professor).post(
        Renewal.objects.get().get_absolute_url(), {"decision": "approve", "ends_on": in_days(200)}
    )
    assert script.get("/api/v1/jobs/").status_code == 200
    assert User.objects.get(username="student").ends_on == in_days(200)
    assert client.get(f"{link[:-3]}x/").status_code == 404


def test_only_staff_lift_a_suspension_and_no_renewal_does(people):
    renewal = renewals.request_renewal(people.student, None, in_days(9), "More")
    lifecycle.suspend(people.student, people.admin, "Abuse")
    renewals.approve(renewal, people.professor)
    lifecycle.set_end(people.student, people.professor, None)
    assert not people.student.is_active
    with pytest.raises(PermissionDenied):
        lifecycle.reinstate(people.student, people.professor)

    last_day(people.student, -1)
    with pytest.raises(Conflict, match="account has expired"):
        lifecycle.reinstate(people.student, people.admin)
    lifecycle.set_end(people.student, people.admin, in_days(5))
    assert not people.student.is_active
    lifecycle.reinstate(people.student, people.admin)
    assert people.student.is_active


def test_nobody_suspends_or_extends_themselves(people):
    for refused in (
        lambda: lifecycle.suspend(people.admin, people.admin, "x"),
        lambda: lifecycle.set_end(people.admin, people.admin, None),
    ):
        with pytest.raises(PermissionDenied):
            refused()


def test_a_membership_expires_and_its_coordinator_renews_it(people, astro, as_user):
    as_user(people.coordinator).post(
        "/projects/astro/", {"add": 1, "people": "STUDENT@example.org, teammate", "ends_on": in_days(3)}
    )
    Membership.objects.update(ends_on=in_days(-1))
    lifecycle.expire()
    membership = people.student.memberships.get()
    assert membership.state == "expired"

    renewal = renewals.request_renewal(people.student, membership, in_days(30), "More")
    with pytest.raises(PermissionDenied):
        renewals.approve(renewal, people.professor)
    renewals.approve(renewal, people.coordinator)
    assert people.student.memberships.values_list("state", "ends_on").get() == ("approved", in_days(30))


def test_a_renewal_does_not_undo_a_revocation(people, astro):
    membership = memberships.add_member(astro, people.coordinator, people.student, in_days(3))
    renewal = renewals.request_renewal(people.student, membership, in_days(30), "More")
    memberships.revoke(membership, people.admin, "Left")
    with pytest.raises(Conflict):
        renewals.approve(renewal, people.coordinator)
    assert Membership.objects.get().state == "revoked"


def test_a_day_that_has_passed_is_refused_at_the_field(people, as_user):
    page = as_user(people.professor).post(people.student.get_absolute_url(), {"step": "end", "ends_on": in_days(-1)})
    assert "Enter today or a later date" in page.text


@pytest.mark.django_db(transaction=True)
def test_of_two_decisions_on_a_renewal_one_stands(people):
    renewal = renewals.request_renewal(people.student, None, in_days(9), "More")
    copy = Renewal.objects.get()
    results = at_once(
        lambda: renewals.approve(renewal, people.professor), lambda: renewals.decline(copy, people.admin, "No")
    )
    assert sum(isinstance(result, Conflict) for result in results) == 1
    assert bool(User.objects.get(username="student").ends_on) == (Renewal.objects.get().state == "approved")


def test_an_old_renewal_does_not_shorten_what_was_extended_meanwhile(people):
    renewal = renewals.request_renewal(people.student, None, in_days(9), "More")
    lifecycle.set_end(people.student, people.admin, in_days(90))
    renewals.approve(renewal, people.professor)
    assert User.objects.get(username="student").ends_on == in_days(90)
