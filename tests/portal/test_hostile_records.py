"""Hostile text in every text column at once: it is never a page's markup, a CSV file's formula or a mail's header."""

import csv
import io

import pytest
from django.apps import apps
from django.db import models
from hypothesis import example, given

from accounts.models import AuditEvent
from tests.hostile import MARKUP, TEXT, examples, markup_in
from tests.portal.route_tables import ROUTES
from tests.portal.test_hostile_fields import DOORS, check_mail, send
from tests.portal.world import undoing

pytestmark = pytest.mark.django_db

STORABLE = TEXT.map(lambda text: text.replace("\0", "")[:100])
# What the portal makes itself, or looks things up by.
LEFT_ALONE = {
    "User": {"password", "language", "time_zone", "encrypted_totp_key"},
    "SshKey": {"key"},
    "ApiToken": {"digest"},
    "Claim": {"name", "encrypted_key"},
    "Routine": {"name"},
    "Tally": {"state"},
    "Node": {"name"},
    "Partition": {"name"},
    "ProjectPartition": {"name"},
    "QueueEntry": {"job_id", "scheduler_id"},
    "NoticeSettings": {"encrypted_webhook"},
}


def free_columns(model):
    return [
        column
        for column in model._meta.concrete_fields
        if type(column) in (models.CharField, models.TextField)
        and column.editable
        and not (column.choices or column._validators or column.name in LEFT_ALONE.get(model.__name__, ()))
    ]


def fill_everything(world, text):
    AuditEvent.record(world.people.admin, AuditEvent.Action.RECORD_EDITED, text, text)  # No row of it can be changed.
    for model in apps.get_models():
        if (
            model._meta.app_label in ("accounts", "clusters", "jobs", "allocations", "files", "storage", "adoption")
            and model is not AuditEvent
        ):
            for number, pk in enumerate(model._base_manager.values_list("pk", flat=True)):
                values = {
                    column.name: f"{text}{number}"[-(column.max_length or 999) :] for column in free_columns(model)
                }
                model._base_manager.filter(pk=pk).update(**values)


@examples(0, 6)
@given(text=STORABLE)
@example(text=MARKUP)
def test_every_page_and_csv_file_shows_it_as_text(world, text):
    shown_in = set()
    with undoing():
        fill_everything(world, text)
        for (method, pattern), roles in ROUTES.items():
            if method != "GET" or not roles or pattern.startswith("/api/"):
                continue
            visitor = world.visitors[next(role for role in ("member", "staff", *sorted(roles)) if role in roles)]
            answer = world.ask("GET", world.address(pattern, visitor), session=visitor.session)
            kind = answer.headers.get("Content-Type", "").partition(";")[0]
            assert answer.status != 500, pattern
            if kind == "text/csv":
                header, *rows = csv.reader(io.StringIO(answer.text, newline=""))
                assert {len(row) for row in rows} == {len(header)}
                assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))], pattern
                assert any(text in cell for row in rows for cell in row), pattern
            elif kind == "text/html":
                assert not markup_in(answer.text), pattern
            shown_in |= {pattern} if "&lt;pwned&gt;" in answer.text else set()
    assert text != MARKUP or len(shown_in) > 60


@examples(0, 6)
@given(text=STORABLE)
@example(text=MARKUP)
def test_every_mail_about_it_has_the_usual_headers(world, text):
    subjects = set()
    with undoing():
        fill_everything(world, text)
        with undoing() as undo:
            for door in (door for door in DOORS if door.data):
                assert send(world, door).status != 500, door
                subjects |= check_mail()
                undo()
    assert text != MARKUP or len([subject for subject in subjects if "pwned" in subject]) > 5
