"""What the upgrade makes of each link that version 0.1 stored."""

from importlib import import_module

import pytest
from django.apps import apps

from accounts.models import AuditEvent
from clusters.models import Login

mark_old_links = import_module("clusters.migrations.0007_mark_old_links").mark_old_links


@pytest.mark.parametrize(
    ("fields", "event", "proof"),
    [
        ({}, None, "old_link"),
        ({"state": "closed"}, None, "old_link"),
        ({"uses_key": True}, None, "old_link"),
        ({"uses_key": True, "state": "closed"}, "login.ready", "old_link"),
        ({"uses_key": True, "state": "exists"}, None, ""),
        ({"uses_key": True}, "account.claimed", "key"),
        ({"origin": "created"}, None, ""),
    ],
)
def test_a_link_that_worked_goes_on_working_and_only_staffs_are_listed(login, fields, event, proof):
    Login.objects.update(**{"origin": "linked", "state": "ready"} | fields)
    if event:
        AuditEvent.record(login.user, AuditEvent.Action(event), str(login))
    mark_old_links(apps, None)
    assert Login.objects.get(pk=login.pk).proof == proof
