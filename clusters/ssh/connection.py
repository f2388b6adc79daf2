"""Opens one authenticated connection, directly or through a jump host."""

import socket
from contextlib import ExitStack
from dataclasses import dataclass

import paramiko

from clusters.shell import NotSent
from clusters.ssh.batching import BatchingSocket
from clusters.ssh.deadline import Deadline
from clusters.ssh.keys import Credential, fingerprint_of
from clusters.ssh.rekeying import Transport

NETWORK_ERRORS = (paramiko.SSHException, OSError, EOFError)
KEEPALIVE_SECONDS = 30


class HostKeyMismatch(NotSent):
    """The host did not prove that it holds a pinned key."""

    def __init__(self, hop: "Hop", key: str) -> None:
        super().__init__(f"The host key of {hop} is {fingerprint_of(key)}, which is not the one pinned.")
        self.hop, self.key = hop, key


class LoginRefused(NotSent):
    """The host refused the key or certificate."""

    def __init__(self, message: str, hop: "Hop | None" = None) -> None:
        super().__init__(message)
        self.hop = hop


class SecondFactorAsked(LoginRefused):
    """The host took the key, and then asked for more, such as a one-time code."""

    def __init__(self, hop: "Hop", methods: list[str], address: str) -> None:
        super().__init__(
            f"{hop} took the portal's key for {hop.user}, then asked for a second factor ({', '.join(methods)}). "
            f'Two lines in its sshd_config would exempt the portal: "Match Address {address}", '
            'then "AuthenticationMethods publickey".',
            hop,
        )


@dataclass(frozen=True)
class Hop:
    host: str
    port: int
    host_keys: tuple[str, ...]
    """Each as "TYPE BASE64" or as a fingerprint. With none, connecting only finds out the host's key."""
    user: str
    credential: Credential

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Route:
    target: Hop
    jump: Hop | None = None
    lane: str = ""
    """Each lane has a connection of its own, so that commands which hang in one cannot hold up another."""
    is_personal: bool = False
    """False for the operator's, on which everyone depends."""
    groups: str = ""
    """A connection keeps the Unix groups with which it began. Once this changes, no process uses the old one."""


@dataclass(frozen=True)
class Connection:
    transport: paramiko.Transport
    resources: ExitStack

    def close(self) -> None:
        self.resources.close()


def connect(route: Route, deadline: Deadline) -> Connection:
    first = route.jump or route.target
    with ExitStack() as resources:
        try:
            connected = socket.create_connection((first.host, first.port), deadline.remaining)
            sock = resources.enter_context(BatchingSocket(connected))
            # With Nagle's algorithm on, every command waits 40 ms for a delayed acknowledgement.
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            transport = _log_in(resources.enter_context(Transport(sock)), first, deadline)
            if route.jump:
                tunnel = transport.open_channel(
                    "direct-tcpip", (route.target.host, route.target.port), ("", 0), timeout=deadline.remaining
                )
                transport = _log_in(resources.enter_context(Transport(tunnel)), route.target, deadline)
        except NETWORK_ERRORS as error:
            via = f" through {route.jump}" if route.jump else ""
            cause = "timed out" if deadline.passed else getattr(error, "strerror", None) or error
            raise NotSent(f"Could not connect to {route.target}{via}: {cause}") from error
        return Connection(transport, resources.pop_all())


def _own_address(transport: paramiko.Transport) -> str:
    """Through a jump host, the portal arrives from that host's address."""
    return transport.sock.getsockname()[0] if isinstance(transport.sock, socket.socket) else "JUMP_HOST_ADDRESS"


def _log_in(transport: paramiko.Transport, hop: Hop, deadline: Deadline) -> paramiko.Transport:
    options = transport.get_security_options()
    # AES-GCM takes two thirds of the processor time of paramiko's first choice.
    options.ciphers = sorted(options.ciphers, key=lambda name: "gcm" not in name)
    # A host has a key of each type: ask first for those that are pinned.
    if pinned_types := {key.split()[0] for key in hop.host_keys if " " in key}:
        options.key_types = sorted(
            options.key_types, key=lambda name: ("ssh-rsa" if name.startswith("rsa-") else name) not in pinned_types
        )
    with deadline.enforced_by(transport.close):
        transport.start_client(timeout=deadline.remaining)
        offered = transport.get_remote_server_key()
        key = f"{offered.get_name()} {offered.get_base64()}"
        if key not in hop.host_keys and fingerprint_of(key) not in hop.host_keys:
            raise HostKeyMismatch(hop, key)
        try:
            if further_methods := transport.auth_publickey(hop.user, hop.credential.for_login(hop.user)):
                raise SecondFactorAsked(hop, further_methods, _own_address(transport))
        except paramiko.AuthenticationException:
            if not transport.is_active():
                raise
        if not transport.is_authenticated():
            raise LoginRefused(f"{hop} refused the portal's SSH login as {hop.user}.", hop)
    transport.set_keepalive(KEEPALIVE_SECONDS)
    return transport
