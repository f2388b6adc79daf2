"""Decides for the gateway who may use a terminal, a session or a login's files: only the owner, and while it works."""

import hashlib
from uuid import UUID

from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils import timezone
from rest_framework.exceptions import AuthenticationFailed

from accounts.auth.second_factor import gate_before
from accounts.authentication import BearerTokenAuthentication
from accounts.models import ApiToken, User
from clusters.connections import lent_route, shell_of
from clusters.encryption import decrypt
from clusters.models import Login
from clusters.schedulers.values import JobState
from clusters.shell import ClusterError
from clusters.ssh import Route
from clusters.ssh.keys import PERMIT_FORWARDING, PERMIT_PTY
from gateway.messages import Admission, Kind, Question, RelayAddress
from interactive import terminals, tickets, tmux
from interactive.models import Session, Terminal
from jobs.submission.services import working_login

UNKNOWN, NOT_THEIRS, NOT_RUNNING = 401, 404, 409
Target = Terminal | Session | Login


class Refusal(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


def admitted_to(question: Question) -> Target:
    """Raises Refusal."""
    try:
        pk = UUID(question.id)
    except ValueError:
        raise Refusal(NOT_THEIRS) from None
    if not (person := _person_asking(question)):
        raise Refusal(UNKNOWN)
    if not (target := _owned_by(person, question.table, pk)):
        raise Refusal(NOT_THEIRS)
    if not (_is_running(target) and can_log_in(login_of(target))):
        raise Refusal(NOT_RUNNING)
    return target


def can_log_in(login: Login) -> bool:
    try:
        shell_of(working_login(login.cluster, login.user))
    except (PermissionDenied, ClusterError):
        return False
    return True


def login_of(target: Target) -> Login:
    if isinstance(target, Login):
        return target
    return target.login if isinstance(target, Terminal) else target.job.login


def describe(target: Target) -> Admission:
    login = login_of(target)
    if isinstance(target, Login):
        return Admission(Kind.TRANSFER, login.user_id, _way_in(login))
    if isinstance(target, Terminal):
        return Admission(Kind.TERMINAL, login.user_id, _way_in(login), terminals.attach_command(target))
    relay = RelayAddress(target.relay_host, target.relay_port, decrypt(target.encrypted_secret))
    command = tmux.ATTACH_IN_JOB if target.kind == Kind.TERMINAL else ""
    return Admission(target.kind, login.user_id, _way_in(login), command, relay)


def route_to(target: Target) -> Route:
    """Raises ClusterError."""
    if isinstance(target, Login):
        return lent_route(target)
    return lent_route(login_of(target), PERMIT_PTY if isinstance(target, Terminal) else PERMIT_FORWARDING)


def note_use(target: Target) -> None:
    if isinstance(target, Terminal):
        Terminal.objects.filter(pk=target.pk).update(used_at=timezone.now())
    elif isinstance(target, Session):
        Session.objects.filter(pk=target.pk).update(used_at=timezone.now(), idle_until=None)


def _owned_by(person: User, table: str, pk: UUID) -> Target | None:
    if table == "logins":
        return Login.objects.filter(user=person, pk=pk).first()
    return (Terminal.objects if table == "terminals" else Session.objects).visible_to(person).filter(pk=pk).first()


def _is_running(target: Target) -> bool:
    if isinstance(target, Login):
        return target.state == Login.State.READY
    if isinstance(target, Session):
        return target.is_open
    return not target.ended_at and (target.job is None or target.job.state == JobState.RUNNING)


def _way_in(login: Login) -> str:
    """Someone who gains sudo leaves the CA, and a connection that a certificate opened must then end."""
    cluster = login.cluster
    return hashlib.sha256(repr([login.pk, login.identity, cluster.host, cluster.port]).encode()).hexdigest()


def _person_asking(question: Question) -> User | None:
    if question.token:
        return _owner_of_token(question.token, question.table)
    return _signed_in(tickets.sign_in_behind(question.id, question.entry) if question.entry else question.sign_in)


def _owner_of_token(secret: str, table: str) -> User | None:
    """A terminal can do anything that a job can, so the token must be one that may submit jobs.

    A transfer is asked about only after its own route has allowed it, and a download needs no right to write.
    """
    try:
        person, token = BearerTokenAuthentication().authenticate_credentials(secret if secret.isascii() else "")
    except AuthenticationFailed:
        return None
    if table == "logins":
        return person if ApiToken.Scope.FILES in token.scopes else None
    return person if ApiToken.Scope.JOBS in token.scopes and not token.is_read_only else None


def _signed_in(key: str) -> User | None:
    """As a page would find them."""
    if not (key.isascii() and key.isalnum()):
        return None
    request = HttpRequest()
    request.session = SessionStore(key)
    person = get_user(request)
    return person if isinstance(person, User) and not gate_before(person, request.session) else None
