"""Joins a cluster's settings to SSH and to its scheduler. Never call these inside a transaction."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime

from accounts.auth.rate_limits import REFUSED_SSH_LOGINS
from clusters.encryption import decrypt
from clusters.models import Claim, Cluster, Identity, Login
from clusters.powers.gate import Gate
from clusters.schedulers import SCHEDULERS
from clusters.schedulers.protocol import Scheduler
from clusters.setup import host_keys
from clusters.shell import ClusterError, NotSent
from clusters.ssh import CertificateCredential, Credential, Hop, KeyCredential, LoginRefused, Pool, Route, SshShell
from clusters.ssh.connection import Connection, HostKeyMismatch, connect
from clusters.ssh.deadline import Deadline
from clusters.ssh.sftp import Files, open_files
from core.errors import TooManyAttempts

LIVE_READ_SECONDS = 6
DOUBTED_SECONDS = 60


def _connect(route: Route, deadline: Deadline) -> Connection:
    if route.is_personal:
        _spare_the_address(route)
    try:
        return connect(route, deadline)
    except LoginRefused as refusal:
        if route.is_personal and refusal.hop is route.target:
            note_refused_login(route)
        raise
    except HostKeyMismatch as mismatch:
        host = str(mismatch.hop)
        pool.close(lambda other: host in (str(other.target), str(other.jump)))
        host_keys.stop_traffic(mismatch)
        raise


def note_refused_login(route: Route) -> None:
    REFUSED_SSH_LOGINS.record(f"{route.target.user}@{route.target}")


def _spare_the_address(route: Route) -> None:
    """A host counts refused logins against the portal's address, and blocks it for everyone."""
    account = f"{route.target.user}@{route.target}"
    try:
        REFUSED_SSH_LOGINS.check(account)
    except TooManyAttempts:
        minutes = REFUSED_SSH_LOGINS.minutes
        raise NotSent(
            f"The SSH login as {account} keeps being refused. The portal waits up to {minutes} minutes."
        ) from None


pool = Pool(connect=_connect)


@dataclass
class _Line:
    """Those who hold one kind of slot, and those who wait for one."""

    holders: int = 0
    waiting: deque[object] = field(default_factory=deque)
    answered_at: float = 0
    doubted_until: float = 0
    is_stuck: bool = False


class ConcurrencyLimit:
    """Caps how many of this process's threads one cluster can hold. One person can hold all of those but one.

    The others wait in line for as long as the cluster keeps answering. But waiting holds a thread too. So after
    `patience` seconds with no answer they give up, and none waits again until there has been one.

    A slow login looks like a hung one until its read times out. So they wait `benefit` seconds longer, unless a
    silence has lately ended in a timeout.
    """

    def __init__(self, count: int, patience: float, benefit: float = 0) -> None:
        self.count, self.patience, self.benefit = count, patience, benefit
        self._lines: defaultdict[Hashable, _Line] = defaultdict(_Line)
        self._changed = threading.Condition()

    @contextmanager
    def take(self, cluster: Cluster, person: str | None = None) -> Iterator[None]:
        own = self._take(cluster, (cluster.pk, person), self.count - 1) if person else nullcontext()
        with own, self._take(cluster, cluster.pk, self.count):
            yield

    @contextmanager
    def _take(self, cluster: Cluster, holder: Hashable, count: int) -> Iterator[None]:
        with self._changed:
            line = self._lines[holder]
            if not self._wait(line, count):
                line.is_stuck = True
                raise NotSent(f"{cluster} is slow to answer, and other requests are waiting for it.")
            line.holders += 1
        began = time.monotonic()
        has_answered = True  # A refusal, such as of a missing file, is an answer too.
        try:
            yield
        except ClusterError:
            has_answered = False
            raise
        finally:
            with self._changed:
                line.holders -= 1
                if has_answered:
                    line.answered_at, line.is_stuck = time.monotonic(), False
                elif time.monotonic() - max(began, line.answered_at) > self.patience:
                    line.doubted_until = time.monotonic() + DOUBTED_SECONDS
                self._changed.notify_all()

    def _wait(self, line: _Line, count: int) -> bool:
        ticket, came_at = object(), time.monotonic()
        line.waiting.append(ticket)
        try:
            while line.waiting.index(ticket) >= count - line.holders:
                patience = self.patience + (0 if time.monotonic() < line.doubted_until else self.benefit)
                left = max(came_at, line.answered_at) + patience - time.monotonic()
                if line.is_stuck or left <= 0:
                    return False
                self._changed.wait(left)
            return True
        finally:
            line.waiting.remove(ticket)
            self._changed.notify_all()


_live_reads = ConcurrencyLimit(4, patience=3, benefit=LIVE_READ_SECONDS)


def operator_shell(cluster: Cluster) -> SshShell:
    return _shell(cluster, cluster.operator, _operator_key(cluster))


def shell_of(login: Login) -> SshShell:
    # Until then the name is only wanted, and may be a stranger's account that trusts our certificates.
    if not (login.exists and login.cluster.is_connected):
        raise NotSent(f"The account {login} has not been set up.")
    if login.cluster.is_retired:
        raise NotSent(f"{login.cluster} has been retired.")
    if login.cluster.awaits_review:
        raise NotSent(
            f"The portal was restored from a backup, and {login.cluster} waits for an administrator's review."
        )
    if not login.user.is_active:
        raise LoginRefused(f"The account {login} is closed.")
    if not login.is_proven:
        raise LoginRefused(f"The owner of {login} has yet to prove that it is theirs.")
    if login.needs_tag_check:
        raise NotSent(f"The host key has changed, and the portal has yet to find its tag on {login} again.")
    return _own_shell(login)


def lent_route(login: Login, *extensions: str) -> Route:
    """For one connection of the gateway's, after the same checks as for a command. It never has the CA's key."""
    with request_shell(login.cluster, shell_of(login)) as shell:
        shell.guard(shell.max_seconds)
    route, target = shell.route, shell.route.target
    if route.is_personal:
        _spare_the_address(route)
    return replace(route, target=replace(target, credential=target.credential.issued_to(target.user, *extensions)))


def doubted_shell(login: Login) -> SshShell:
    """Only for removing the keys that the portal wrote while it believed an old link."""
    return _own_shell(login)


def claimant_shell(holder: Claim | Login) -> SshShell:
    """It gets in only if the account's owner has added the key."""
    return _shell(holder.cluster, holder.name, KeyCredential(decrypt(holder.encrypted_key)))


def checking_afresh(shell: SshShell, since: datetime) -> AbstractContextManager[None]:
    """The block ends well only if a check that began after `since` has found no elevated privileges."""
    return shell.guard.checking(since) if isinstance(shell.guard, Gate) else nullcontext()


def certified_shell(cluster: Cluster, name: str) -> SshShell:
    """Only for finding out whether the CA opens an account that it should not."""
    return _certified_shell(cluster, name)


def unconfirmed_host_key(cluster: Cluster) -> host_keys.OfferedHostKey | None:
    """The first on the way that is not pinned. It logs in to no host whose key is not. Raises ClusterError."""
    route = _route(cluster, cluster.operator, _operator_key(cluster))
    with _live_reads.take(cluster):
        try:
            connect(route, Deadline(LIVE_READ_SECONDS)).close()
        except HostKeyMismatch as mismatch:
            return host_keys.OfferedHostKey(str(mismatch.hop), mismatch.key, is_jump=mismatch.hop is route.jump)
        except LoginRefused as refusal:
            if refusal.hop is route.jump:
                raise
    return None


def disconnect(login: Login) -> None:
    """In this process. The others never use theirs for a closed account, and drop them within five minutes."""
    place = (login.cluster.host, login.cluster.port, login.name)
    pool.close(lambda route: (route.target.host, route.target.port, route.target.user) == place)


def operator_scheduler(cluster: Cluster) -> Scheduler:
    return SCHEDULERS[cluster.scheduler](operator_shell(cluster))


def scheduler_of(login: Login) -> Scheduler:
    return SCHEDULERS[login.cluster.scheduler](shell_of(login))


@contextmanager
def request_shell(cluster: Cluster, shell: SshShell) -> Iterator[SshShell]:
    """How a web request runs commands: under a short deadline, and a few at a time."""
    with _live_reads.take(cluster, _person(cluster, shell)):
        yield replace(shell, max_seconds=LIVE_READ_SECONDS)


@contextmanager
def files_of(login: Login) -> Iterator[Files]:
    """For a web request."""
    shell = shell_of(login)
    with _live_reads.take(login.cluster, _person(login.cluster, shell)), open_files(shell, LIVE_READ_SECONDS) as files:
        yield files


def _own_shell(login: Login) -> SshShell:
    cluster = login.cluster
    if login.identity == Identity.SHARED:
        return operator_shell(cluster)
    shell = claimant_shell(login) if login.identity == Identity.KEY else _certified_shell(cluster, login.name)
    shell = replace(shell, route=replace(shell.route, groups=login.groups_stamp))
    if not login.must_be_ordinary:
        return shell
    return replace(shell, guard=Gate(login, lambda: _checking_shell(cluster), shell))


def _checking_shell(cluster: Cluster) -> SshShell:
    """The operator's other commands may all be waiting for the scheduler."""
    shell = operator_shell(cluster)
    return replace(shell, route=replace(shell.route, lane="checks"))


def _certified_shell(cluster: Cluster, name: str) -> SshShell:
    return _shell(cluster, name, CertificateCredential(decrypt(cluster.encrypted_ca_key)))


def _person(cluster: Cluster, shell: SshShell) -> str | None:
    """None for the operator's login, which serves many people."""
    user = shell.route.target.user
    return None if user == cluster.operator else user


def _operator_key(cluster: Cluster) -> KeyCredential:
    return KeyCredential(decrypt(cluster.encrypted_operator_key))


def _shell(cluster: Cluster, user: str, credential: Credential) -> SshShell:
    if cluster.refused_host_key:
        raise NotSent(f"A host key of {cluster} has changed. Nothing connects until an administrator confirms it.")
    if not cluster.host_keys or (cluster.jump_host and not cluster.jump_host_keys):
        raise NotSent(f"An administrator has yet to confirm the host key of {cluster}.")
    return SshShell(pool, _route(cluster, user, credential))


def _route(cluster: Cluster, user: str, credential: Credential) -> Route:
    target = Hop(cluster.host, cluster.port, tuple(cluster.host_keys), user, credential)
    jump = None
    if cluster.jump_host:
        jump_user = cluster.jump_user or cluster.operator
        jump = Hop(
            cluster.jump_host, cluster.jump_port, tuple(cluster.jump_host_keys), jump_user, _operator_key(cluster)
        )
    return Route(target, jump, is_personal=user != cluster.operator)
