"""What the gateway and the web process say to each other, and the names that both know."""

import re
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any

from clusters.ssh import Hop, KeyCredential, Route

KEY_HEADER = "X-Portal-Gateway-Key"
PEER_HEADER = "X-Portal-Peer"
LENGTH_HEADER = "X-Portal-Length"
"""The length of a body that the gateway holds back."""
ORDER_HEADER = "X-Portal-Order"
"""Marks an answer as an Order, which is for the gateway and not for the client."""
PRIVATE_PATH = "/.gateway/"
"""Where the web process answers the gateway. From outside, there is nothing."""
ENDED_PATH = f"{PRIVATE_PATH}ended/"
ENTER_PATH = "/.cluster-portal/enter"
PING_PATH = "/.cluster-portal/ping"
UPLOAD = re.compile(r"POST /files/upload/|PUT /api/v1/files/(content|batch|uploads/[^/]+)/")
PONG = "Cluster Portal's gateway"
# How a terminal's command ends: with its shell, without it, or on another login node than the one that has it.
ENDED, STILL_THERE, ELSEWHERE = 0, 74, 75


class Kind(StrEnum):
    TERMINAL = "terminal"
    DESKTOP = "desktop"
    WEB = "web"
    TRANSFER = "transfer"


class Trouble(StrEnum):
    """Why a stream could not be opened. The pages have the words."""

    NO_TERMINAL = "no_terminal"
    NO_FORWARDING = "no_forwarding"
    NO_LOGIN = "no_login"
    OTHER_LOGIN_NODE = "other_login_node"
    NO_NODE = "no_node"
    NOT_THE_RELAY = "not_the_relay"
    NOT_LISTENING = "not_listening"


class Failure(Exception):
    def __init__(self, trouble: Trouble, detail: str = "") -> None:
        super().__init__(trouble, detail)
        self.trouble, self.detail = trouble, detail


@dataclass(frozen=True)
class Question:
    """May whoever has this credential use this terminal or session, or this login's files? It has one of the three."""

    table: str
    """One of terminals, sessions and logins."""
    id: str
    sign_in: str = ""
    entry: str = ""
    token: str = ""


@dataclass(frozen=True)
class RelayAddress:
    host: str
    port: int
    secret: str


@dataclass(frozen=True)
class Admission:
    """A yes. A stream ends when the answer is no longer the same."""

    kind: str
    person: int
    login: str
    """Changes when the portal would log in another way, or to another host."""
    command: str = ""
    """For a terminal."""
    relay: RelayAddress | None = None

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Admission":
        return replace(cls(**fields), relay=fields["relay"] and RelayAddress(**fields["relay"]))


@dataclass(frozen=True)
class Order:
    """The web process has allowed a transfer, and leaves its bytes to the gateway."""

    login: str
    program: str
    """In Python, to be run as that login."""
    memo: dict[str, str]
    """Goes to ENDED_PATH with the program's report, unless that has sent a download."""
    upload: str
    """An upload in pieces has one request at a time."""
    headers: dict[str, dict[str, str]]
    """For a download, by whether it turns out to be a "file" or a "zip"."""
    groups: str = ""
    """Changes with the login's Unix groups, which a connection keeps as they were when it began."""


def route_to_json(route: Route) -> dict[str, Any]:
    assert isinstance(route.target.credential, KeyCredential), "The CA's key stays in the web process."
    return asdict(route)


def route_from_json(fields: dict[str, Any]) -> Route:
    def hop(own: dict[str, Any]) -> Hop:
        return replace(Hop(**own), host_keys=tuple(own["host_keys"]), credential=KeyCredential(**own["credential"]))

    return Route(hop(fields["target"]), fields["jump"] and hop(fields["jump"]))
