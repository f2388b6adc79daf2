from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.mail.outbox import queue_mail, sent_by
from accounts.models import AuditEvent, User
from adoption.importing.drafts import lock_importable
from adoption.invitations import links
from adoption.invitations.standing import invitable
from clusters.models import Cluster, ImportedLogin
from core.errors import Conflict
from core.staff import require_staff

LARGEST_BATCH = 1000
REMIND_AFTER = timedelta(days=7)


def uninvited(rows: QuerySet[ImportedLogin]) -> QuerySet[ImportedLogin]:
    return invitable(rows).filter(invited_at=None)


def overdue(rows: QuerySet[ImportedLogin]) -> QuerySet[ImportedLogin]:
    return invitable(rows).filter(invited_at__lt=timezone.now() - REMIND_AFTER)


@transaction.atomic
def invite(cluster: Cluster, actor: User, rows: QuerySet[ImportedLogin], at_most: int = LARGEST_BATCH) -> int:
    """Those of `rows` who can be, the most recently active first. Gives their number."""
    require_staff(actor)
    lock_importable(cluster)
    if cluster.hidden_since:
        raise Conflict(_("People cannot see this cluster until it works. Invite them then."))
    chosen = cluster.logins.filter(imported__in=invitable(rows).values("pk")).select_related("user")
    logins = list(chosen.order_by(F("last_active_on").desc(nulls_last=True), "name")[: min(at_most, LARGEST_BATCH)])
    context: dict[str, Any] = {
        "actor": actor,
        "has_directory": bool(settings.PORTAL_LDAP_URL),
        "caused_by": actor.email,
    }
    with sent_by(actor):
        for login in logins:
            queue_mail(
                login.user.email, "adoption/mail/invitation.txt", login=login, path=links.path_for(login), **context
            )
    ImportedLogin.objects.filter(login__in=logins).update(invited_at=timezone.now())
    if logins:
        AuditEvent.record(actor, AuditEvent.Action.IMPORTED_INVITED, cluster, ", ".join(one.name for one in logins))
    return len(logins)
