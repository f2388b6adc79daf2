import csv
import io

import pytest
from django.db import IntegrityError, transaction

from accounts.approvals import lifecycle
from accounts.models import AuditEvent


@pytest.fixture
def events(people):
    lifecycle.suspend(people.student, people.admin, "=1+1")
    lifecycle.reinstate(people.student, people.admin)
    return AuditEvent.objects


def test_the_database_refuses_to_change_or_delete_an_event(events):
    for change in (lambda: events.update(detail=""), events.all().delete):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            change()


def test_it_is_searched_and_exported_without_formulas(events, people, as_user):
    staff = as_user(people.admin)
    queries = [
        {"q": "STUDENT"},
        {"q": "sample admin", "action": "account.suspended"},
        {"q": "nobody"},
        {"end": "2000-01-01"},
    ]
    assert [len(staff.get("/audit/", query).context["page"]) for query in queries] == [2, 1, 0, 0]
    text = staff.get("/audit/", {"q": "1+1", "csv": 1}).getvalue().decode("utf-8-sig")
    assert [row[1:5] for row in csv.reader(io.StringIO(text))][1:] == [
        ["admin", "account.suspended", "student", "'=1+1"]
    ]


@pytest.mark.parametrize(
    ("words", "is_found"), [("Approved", True), ("sample student", True), ("astrophysics", True), ("Chemistry", False)]
)
def test_an_event_is_found_by_what_happened_and_by_full_names(people, astro, as_user, words, is_found):
    membership = astro.memberships.create(user=people.student)
    AuditEvent.record(people.coordinator, AuditEvent.Action("access.approved"), membership)
    response = as_user(people.admin).get("/audit/", {"q": words})
    assert (len(response.context["page"]), "No event matches" in response.text) == (is_found, not is_found)
