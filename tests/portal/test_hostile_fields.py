"""Hostile text in every field and parameter of every route: it is kept as text, or refused in words.

A route's fields are whatever its code reads from the request, so a new one is covered by itself.
"""

import json
import re
import socket
from contextlib import contextmanager
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from unittest import mock
from urllib.parse import urlencode

import pytest
from django import forms
from django.apps import apps
from django.core import mail
from django.db.models.functions import Length
from django.http import QueryDict
from django.utils.html import escape
from hypothesis import given
from hypothesis import strategies as st

from accounts.forms.sign_in import DirectoryForm
from accounts.mail import outbox
from accounts.models import Mail
from clusters.ssh.keys import generate_private_key, public_key_of
from files.views.selection import OperationForm
from jobs.composer.blocks.base import Block
from jobs.composer.forms.base import DirectiveForm
from storage.views.sharing import ShareForm
from tests.cast import PASSWORD
from tests.hostile import IS_THOROUGH, MARKUP, TEXT, examples, markup_in, text_fields
from tests.portal.route_tables import ROUTES
from tests.portal.world import FORM, undoing
from tests.support import in_days

pytestmark = [pytest.mark.slow, pytest.mark.lengthy, pytest.mark.django_db]

DAY, SCRIPT = str(in_days(20)), "#!/bin/sh\n"
APPLICANT = {"name": "New", "login": "newcomer", "accept_policy": "on"}
APPLICATION = APPLICANT | {"email": "new@example.org", "affiliation": "Physics", "purpose": "A thesis"}
NEW_PASSWORD = {"new_password1": "another-horse-battery", "new_password2": "another-horse-battery"}
DECISIONS = [{"decision": name, "reason": "No", "remark": "Why?"} for name in ("approve", "decline", "ask")]
CLUSTER = {"name": "New", "slug": "other", "host": "127.0.0.1", "port": 22, "jump_port": 22, "operator": "portal"}
PROJECT = {"name": "New", "slug": "other"}
SHARE = {"partitions[0]cluster": "lab", "partitions[0]name": "gpu", "partitions[0]account": "other"}
SIZE = {"name": "new", "partition": "gpu", "gpus": 0, "cpus": 1}
SNIPPET = {"slug": "new", "title": "New", "apply": "true", "restore": "true"}
PERSON = {"name": "New", "username": "new", "email": "new@example.org"}
LOGIN = {"cluster": "lab", "name": "p", "origin": "linked"}
JOB = {"cluster": "lab", "script": SCRIPT}

# What a route takes as valid, so that the one hostile field gets as far as it can. Other routes are sent nothing.
VALID = {
    "/sign-in/": [{"username": "student", "password": PASSWORD}],
    "/password/": [{"email": "professor@example.org"}],
    "/password/change/": [{"old_password": PASSWORD} | NEW_PASSWORD],
    "/apply/": [APPLICATION | {"unlisted_name": "Other", "unlisted_email": "other@example.org"}],
    "/apply/professor/": [APPLICATION],
    "/apply/status/{invitation_link}/": [APPLICANT],
    "/apply/status/{application_link}/": [{"decision": "answer", "remark": "So"}, {"step": "login", "login": "other"}],
    "/claim/": [{"cluster": "lab", "name": "old", "full_name": "Old", "email": "old@example.org", "accept_policy": 1}],
    "/language/": [{"language": "en"}],
    "/profile/": [{"name": "laptop", "scopes": "jobs"}],
    "/profile/keys/": [{"key": public_key_of(generate_private_key())}],
    "/renew/": [{"about": "{renewal}", "decision": "answer", "remark": "So"}],
    "/renew/{renewal_link}/": [{"term": "term", "term-ends_on": DAY, "term-reason": "More"}],
    "/requests/": [{"decision": "decline", "reason": "No", "request": "account:{application}"}],
    "/requests/preferences/": [{"delegate": "teammate", "delegate_until": DAY}],
    "/requests/accounts/{application}/": DECISIONS,
    "/requests/access/{membership}/": DECISIONS[1:2],
    "/requests/renewals/{renewal}/": DECISIONS[1:2],
    "/people/": [{"ends_on": DAY, "person": "{member}"}],
    "/profile/logins/request/": [{"name": "wanted", "reason": "Runs"}],
    "/requests/logins/{login_request}/": DECISIONS[1:2],
    "/people/new/": [PERSON],
    "/people/{member}/edit/": [{"name": "New", "username": "new"}],
    "/people/{supervisor}/logins/new/": [LOGIN],
    "/people/logins/{login}/": [{"name": "p", "origin": "created"}],
    "/people/{member}/": [
        {"step": "supervisor", "supervisor": "lecturer"},
        {"step": "unlink", "identity": "{identity}"},
        {"step": "suspend", "reason": "Left"},
        {"step": "revoke", "revoke-kinds": "tokens", "revoke-reason": "Lost"},
        {"step": "address", "address": "other@example.org"},
    ],
    "/people/{member}/offboard/": [{"step": "offboard", "reason": "Left"}],
    "/people/unsupervised/": [{"person": "{member}", "supervisor": "lecturer"}],
    "/classes/new/": [{"name": "Optics", "supervisor": "professor", "text": "a@example.org", "send": 1}],
    "/yearly-review/": [{"step": "schedule", "next_on": DAY}],
    "/yearly-review/{group_review}/": [{"shown": "{member}", "staying": "", "version": ""}],
    "/projects/astro/": [{"reason": "Stars"}, {"add": 1, "people": "teammate"}],
    "/projects/astro/hand-over/": [{"coordinators": "teammate", "version": "{coordinator}"}],
    "/projects/astro/archive/": [{"reason": "Over", "version": "{archive_version}"}],
    "/projects/old/restore/": [{"version": "{restore_version}"}],
    "/projects/new/": [PROJECT | {"accounts-lab": "other"}],
    "/clusters/new/": [CLUSTER | {"stage": "watch", "identity": "key"}],
    "/clusters/lab/import/people/": [
        {"step": "correct", "action": action, "value": "head@example.org", "login": "bea"}
        for action in ("name", "address", "supervisor")
    ],
    "/clusters/lab/import/projects/": [
        {"action": action, "value": "head", "project": "account:optics"} for action in ("name", "coordinators")
    ],
    "/clusters/lab/invitations/": [{"step": "invite", "size": 1}, {"step": "selected", "login": "ana"}],
    "/join/{join_link}/": [NEW_PASSWORD | {"accept_policy": "on"}],
    "/console/site-file/": [{"text": "[site]"}],
    "/api/v1/site-file/preview/": [{"text": "[site]"}],
    "/api/v1/cluster-settings/": [CLUSTER],
    "/nodes/lab/gpu01/": [{"action": "drain", "reason": "A fan"}],
    "/jobs/new/": [{"script": SCRIPT, "anyway": 1}],
    "/jobs/new/lab/edit/": [{"script": SCRIPT, "action": "paste"}],
    "/jobs/new/lab/template/": [{"template-name": "Mine", "script": SCRIPT}],
    "/interactive/": [{"time_seconds": "1h", "key": "0" * 32, "program": "shell"}],
    "/apps/shell/": [
        {"seconds": "1h", "key": "0" * 32, "folder": "~", "environment": "conda", "environment_name": "a"}
    ],
    "/console/sessions/{session_job}/end/": [{"reason": "A fan"}],
    "/api/v1/sessions/": [{"cluster": "lab", "app": "shell", "minutes": 5}],
    "/api/v1/storage/quotas/check/": [{"cluster": "lab"}],
    "/api/v1/storage/scans/": [{"cluster": "lab", "path": "~"}],
    "/api/v1/jobs/": [JOB],
    "/api/v1/jobs/check/": [JOB],
    "/api/v1/interventions/": [{"cluster": "lab", "action": "drain", "target": "gpu01", "reason": "A fan"}],
    "/api/v1/people/": [PERSON],
    "/api/v1/people/student/": [{"name": "New"}],
    "/api/v1/people/student/address/": [{"email": "other@example.org"}],
    "/api/v1/logins/": [LOGIN | {"user": "professor"}],
    "/api/v1/logins/{login}/": [{"name": "p"}],
    "/api/v1/login-requests/": [{"name": "wanted", "reason": "Runs"}],
    "/api/v1/people/student/suspend/": [{"reason": "Left"}],
    "/api/v1/people/student/offboarding/": [{"reason": "Left"}],
    "/api/v1/people/student/revoke/": [{"reason": "Lost"}],
    "/api/v1/projects/": [PROJECT | SHARE | {"coordinators": "teammate"}],
    "/api/v1/projects/astro/rename/": [{"name": "Stars", "slug": "stars"}],
    "/api/v1/projects/astro/hand-over/": [{"coordinators": "teammate"}],
    "/api/v1/projects/astro/archive/": [{"reason": "Over"}],
    "/api/v1/projects/astro/members/": [{"user": "teammate"}],
    "/api/v1/access-requests/": [{"project": "chem", "reason": "Salts"}],
    "/api/v1/access-requests/{membership}/remark/": [{"text": "So"}],
    "/api/v1/renewals/": [{"ends_on": DAY, "reason": "More"}],
    "/console/site/": [{"name": "Ours", "preview": 1}],
    "/console/site/texts/": [{"preview": 1}],
    "/console/site/terms/": [{"preview": 1}],
    "/console/site/announcements/new/": [{"text": "News", "preview": 1}],
    "/console/site/sizes/new/": [SIZE | {"cluster": "{cluster}", "memory_mib": "1G", "preview": 1}],
    "/console/site/snippets/new/": [SNIPPET | {"cluster": "{cluster}", "p0_name": "every", "preview": 1}],
    "/console/site/templates/new/": [{"cluster": "{cluster}", "name": "New", "script": SCRIPT, "preview": 1}],
    "/api/v1/site/announcements/": [{"text": "News"}],
    "/api/v1/site/sizes/": [SIZE | {"cluster": "lab", "memory_mib": 1}],
    "/api/v1/site/snippets/": [SNIPPET | {"cluster": "lab"}],
    "/api/v1/site/templates/": [JOB | {"name": "New"}],
}
# The first of these who may use the route does.
SENDERS = ("anonymous", "staff", "member", "supervisor", "applicant")
SENDER_OF = dict.fromkeys(("/renew/", "/jobs/new/", "/jobs/", "/api/v1/jobs/", "/api/v1/access-requests/"), "member")
SENDER_OF |= dict.fromkeys(("/sessions/", "/api/v1/sessions/"), "member")
SENDER_OF |= dict.fromkeys(("/api/v1/storage/scans/", "/api/v1/storage/shares/"), "member")
SENDER_OF |= {"/projects/astro/": "coordinator"}
SET_BY_THE_PAGE = ("draft", "page", "script_name", "opened_at")
HEADERS = {"Content-Type", "MIME-Version", "Content-Transfer-Encoding", "Subject", "From", "To", "Date", "Message-ID"}


@dataclass
class Door:
    method: str
    pattern: str
    role: str
    data: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.method} {self.pattern} {self.data.get('decision', '')}".strip()


def doors():
    for (method, pattern), roles in ROUTES.items():
        is_wanted = not re.match(r"(/console|/api/v1)/site/.*\}", pattern)  # Each has the form that adds one.
        if roles and is_wanted and (method in ("GET", "POST") or (method in ("PUT", "PATCH") and "/api/" in pattern)):
            role = SENDER_OF.get(pattern) or next(role for role in SENDERS if role in roles)
            yield from (Door(method, pattern, role, data) for data in VALID.get(pattern * (method != "GET"), [{}]))


DOORS = list(doors())


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    """Some fields name a host."""

    def look_up(host, *args, real=socket.getaddrinfo, **kwargs):
        if host != "127.0.0.1":
            pytest.fail(f"it tried to reach {host!r}")
        return real(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


@contextmanager
def noting(kind, name):
    """The arguments of each call of a method."""
    calls, real = [], getattr(kind, name)

    def noted(*args, **kwargs):
        calls.append(args)
        return real(*args, **kwargs)

    with mock.patch.object(kind, name, noted):
        yield calls


def send(world, door, part="body", /, **changes):
    visitor = world.visitors[door.role]
    path, _mark, query = world.address(door.pattern, visitor).partition("?")
    sent = {"query": QueryDict(query).dict(), "body": {k: str(v).format_map(world.names) for k, v in door.data.items()}}
    sent[part] |= changes
    is_json = path.startswith("/api/") and not any("[" in name for name in sent["body"]) and changes
    body, kind = (json.dumps(sent["body"]), "application/json") if is_json else (urlencode(sent["body"]), FORM)
    # A page takes an empty body for a form that was not sent.
    body = "" if door.method == "GET" else body or "sent=1"
    with noting(forms.BaseForm, "full_clean") as cleaned:
        answer = world.ask(door.method, f"{path}?{urlencode(sent['query'])}", body, kind, session=visitor.session)
    answer.forms = [form for (form,) in cleaned if form.is_bound]
    return answer


@pytest.fixture(scope="module")
def surveyed(world):
    """By door: its answer to what is valid, and each name that it reads, with the part of the request that has it."""
    found = {}
    with undoing() as undo:
        for number, door in enumerate(DOORS):
            with (
                noting(QueryDict, "__getitem__") as got,
                noting(QueryDict, "getlist") as listed,
                noting(QueryDict, "__contains__") as sought,
            ):
                answer = send(world, door)
            calls = got + listed + sought * door.pattern.startswith("/api/")
            read = {("query" if data is answer.request.GET else "body", name) for data, name, *_default in calls}
            if door.method == "GET":  # It may read a copy.
                read = {("query", name) for _part, name in read}
                read |= {("query", name) for form in answer.forms for name in form.fields}
            found[number] = answer, sorted(read | {("body", name) for name in door.data})
            undo()
    return found


def check(world, door, part, name, text):
    answer = send(world, door, part, **{name: text})
    assert answer.status != 500, "it crashed"
    kind = answer.headers.get("Content-Type", "")
    if "json" in kind:
        said = json.loads(answer.text)
        assert answer.status < 400 or said["detail"]
        assert not any(markup_in(said.get(fragment, "")) for fragment in ("report", "landing"))
    elif "html" in kind:
        assert not markup_in(answer.text)
        assert answer.status < 400 or answer.text
        for typed in (typed for form in answer.forms for typed in form if typed.html_name == name and typed.errors):
            is_free_text = type(typed.field.widget) in (forms.TextInput, forms.Textarea, forms.EmailInput)
            if is_free_text and name not in SET_BY_THE_PAGE and f'name="{name}"' in answer.text:
                assert escape(typed.errors[0]) in answer.text, "it gave no reason"
    check_lengths(answer.wrote)
    if Mail._meta.db_table in answer.wrote:
        check_mail()
    return answer


def check_lengths(tables):
    """SQLite takes a value that is too long for its column, and PostgreSQL does not."""
    for model in (model for model in apps.get_models() if model._meta.db_table in tables):
        for column in model._meta.concrete_fields:
            if column.get_internal_type() in ("CharField", "SlugField"):
                rows = model._base_manager.alias(length=Length(column.name))
                assert not rows.filter(length__gt=column.max_length).exists(), f"too long for {column}"


def check_mail():
    """Sends what is due, and gives the subjects."""
    mail.outbox = []
    outbox.send_due_mail()
    assert not Mail.objects.filter(attempts__gt=0).exclude(error="").values_list("error")
    for sent in mail.outbox:
        received = message_from_bytes(sent.message().as_bytes(), policy=policy.default)
        assert sorted(received.keys()) == sorted({*HEADERS, "Auto-Submitted"})
        assert len(received["To"].addresses) == 1
        assert str(received["Subject"]).split() == sent.subject.split()
    return {sent.subject for sent in mail.outbox}


def longest(answer, name):
    """The most that the form takes, which may be more than a column does that it is copied to."""
    limits = [
        getattr(typed.field, "max_length", 0) for form in answer.forms for typed in form if typed.html_name == name
    ]
    return ["w" * most for most in limits if most and most < 1000]


def test_what_is_listed_as_valid_is_taken(surveyed):
    assert VALID.keys() <= {door.pattern for door in DOORS}
    for number, door in enumerate(DOORS):
        answer = surveyed[number][0]
        if door.data:
            assert (answer.status < 400, [form.errors for form in answer.forms if form.errors]) == (True, []), door


def test_every_form_with_a_text_field_is_reached(surveyed):
    def kinds(base):
        return {found for kind in base.__subclasses__() for found in {kind, *kinds(kind)}}

    packages = ("accounts", "clusters", "jobs", "interactive", "allocations", "files", "storage", "adoption")
    own = {kind for kind in kinds(forms.BaseForm) if kind.__module__.split(".")[0] in packages}
    reached = {kind for answer, _read in surveyed.values() for form in answer.forms for kind in type(form).__mro__}
    in_composer = {DirectiveForm, *kinds(DirectiveForm), *kinds(Block)}  # tests/jobs/composer/test_hostile_text.py
    reached.add(ShareForm)  # It needs a cluster that answers: tests/integration/test_sharing.py
    reached.add(DirectoryForm)  # tests/accounts/auth/test_hostile_directory.py
    reached.add(OperationForm)  # It needs a cluster that answers: tests/integration/test_file_manager.py
    assert {kind.__name__ for kind in own - reached - in_composer if text_fields(kind.base_fields)} == set()


def texts_for(door, part, name, valid):
    """A page is slow to draw, so as a rule it gets markup alone."""
    is_api = door.pattern.startswith("/api/")
    if IS_THOROUGH or part == "body" or door.method == "GET":
        yield MARKUP
    if part == "body" and (is_api or IS_THOROUGH):
        yield "a\0b"
    if part == "body" and is_api and not any("[" in name for name in door.data):
        yield "a\ud800"  # JSON can hold half a character.
    if IS_THOROUGH:
        yield from ["9" * 5000, "9" * 30, "²", "-1", "a" * 300, *longest(valid, name)]


def test_every_field_takes_hostile_text(world, surveyed):
    faults = []
    with undoing() as undo:
        for number, door in enumerate(DOORS):
            valid, read = surveyed[number]
            for part, name in read:
                for text in texts_for(door, part, name, valid):
                    try:
                        check(world, door, part, name, text)
                    except AssertionError as fault:
                        faults.append(f"{door}: {name}={text[:12]!r}: {str(fault).splitlines()[0]}")
                    undo()
    assert not faults, "\n".join(faults)


@examples(20, 800)
@given(choice=st.data(), text=TEXT)
def test_any_field_takes_any_text(world, surveyed, choice, text):
    places = [(DOORS[number], *place) for number, (_answer, read) in surveyed.items() for place in read]
    door, part, name = choice.draw(st.sampled_from(places))
    with undoing():
        check(world, door, part, name, text)
