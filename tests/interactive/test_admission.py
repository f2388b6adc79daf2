from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.auth import credentials
from accounts.models import User
from clusters.encryption import encrypt
from clusters.models import Cluster, Login
from gateway.config import Config
from gateway.messages import Question
from interactive import admission, tickets
from interactive.models import Session, Ticket
from jobs.models import Job
from tests import cast


@pytest.fixture
def session(login):
    return cast.session(login)


@pytest.fixture
def question(session, login, as_user):
    sign_in = as_user(login.user).session.session_key
    return Question("sessions", session.pk.hex, entry=tickets.redeem(session, tickets.issue(session, sign_in)))


CHANGES = {
    "its job has ended": (409, lambda: Job.objects.update(state="completed")),
    "its job is being cancelled": (409, lambda: Job.objects.update(cancel_requested_at=timezone.now())),
    "its job was requeued": (409, lambda: Job.objects.update(restarts=1)),
    "its job is on another node": (409, lambda: Job.objects.update(node_list="gpu01")),
    "the login is locked": (409, lambda: Login.objects.update(state="closed")),
    "the login is in doubt": (409, lambda: Login.objects.update(origin="linked", proof="doubted")),
    "the cluster is retired": (409, lambda: Cluster.objects.update(is_retired=True)),
    "the host key has changed": (409, lambda: Cluster.objects.update(refused_host_key="another")),
    "the portal was restored": (409, lambda: Cluster.objects.update(restored_at=timezone.now())),
    "its owner is suspended": (401, lambda: User.objects.update(is_active=False)),
    "the password has changed": (401, lambda: User.objects.update(password="another")),
    "a second factor is due": (401, lambda: User.objects.update(encrypted_totp_key=encrypt("key"))),
    "staff ended all sign-ins": (401, lambda: credentials.end_sessions(User.objects.get(username="student"))),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_yes_is_withdrawn_when(change, session, question):
    assert admission.admitted_to(question) == session
    status, make = CHANGES[change]
    make()
    with pytest.raises(admission.Refusal) as refusal:
        admission.admitted_to(question)
    assert refusal.value.status == status


def test_leaving_the_ca_changes_the_answer_and_so_ends_the_stream(question):
    before = admission.describe(admission.admitted_to(question))
    Login.objects.update(uses_key=True, power="sudo")
    assert admission.describe(admission.admitted_to(question)) != before


def test_a_ticket_is_for_one_session_and_one_minute(session, login):
    other, ticket = cast.session(login), tickets.issue(session, "a")
    assert tickets.redeem(other, ticket) == ""
    Ticket.objects.update(created_at=timezone.now() - timedelta(seconds=61))
    assert tickets.redeem(Session.objects.get(pk=session.pk), ticket) == ""


def test_only_a_sessions_own_name_is_taken_for_its_origin(tmp_path):
    config, name = Config("", tmp_path, "", "https://*.apps.example.org", ""), "ab" * 16
    hosts = [
        f"{name.upper()}.apps.example.org:443",
        f"x.{name}.apps.example.org",
        f"{name}.apps.example.org.evil",
        name,
    ]
    assert [config.session_at(host) for host in hosts] == [name, None, None, None]
    assert Config("", tmp_path, "", "", "").session_at(name) is None
