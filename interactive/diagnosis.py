"""For `doctor`: tests the gateway, the public ways to it, and what a cluster lets it do."""

import secrets
import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from clusters.connections import LIVE_READ_SECONDS, lent_route, shell_of
from clusters.models import Cluster, Login
from clusters.setup.diagnosis import Finding, Level, login_to_try
from clusters.shell import ClusterError, Command, bash
from clusters.ssh.connection import connect
from clusters.ssh.deadline import Deadline
from clusters.ssh.keys import PERMIT_FORWARDING, PERMIT_PTY
from clusters.ssh.streams import NoForwarding, NoTerminal, Unreachable, open_forward, open_terminal
from gateway import client
from gateway.messages import PING_PATH, Kind, Trouble
from interactive import words
from interactive.catalog import App, offered_apps
from jobs.models import JobSettings

HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
NO_PORT = 1  # Nothing listens there, and sshd says whether it was willing to try.


def examine_gateway() -> Iterator[Finding]:
    link = _("Gateway")
    try:
        status = client.ask(settings.PORTAL_GATEWAY.control_socket, "/status", round_trip=True)
    except client.GatewayDown as error:
        yield Finding(Level.FAILED, link, str(error), _("Restart the portal, and read its log."))
        return
    if not status.get("web_answers"):
        trouble = _("The web server does not answer its questions.")
        yield Finding(Level.FAILED, link, trouble, _("Restart the portal, and read its log."))
        return
    yield Finding(Level.OK, link, _("It runs, and the web server answers its questions."))
    remedy = _("A proxy in front must pass on the headers Upgrade and Connection, as deploy/nginx.conf does.")
    yield _websocket(_("Terminals"), status["portal_url"], remedy)
    if status["apps_url"]:
        remedy = _("Check the wildcard name in DNS, its certificate, and deploy/nginx-apps.conf.")
        yield _websocket(_("Web apps"), status["apps_url"], remedy)
    elif any(app.kind == Kind.WEB for app in _offered_anywhere()):
        yield Finding(Level.WARNING, _("Web apps"), _("They cannot be started."), str(words.NO_WILDCARD))


def examine_cluster(cluster: Cluster, login_name: str = "") -> Iterator[Finding]:
    """A site may forbid either on purpose, so these are warnings."""
    site, login = JobSettings.of(cluster), login_to_try(cluster, login_name)
    if cluster.is_read_only or not login:
        return
    with suppress(ClusterError):  # "SSH as a person" has told of it.
        if site.terminals_per_person:
            yield _terminal(login)
        if site.sessions_per_person:
            yield _forwarding(login)


def _offered_anywhere() -> Iterator[App]:
    for cluster in Cluster.objects.connected().filter(is_read_only=False):
        yield from offered_apps(JobSettings.of(cluster)).values()


def _websocket(link: str, origin: str, remedy: str) -> Finding:
    """Only a warning, since some networks do not let a machine reach its own public name."""
    address = urlsplit(origin.replace("*", secrets.token_hex(16)))
    name, is_secure = address.hostname or "", address.scheme == "https"
    # Browsers know the names under localhost, but most resolvers do not.
    place = "localhost" if name.endswith(".localhost") else name, address.port or (443 if is_secure else 80)
    try:
        with closing(HTTPConnection(name)) as connection:
            connection.sock = socket.create_connection(place, LIVE_READ_SECONDS)
            if is_secure:
                connection.sock = ssl.create_default_context().wrap_socket(connection.sock, server_hostname=name)
            connection.request("GET", PING_PATH, headers=HANDSHAKE | {"Host": address.netloc})
            answer: object = connection.getresponse().status
    except (OSError, HTTPException) as error:
        answer = error
    if answer == 101:
        return Finding(Level.OK, link, _("A WebSocket opens at %s.") % origin)
    trouble = _("No WebSocket opens at %(address)s: %(answer)s") % {"address": origin, "answer": answer}
    return Finding(Level.WARNING, link, trouble, remedy)


def _terminal(login: Login) -> Finding:
    link = _("Terminals")
    with closing(connect(lent_route(login, PERMIT_PTY), Deadline(LIVE_READ_SECONDS))) as connection:
        try:
            open_terminal(connection, "true", 80, 24)
        except NoTerminal:
            return Finding(Level.WARNING, link, login.unix_name, words.troubles_for(login)[Trouble.NO_TERMINAL])
    if shell_of(login).run(Command(bash("type -P tmux"), seconds=LIVE_READ_SECONDS)).status:
        return Finding(Level.WARNING, link, _("There is no tmux, so a reload ends a terminal."), _("Install tmux."))
    return Finding(Level.OK, link, _("sshd gives a terminal, and tmux is installed."))


def _forwarding(login: Login) -> Finding:
    link = _("Apps")
    with closing(connect(lent_route(login, PERMIT_FORWARDING), Deadline(LIVE_READ_SECONDS))) as connection:
        try:
            with suppress(Unreachable):
                open_forward(connection, "localhost", NO_PORT)
        except NoForwarding:
            return Finding(Level.WARNING, link, login.unix_name, words.troubles_for(login)[Trouble.NO_FORWARDING])
    return Finding(Level.OK, link, _("sshd forwards ports."))
