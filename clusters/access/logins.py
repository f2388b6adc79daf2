"""Records which logins should exist. Reconciliation makes them."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.approvals import admission, login_requests
from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, User
from clusters.access.proof import NO_KEY
from clusters.models import Closure, Cluster, Login, Routine
from clusters.routines import request_run
from core.errors import Conflict


def want_logins(user: User, only: Cluster | None = None, name: str = "") -> None:
    """One on every cluster, by default named after the user. An existing login keeps its name."""
    for cluster in [only] if only else Cluster.objects.taking_logins():
        login = user.logins.filter(cluster=cluster).first() or Login(
            cluster=cluster, user=user, state=Login.State.TAKEN
        )
        if login.state == Login.State.TAKEN:
            _start_afresh(login, name or user.username, Login.Origin.CREATED)
            held = cluster.logins.filter(name=login.name).exclude(state=Login.State.TAKEN).exists()
            login.state = Login.State.TAKEN if held else Login.State.WANTED
            login.save()
            request_run(cluster, Routine.ACCESS)


def grant_logins(user: User, name: str) -> None:
    """For a request that staff have approved. A refusal rolls the approval back."""
    if not Cluster.objects.taking_logins().exists():
        raise Conflict(_("No cluster takes new logins at present."))
    if Login.objects.filter(name=name).exclude(user=user).exclude(state=Login.State.TAKEN).exists():
        raise Conflict(_("This login has been given to someone else meanwhile. Decline, so that they can ask again."))
    want_logins(user, name=name)


@transaction.atomic
def assign_login(login: Login, actor: User) -> None:
    """An administrator's word that this person owns this account, or is to have it. It is no proof.

    Of a saved login it takes only the name, the origin and `uses_key`.
    """
    if not actor.is_staff:
        raise PermissionDenied
    stored = Login.objects.select_for_update().filter(pk=login.pk).first()
    row = stored or Login(pk=login.pk, cluster=login.cluster, user=login.user, name=login.name)
    if row.is_unused:
        _record(row, login, actor, is_new=stored is None)
    elif row.uses_key != login.uses_key:
        _switch_key(row, uses_key=login.uses_key)
    AuditEvent.record(actor, AuditEvent.Action.LOGIN_ASSIGNED, row, f"{row.origin}, for {row.user.username}")
    request_run(row.cluster, Routine.ACCESS)
    login.refresh_from_db()


def _record(row: Login, wanted: Login, actor: User, *, is_new: bool) -> None:
    is_news = is_new or (row.name, row.origin) != (wanted.name, wanted.origin)
    if is_news:
        _start_afresh(row, wanted.name, wanted.origin)
    row.uses_key, row.problem, row.changed_at = wanted.uses_key, "", timezone.now()
    # With nothing to set up, it counts at once, so that closing can block it.
    row.state = Login.State.WANTED if row.is_proven else Login.State.EXISTS
    row.save()
    if not row.user.logins.filter(state=Login.State.TAKEN).exists():
        admission.stop_asking_for_login(row.user)
    login_requests.settle(row.user, actor, row.name)
    if row.is_proven:
        if is_news and row.user.is_active and row.user != actor:
            queue_mail(row.user.email, "clusters/mail/login_given.txt", login=row, actor=actor)
        return
    if row.user.is_active:
        queue_mail(row.user.email, "clusters/mail/prove_login.txt", login=row, actor=actor)
    else:
        Closure.objects.get_or_create(login=row, defaults={"actor": actor})


def _start_afresh(login: Login, name: str, origin: str) -> None:
    """What was known of one name says nothing of another."""
    if (login.name, login.origin) != (name, origin):
        login.proof, login.tag_seen_on, login.uid, login.made_at = Login.Proof.NONE, [], None, None
        login.for_staff, login.done_by_hand, login.applied = None, False, {}
    login.name, login.origin, login.problem, login.changed_at = name, origin, "", timezone.now()


def _switch_key(login: Login, *, uses_key: bool) -> None:
    if not uses_key and login.proof == Login.Proof.KEY:
        raise Conflict(_("Its owner authorised the portal with a key, so the portal may log in only with that key."))
    # If the account still has its elevated privileges, the next check finds them again.
    Login.objects.filter(pk=login.pk).update(uses_key=uses_key, power="")
    change_identity(Login.objects.filter(pk=login.pk))


def change_identity(logins: QuerySet[Login]) -> None:
    """Have the new way of logging in set up and proven. The accounts and their associations stay."""
    existing = logins.filter(state__in=[Login.State.EXISTS, Login.State.READY])
    existing.update(state=Login.State.EXISTS, changed_at=timezone.now())


def check_again(user: User) -> None:
    user.logins.filter(problem=NO_KEY).update(problem="")
    for cluster in Cluster.objects.filter(logins__user=user):
        request_run(cluster, Routine.ACCESS)
