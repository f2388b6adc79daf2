"""Finds the relay of a session whose job runs, and has the gateway ask its app. Only an answer makes it ready."""

import re
from dataclasses import asdict
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from clusters.connections import note_refused_login, operator_scheduler, shell_of
from clusters.encryption import decrypt, encrypt
from clusters.shell import ClusterError, Command, bash
from gateway import client
from gateway.messages import Trouble, route_to_json
from interactive import admission
from interactive.models import Session, run_of
from jobs import folders
from jobs.models import Job

SECONDS = 5
# Listing the folder first makes NFS forget that the file was not there a moment ago.
READ_RECORD = 'cd && ls -- "$1" >/dev/null && [ -f "$1/relay-$2" ] && head -c 100 -- "$1/relay-$2"'
RECORD = re.compile(r"([1-9]\d{0,4}) ([0-9a-f]{64})\n", re.ASCII)
NO_GATEWAY = "no_gateway"


def check(session: Session) -> None:
    try:
        if not _find_relay(session):
            return
        outcome = _probe(session)
    except ClusterError as error:
        outcome = {"trouble": Trouble.NO_LOGIN, "detail": str(error)}
    except client.GatewayDown as error:
        outcome = {"trouble": NO_GATEWAY, "detail": str(error)}
    if outcome.get("answers"):
        _mark_ready(session)
    elif not outcome.get("is_pending"):
        Session.objects.filter(pk=session.pk).update(
            trouble=outcome.get("trouble", ""), detail=outcome.get("detail", "")
        )


def _find_relay(session: Session) -> bool:
    """The job names only a port. Its host is the one that the scheduler gave the job."""
    job = session.job
    argv = bash(READ_RECORD, folders.normalise(session.folder), job.scheduler_id)
    record = RECORD.fullmatch(shell_of(job.login).run(Command(argv, login_shell=False, seconds=SECONDS)).text)
    nodes = job.cluster.dialect.nodes_in(job.node_list)
    if not (record and nodes and int(record[1]) < 65536):
        return False
    if not session.encrypted_secret or decrypt(session.encrypted_secret) != record[2]:
        session.relay_host = operator_scheduler(job.cluster).address_of(nodes[0])
        session.relay_port, session.encrypted_secret = int(record[1]), encrypt(record[2])
        session.save(update_fields=["relay_host", "relay_port", "encrypted_secret"])
    return True


def _probe(session: Session) -> dict[str, object]:
    route = admission.route_to(session)
    outcome = client.ask(
        settings.PORTAL_GATEWAY.control_socket,
        "/probe",
        admission=asdict(admission.describe(session)),
        route=route_to_json(route),
        host=urlsplit(session.url).netloc or "localhost",
    )
    if outcome.get("was_refused"):
        note_refused_login(route)
    return outcome


@transaction.atomic
def _mark_ready(session: Session) -> None:
    job = session.job
    if Job.objects.filter(pk=job.pk, state=job.state, restarts=job.restarts).update(session=Job.Session.READY):
        Session.objects.filter(pk=session.pk).update(run=run_of(job), trouble="", detail="", used_at=timezone.now())
