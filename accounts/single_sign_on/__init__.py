"""A provider says who someone is. It never makes an account, and never reopens one."""

from django.db import IntegrityError, transaction

from accounts.models import AuditEvent, ExternalIdentity, User


def person_for(issuer: str, subject: str, trusted_addresses: list[str]) -> User | None:
    """The first sign-in finds the person by address. Every later one goes by the provider's own name for them."""
    if known := ExternalIdentity.objects.filter(issuer=issuer, subject=subject).first():
        return known.user
    if not (user := next(filter(None, map(_holder_of, trusted_addresses)), None)):
        return None
    try:
        with transaction.atomic():
            identity = user.identities.create(issuer=issuer, subject=subject)
            AuditEvent.record(user, AuditEvent.Action.IDENTITY_LINKED, user.username, str(identity))
    except IntegrityError:  # The address has passed to someone else, or this is a second click.
        return user if user.identities.filter(issuer=issuer, subject=subject).exists() else None
    return user


def _holder_of(address: str) -> User | None:
    """PostgreSQL's iexact takes a dotless i for an i. As bytes, only A to Z change case."""
    user = User.objects.filter(email__iexact=address).first() if address else None
    return user if user and user.email.encode().lower() == address.encode().lower() else None
