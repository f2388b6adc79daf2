"""One of everything that an address can name, built once for a file of tests, and a quick way to ask for it."""

import logging
import re
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest import mock
from uuid import uuid4

import pytest
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.core.cache import cache
from django.core.handlers.base import BaseHandler
from django.db import connection, transaction
from django.test import Client, RequestFactory, override_settings
from django.utils import timezone

from accounts.approvals import inbox, memberships, renewals
from accounts.auth import addresses, passwords, tokens
from accounts.authentication import UsernameOrEmailBackend
from accounts.models import Mail, Project, Site
from accounts.models.renewal import renewal_path
from accounts.roster import Person, enrolment
from adoption.invitations.links import path_for
from adoption.review import rounds
from allocations.models import Consumer
from clusters.access import archiving, claims
from clusters.models import Announcement, Login
from clusters.ssh.keys import generate_private_key, public_key_of
from files.models import Upload
from jobs.composer.sizes import refresh_proposals
from jobs.submission.services import submit_job
from tests import cast
from tests.adoption.importing import sample
from tests.ledger import enter, record
from tests.support import in_days

FORM = "application/x-www-form-urlencoded"


@dataclass
class Visitor:
    """All that someone holds."""

    session: str = ""
    token: str = ""
    links: dict = field(default_factory=dict)


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker, closed_port):
    quiet = mock.patch.object(logging.getLogger("django.request"), "isEnabledFor", lambda level: level >= logging.ERROR)
    with django_db_blocker.unblock(), transaction.atomic(), quiet:
        yield World(closed_port)
        transaction.set_rollback(True)


class World:
    """The student owns whatever has an owner. What is private holds a word that starts with "private-"."""

    def __init__(self, closed_port):
        self.people = people = cast.people()
        self.astro, self.application = cast.astro(people), cast.application(people)
        self.cluster = cast.cluster(self.astro, closed_port)
        self.login = cast.login(self.cluster, people)
        self.names = self._requests() | self._belongings() | self._records() | self._projects()
        self._import()
        self.visitors = self._visitors()
        # Whoever does not hold a link knows all of it but the end of its signature.
        self.names |= {name: link[:-8] + "0" * 8 for one in self.visitors.values() for name, link in one.links.items()}
        self._handler = BaseHandler()
        with override_settings(MIDDLEWARE=[name for name in settings.MIDDLEWARE if "whitenoise" not in name]):
            self._handler.load_middleware()

    def _requests(self):
        student, professor = self.people.student, self.people.professor
        student.email, student.ends_on = "private-address@example.org", in_days(5)
        student.save()
        addresses.propose(student, self.people.admin, "proposed@example.org")
        self.application.purpose, self.application.login_refused = "private-purpose", True
        self.application.save()
        inbox.ask(self.application, professor, "private-question")
        invited, _steps = enrolment.enrol(
            professor, professor, "private-class", [Person(1, "", "private-invitee@example.org")], None
        )
        self.invitation = invited.requests.get()
        return {
            "member": student.pk,
            "supervisor": professor.pk,
            "application": self.application.pk,
            "membership": memberships.request_access(self.astro, student, "private-wish").pk,
            "renewal": renewals.request_renewal(student, None, in_days(9), "private-renewal").pk,
            "class": invited.pk,
            "group_review": rounds.start(self.people.admin).groups.get(supervisor=professor).pk,
            "invitation": self.invitation.pk,
        }

    def _belongings(self):
        student, cluster = self.people.student, self.cluster
        tokens.create_token(student, "private-token")
        student.drafts.create(cluster=cluster, title="private-draft")
        enter(cluster, record(partition="private-usage"))
        Consumer.objects.update(project=self.astro)
        session = cast.session(self.login, choices={"folder": "private-folder"}, log="private-log")
        cast.reading(self.login, name="private-quota", used_bytes=99, soft_bytes=100)
        operation = self.login.file_operations.create(
            kind="trash", home="/", folder="/", names=["private-file"], report={"batch": "/trash"}
        )
        operation.trashed.create(
            login=self.login, name="private-file", is_folder=False, expires_at=timezone.now(), taken_by=operation
        )
        self.login.bookmarks.create(name="private-file", path="/")
        return {
            "share": cast.share(self.login, "/home/student/private-shared").pk,
            "folder": self.astro.folders.create(cluster=cluster, name="astro", tag=uuid4(), state="failed").pk,
            "operation": operation.pk,
            "scan": cast.scan(self.login, "private-scanned").pk,
            "session": session.pk,
            "session_job": session.job.pk,
            "upload": Upload.objects.create(login=self.login, home="/h", path="/h/private-folder", size=1).pk,
            "terminal": self.login.terminals.create(folder="private-folder").pk,
            "job": submit_job(student, cluster, "#!/bin/sh\n#SBATCH -J private-job\necho private-script\n").pk,
            "token": student.api_tokens.get().pk,
            "key": student.ssh_keys.create(key=public_key_of(generate_private_key()), label="private-key").pk,
            "identity": student.identities.create(issuer="ldap", subject="1").pk,
            "template": cluster.templates.create(owner=student, name="private-template").pk,
        }

    def _records(self):
        people, cluster = self.people, self.cluster
        cluster.hides_others_jobs, cluster.queue_counts = True, {"listed": 1}
        cluster.save()
        queued = {"name": "private-queued", "owner": "student", "partition": "gpu", "state": "pending"}
        people.student.logins.get().jobs.create(cluster=cluster, scheduler_id="7", state="completed")
        cluster.queue.create(scheduler_id="7", job_id="7", number=7, nodes=1, cpus=1, gpus=0, **queued)
        Site.objects.create()
        Announcement.objects.create(text="Sample")
        refresh_proposals(cluster)
        unmade = Login.objects.create(cluster=cluster, user=people.other_coordinator, name="mistyped")
        held = cluster.interventions.create(actor=people.admin, action="hold", target="7", reason="private-hold")
        rows = {"announcement": Announcement.objects.get(text="Sample").pk}
        rows["size"] = cluster.sizes.create(name="own", partition="gpu", cpus=1, memory_mib=1).pk
        rows["snippet"] = cluster.snippets.create(slug="log", title="Log", apply="true", restore="true").pk
        rows["site_template"] = cluster.templates.create(name="Ours", site_wide=True, script="true").pk
        rows["cluster"] = cluster.pk
        rows["login_request"] = people.other_professor.login_requests.create(name="wanted", reason="private-login").pk
        rows["login"] = unmade.pk  # Only such a one can be deleted.
        Mail.objects.update(due_at=None)
        return rows | {"intervention": held.pk}

    def _projects(self):
        old = Project.objects.create(slug="old", name="Old", archived_at=timezone.now())
        return {
            "coordinator": self.people.coordinator.pk,
            "archive_version": archiving.preview_archive(self.astro).version,
            "restore_version": archiving.preview_restore(old).version,
            "mail": Mail.objects.first().pk,
        }

    def _import(self):
        """One person has been imported, and a draft waits."""
        sample.in_a_browser(self.cluster, sample.survey(self.cluster, people=[sample.found("ana", 2001)], accounts=[]))
        sample.draft(self.cluster)

    def _visitors(self):
        people = self.people
        roles = {
            "member": people.student,
            "teammate": people.teammate,
            "supervisor": people.professor,
            "other-supervisor": people.other_professor,
            "coordinator": people.coordinator,
            "other-coordinator": people.other_coordinator,
            "staff": people.admin,
        }
        visitors = {role: Visitor(_session_of(user), tokens.create_token(user, "test")) for role, user in roles.items()}
        visitors["member"].links = {
            "renewal_link": _end_of(renewal_path(people.student)),
            "address_link": _end_of(addresses.waiting_for(people.student).confirmation_path),
            "password_link": passwords.password_path(people.student).removeprefix("/password/").rstrip("/"),
        }
        visitors["supervisor"].links = {
            "claim_link": _end_of(claims.start(self.cluster, "prof", people.professor).get_absolute_url())
        }
        link, browser = _end_of(self.application.applicant_path), Client()
        session = browser.session
        session["applied_as"] = self.application.email
        session.save()
        links = {"application_link": link, "invitation_link": _end_of(self.invitation.applicant_path)}
        links["join_link"] = _end_of(path_for(self.cluster.logins.get(name="ana")))
        # Having no token, an applicant can only try their link as one.
        return visitors | {"anonymous": Visitor(), "applicant": Visitor(session.session_key, link, links)}

    def address(self, pattern, visitor):
        return pattern.format_map(self.names | visitor.links)

    def ask(self, method, address, body="", content_type=FORM, *, session="", token=""):
        """Through all the middleware, without the test client's costly records. The answer has `text` and `wrote`."""
        headers = {"Cookie": f"{settings.SESSION_COOKIE_NAME}={session}"} if session else {}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        request = RequestFactory().generic(method, address, body, content_type, headers=headers)
        request._dont_enforce_csrf_checks = True
        cache.clear()  # The API's rate limit.
        with _written_tables() as wrote:
            response = self._handler.get_response(request)
            text = response.getvalue().decode(errors="replace")
        return SimpleNamespace(
            status=response.status_code, headers=response.headers, text=text, wrote=wrote, request=request
        )


@contextmanager
def undoing():
    """Gives a function that puts the database back as it is now."""
    with transaction.atomic(), _asked_once(SessionStore, "load"), _asked_once(UsernameOrEmailBackend, "get_user"):
        start = transaction.savepoint()
        yield lambda: transaction.savepoint_rollback(start)
        transaction.set_rollback(True)


def _asked_once(kind, name):
    """Every request starts from the same database, and reading its session and its person is a third of its time."""
    real, answers = getattr(kind, name), {}

    def remembered(self, *args):
        key = (getattr(self, "session_key", None), *args)
        if key not in answers:
            answers[key] = real(self, *args)
        return copy(answers[key])

    return mock.patch.object(kind, name, remembered)


@contextmanager
def _written_tables():
    tables = set()

    def watch(execute, sql, params, many, context):
        tables.update(re.findall(r'\A(?:INSERT (?:OR \w+ )?INTO|UPDATE|DELETE FROM) "(\w+)"', sql))
        # So that SQLite refuses what PostgreSQL does.
        assert not any(isinstance(value, str) and "\0" in value for value in params or ()), f"NUL in {sql}"
        return execute(sql, params, many, context)

    with connection.execute_wrapper(watch):
        yield tables


def _session_of(user):
    client = Client()
    client.force_login(user)
    return client.session.session_key


def _end_of(path):
    return path.split("/")[-2]
