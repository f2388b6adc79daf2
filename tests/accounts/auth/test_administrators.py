"""The last administrator cannot be removed. tests/portal/site_file has the site file's case."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date

import pytest
from django.db import connection, transaction

from accounts.approvals import lifecycle
from accounts.auth import administrators
from accounts.models import AuditEvent, User
from core.errors import Conflict
from tests.person_forms import edit_person
from tests.support import mail_to


@pytest.fixture
def second(people):
    return User.objects.create_user("second", "second@example.org", name="Sample second", is_staff=True)


def test_the_only_administrator_cannot_untick_their_role(people, as_user):
    User.objects.create_user("closed", "closed@example.org", is_staff=True, is_active=False)
    assert "is the only administrator" in edit_person(as_user(people.admin), people.admin, is_staff=False).text
    assert User.objects.staff().get() == people.admin


def test_one_of_two_can(people, second, as_user):
    edit_person(as_user(people.admin), people.admin, is_staff=False)
    assert User.objects.staff().get() == second


def test_two_cannot_suspend_each_other(people, second):
    lifecycle.suspend(second, people.admin, "First")
    with pytest.raises(Conflict, match="only administrator"):
        lifecycle.suspend(people.admin, second, "Sent before the first was done")
    assert User.objects.staff().get() == people.admin


def test_two_at_the_same_moment_leave_one(transactional_db, people, second, monkeypatch):
    if connection.vendor == "sqlite":
        pytest.skip("SQLite has one writer at a time")
    both_have_looked, lock = threading.Barrier(2), administrators.lock

    def lock_and_wait():
        found = lock()
        with suppress(threading.BrokenBarrierError):  # With the lock held, the other never comes.
            both_have_looked.wait(1)
        return found

    def suspend(person, actor):
        with suppress(Conflict):
            lifecycle.suspend(person, actor, "At once")
        connection.close()

    monkeypatch.setattr(administrators, "lock", lock_and_wait)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(suspend, [people.admin, second], [second, people.admin]))
    assert User.objects.staff().count() == 1


def test_the_last_one_expires_only_once_there_is_another(people, second):
    User.objects.staff().update(ends_on=date(2020, 1, 1))
    lifecycle.expire()
    lifecycle.expire()
    kept = User.objects.staff().get()
    assert ["only administrator" in mail.subject for mail in mail_to(kept.email)] == [True]
    assert AuditEvent.objects.get(action="administrator.kept").subject == kept.username

    User.objects.filter(pk=people.professor.pk).update(is_staff=True)
    lifecycle.expire()
    assert User.objects.staff().get() == people.professor


def test_they_cannot_be_deleted(people, second, as_user):
    assert as_user(second).delete("/api/v1/people/admin/").status_code == 405
    with pytest.raises(Conflict), transaction.atomic():
        User.objects.staff().delete()
    assert User.objects.staff().count() == 2
