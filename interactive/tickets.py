"""How a browser that is signed in to the portal gets into a web app, whose origin has none of the portal's cookies."""

import hashlib
import secrets
from datetime import timedelta

from django.utils import timezone

from interactive.models import Session, Ticket

LIFETIME = timedelta(minutes=1)


def issue(session: Session, sign_in: str) -> str:
    session.tickets.filter(entry_digest="", created_at__lt=timezone.now() - LIFETIME).delete()
    ticket = secrets.token_urlsafe(32)
    Ticket.objects.create(session=session, sign_in=sign_in, digest=_digest(ticket))
    return ticket


def redeem(session: Session, ticket: str) -> str:
    """Gives the entry, or nothing if the ticket is wrong, old or used."""
    entry = secrets.token_urlsafe(32)
    fresh = session.tickets.filter(digest=_digest(ticket), entry_digest="", created_at__gte=timezone.now() - LIFETIME)
    return entry if fresh.update(entry_digest=_digest(entry)) else ""


def sign_in_behind(session_id: str, entry: str) -> str:
    tickets = Ticket.objects.filter(session_id=session_id, entry_digest=_digest(entry))
    return tickets.values_list("sign_in", flat=True).first() or ""


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
