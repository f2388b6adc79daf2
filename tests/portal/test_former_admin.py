"""Django's admin is gone. Its addresses lead to the console, and its log is in the audit log."""

import importlib

import pytest
from django.apps import apps

from accounts.models import AuditEvent
from clusters.models import Announcement
from tests.portal.admin_log import ADDITION, CHANGE, DELETION, log_in_admin


@pytest.mark.parametrize("path", ["/admin", "/admin/", "/admin/login/", "/admin/accounts/user/1/change/?a=b"])
def test_its_addresses_lead_to_the_console(people, as_user, path):
    assert as_user(people.admin).get(path).url == "/console/"


def test_only_what_the_audit_log_lacks_is_carried_over(people):
    first, namesake = (Announcement.objects.create(text="No power") for _time in range(2))
    AuditEvent.objects.create(actor=people.admin, action="record.edited", subject="No power")  # As the release did.
    log_in_admin(people.admin, first, ADDITION)
    log_in_admin(people.admin, first, DELETION)
    log_in_admin(people.admin, namesake, DELETION)
    log_in_admin(people.admin, people.student, CHANGE, '[{"changed": {"fields": ["Name"]}}]')

    importlib.import_module("portal.migrations.0005_carry_over_admin_log").carry_over(apps, None)
    carried = list(AuditEvent.objects.exclude(subject_id="").filter(actor=people.admin).order_by("at"))
    assert [(event.action, event.subject, event.subject_id) for event in carried] == [
        ("record.deleted", "No power", f"clusters.announcement:{first.pk}"),
        ("record.deleted", "No power", f"clusters.announcement:{namesake.pk}"),
        ("record.edited", str(people.student), f"accounts.user:{people.student.pk}"),
    ]
    assert ('["Name"]' in carried[2].detail, carried[2].people.get().person) == (True, people.student)
