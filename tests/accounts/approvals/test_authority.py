"""An approval is worth only as much as its author's standing."""

import pytest
from django.core.exceptions import PermissionDenied

from accounts.approvals import admission, inbox, lifecycle, memberships, renewals, supervision
from accounts.auth.single_sign_on import holder_of
from accounts.models import AccountRequest, User
from accounts.roster import Person, enrolment
from core.errors import Conflict
from tests.support import in_days


def invite(actor, professor):
    row, _steps = enrolment.enrol(actor, professor, "Optics", [Person(1, "Sample new", "new@example.org")], in_days(5))
    return row.requests.get()


def test_a_coordinators_own_delegate_decides_nothing_for_them(people, astro):
    supervision.set_preferences(
        people.coordinator, wants_digest=False, delegate=people.student, delegate_until=in_days(1)
    )
    own = memberships.request_access(astro, people.coordinator, "Mine")
    assert (own.approvers(), inbox.awaiting(people.student)) == ([people.admin], [])
    with pytest.raises(PermissionDenied):
        memberships.approve(own, people.student)

    memberships.approve(own, people.admin, ends_on=in_days(1))
    renewal = renewals.request_renewal(people.coordinator, own, in_days(9), "More")
    with pytest.raises(PermissionDenied):
        renewals.approve(renewal, people.student)


def test_a_professor_who_is_no_longer_listed_decides_nothing(application, people):
    renewal = renewals.request_renewal(people.student, None, in_days(9), "More")
    people.professor.is_supervisor = False
    people.professor.save()
    for refused in (
        lambda: admission.approve(application, people.professor),
        lambda: renewals.approve(renewal, people.professor),
        lambda: lifecycle.set_end(people.student, people.professor, None),
    ):
        with pytest.raises(PermissionDenied):
            refused()
    assert application.approvers() == renewal.approvers() == [people.admin]


@pytest.mark.parametrize(
    ("inviter", "change", "next_to_decide"),
    [
        ("professor", {"is_supervisor": False}, "admin"),
        ("admin", {"is_active": False}, "professor"),
        ("admin", {"is_staff": False}, "professor"),
    ],
)
def test_an_invitation_whose_author_has_lost_their_standing_is_decided_anew(people, inviter, change, next_to_decide):
    request = invite(getattr(people, inviter), people.professor)
    User.objects.filter(username=inviter).update(**change)
    admission.accept_invitation(request, name="Sample new", login="newcomer")
    assert inbox.awaiting(getattr(people, next_to_decide)) == [request]


def test_nobody_is_admitted_after_the_last_day_that_was_approved(people):
    request = invite(people.professor, people.professor)
    AccountRequest.objects.update(ends_on=in_days(-1))
    admission.accept_invitation(request, name="Sample new", login="newcomer")
    assert inbox.awaiting(people.professor) == [request]
    with pytest.raises(Conflict, match="has passed"):
        admission.approve(request, people.professor)
    assert admission.approve(request, people.professor, ends_on=in_days(9)).ends_on == in_days(9)


@pytest.mark.parametrize("address", ["adm\u0131n@example.org", "\u017ftudent@example.org"])
def test_a_providers_address_that_only_looks_alike_is_nobodys(people, monkeypatch, address):
    """PostgreSQL compares in upper case, where these are I and S. SQLite is made to do so here."""
    real = User.objects.filter
    monkeypatch.setattr(User.objects, "filter", lambda email__iexact: real(email__iexact=email__iexact.upper()))
    assert holder_of(address) is None
    assert holder_of("ADMIN@example.org") == people.admin
