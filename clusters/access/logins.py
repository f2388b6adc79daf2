"""Records which logins should exist. Reconciliation makes them."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import admission
from accounts.models import AuditEvent, User
from clusters.models import Cluster, Login, Routine
from clusters.routines import request_run


def want_logins(user: User, only: Cluster | None = None) -> None:
    """One on every cluster, named after the user. An existing login keeps its name."""
    for cluster in [only] if only else Cluster.objects.taking_logins():
        login = user.logins.filter(cluster=cluster).first() or Login(
            cluster=cluster, user=user, state=Login.State.TAKEN
        )
        if login.state == Login.State.TAKEN:
            login.name, login.problem, login.changed_at = user.username, "", timezone.now()
            held = cluster.logins.filter(name=login.name).exclude(state=Login.State.TAKEN).exists()
            login.state = Login.State.TAKEN if held else Login.State.WANTED
            login.save()
            request_run(cluster, Routine.ACCESS)


@transaction.atomic
def assign_login(login: Login, actor: User) -> None:
    """An administrator's word that this person owns this account, or is to have it."""
    if not actor.is_staff:
        raise PermissionDenied
    if not login.exists:
        login.state, login.problem, login.changed_at = Login.State.WANTED, "", timezone.now()
        login.save()
        if not login.user.logins.filter(state=Login.State.TAKEN).exists():
            admission.stop_asking_for_login(login.user)
    elif Login.objects.filter(pk=login.pk).exclude(uses_key=login.uses_key).update(uses_key=login.uses_key):
        change_identity(Login.objects.filter(pk=login.pk))
    AuditEvent.record(actor, AuditEvent.Action.LOGIN_ASSIGNED, login, f"{login.origin}, for {login.user.username}")
    request_run(login.cluster, Routine.ACCESS)


def change_identity(logins: QuerySet[Login]) -> None:
    """Have the new way of logging in set up and proven. The accounts and their associations stay."""
    existing = logins.filter(state__in=[Login.State.EXISTS, Login.State.READY])
    existing.update(state=Login.State.EXISTS, changed_at=timezone.now())


def check_again(user: User) -> None:
    for cluster in Cluster.objects.filter(logins__user=user):
        request_run(cluster, Routine.ACCESS)
