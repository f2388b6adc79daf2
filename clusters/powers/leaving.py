"""Moves an account that has gained elevated privileges to a key that only its owner can add."""

from django.db import transaction
from django.utils import timezone

from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, User
from clusters.encryption import new_encrypted_key
from clusters.models import Login, Routine
from clusters.routines import request_run


@transaction.atomic
def leave(login: Login, power: str) -> None:
    """The key is new, since the portal may have put the old one into the account itself."""
    row = Login.objects.select_for_update().filter(pk=login.pk).first()
    if not (row and row.must_be_ordinary):
        return
    row.power, row.uses_key, row.encrypted_key = power, True, new_encrypted_key()
    row.problem, row.changed_at = "", timezone.now()
    if row.origin == Login.Origin.CREATED and row.cluster.helper:
        row.written_keys = []  # The helper has written them so far, and may have passed over the last.
    if row.is_ready:
        row.state = Login.State.EXISTS
    row.save()
    AuditEvent.record(None, AuditEvent.Action.LOGIN_HAS_POWER, row, power)
    if row.user.is_active and row.is_proven:
        queue_mail(row.user.email, "clusters/mail/use_a_key.txt", sender=row.user, login=row)
    for person in User.objects.staff().exclude(pk=row.user_id):
        queue_mail(person.email, "clusters/mail/power_found.txt", sender=person, login=row)
    request_run(row.cluster, Routine.ACCESS)
