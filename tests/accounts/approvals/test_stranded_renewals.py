"""A renewal that could never be approved does not wait in an inbox."""

import importlib
from datetime import date

import pytest
from django.apps import apps

from accounts.approvals import inbox, memberships, renewals
from accounts.models import Membership
from core.errors import Conflict


@pytest.fixture
def renewal(people, astro):
    membership = memberships.add_member(astro, people.coordinator, people.student, date(2060, 1, 1))
    return renewals.request_renewal(people.student, membership, date(2070, 1, 1), "A thesis")


@pytest.mark.parametrize("end", ["revoked", "left", "asked anew", "added anew"])
def test_it_is_withdrawn_with_its_membership(renewal, people, astro, as_user, end):
    if end == "revoked":
        memberships.revoke(renewal.membership, people.coordinator, "Left")
    elif end == "left":
        memberships.withdraw(renewal.membership, people.student)
    else:
        Membership.objects.update(state="expired")
        if end == "asked anew":
            memberships.request_access(astro, people.student, "Again")
        else:
            memberships.add_member(astro, people.coordinator, people.student)
    assert renewal not in inbox.awaiting(people.coordinator)
    assert "was ended or replaced" in as_user(people.coordinator).get(renewal.get_absolute_url()).text
    with pytest.raises(Conflict, match="no longer applies"):
        renewals.approve(renewal, people.coordinator)


@pytest.mark.parametrize(
    ("state", "outcome"), [("revoked", "withdrawn"), ("expired", "pending"), ("active", "pending")]
)
def test_the_upgrade_withdraws_those_that_the_release_left(renewal, state, outcome):
    Membership.objects.update(state=state)
    importlib.import_module("accounts.migrations.0006_withdraw_stranded_renewals").withdraw(apps, None)
    renewal.refresh_from_db()
    assert renewal.state == outcome
