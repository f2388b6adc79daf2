"""The rights that a closed account has in the scheduler.

A Slurm coordinator can lift the block on their own association, from a job that is still running or an account that
staff have yet to lock. So the role goes while the account is closed. It comes back on reopening, unless they were
offboarded. An administrator's level is beyond the operator's power.
"""

from collections.abc import Callable, Container
from datetime import timedelta
from functools import cache

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.models import AuditEvent, User
from adoption.models import SchedulerRoles
from adoption.offboarding import homes
from clusters.connections import operator_scheduler
from clusters.models import Cluster, Login, Routine
from clusters.routines import request_run, routine
from clusters.schedulers.protocol import Scheduler
from clusters.shell import ClusterError, CommandFailed
from core.staff import require_staff

ROLES = "roles"
READING_LASTS = timedelta(minutes=1)
AT_REST_SECONDS = 300
AGAIN_SECONDS = 30


@transaction.atomic
def survey(person: User, actor: User, *, again: bool = False) -> None:
    """Has them read in the background, unless that was done just now."""
    require_staff(actor)
    for login in homes.logins_of(person).filter(cluster__is_retired=False):
        row, is_new = SchedulerRoles.objects.get_or_create(login=login)
        if is_new or again or (row.read_at and row.read_at < timezone.now() - READING_LASTS):
            SchedulerRoles.objects.filter(pk=row.pk).update(is_wanted=True)
            request_run(login.cluster, ROLES)


def look_again(person: User) -> None:
    """Their account was closed or reopened."""
    for login in homes.logins_of(person):
        request_run(login.cluster, ROLES)


def end(person: User) -> None:
    """In the offboarding's transaction. A retired cluster's turn comes if it is brought back."""
    for login in homes.logins_of(person):
        SchedulerRoles.objects.update_or_create(login=login, defaults={"is_ending": True, "taken": []})
        request_run(login.cluster, ROLES)


def are_owed_to(login: Login) -> bool:
    """Its link is being undone. The login must stay until they are back, since its row says which they were."""
    row = SchedulerRoles.objects.filter(login=login).first()
    if not (row and (row.taken or row.is_ending)):
        return False
    if not row.problem:
        request_run(login.cluster, ROLES)
    return True


@routine(ROLES)
def see_to_roles(cluster: Cluster) -> float:
    rows = SchedulerRoles.objects.filter(login__cluster=cluster)
    is_open = Q(login__user__is_active=True) | Q(login__is_undone=True)
    rows.filter(is_open, is_ending=True).update(is_ending=False)
    coordinators = cache(lambda: operator_scheduler(cluster).coordinators())
    _find_closed_coordinators(cluster, coordinators)
    due = rows.filter(Q(is_wanted=True) | Q(is_ending=True) | is_open & ~Q(taken=[]))
    for row in due.select_related("login__user"):
        try:
            _see_to(row, cluster, coordinators().get(row.login.name.lower(), []))
        except ClusterError as error:
            rows.filter(pk=row.pk).update(problem=str(error))
    return AGAIN_SECONDS if due.exists() else AT_REST_SECONDS


def _find_closed_coordinators(cluster: Cluster, coordinators: Callable[[], Container[str]]) -> None:
    if cluster.dialect.has_accounts and not cluster.is_shared:
        for login in cluster.logins.closed():
            if login.exists and login.name.lower() in coordinators():
                SchedulerRoles.objects.update_or_create(login=login, defaults={"is_ending": True})


def _see_to(row: SchedulerRoles, cluster: Cluster, accounts: list[str]) -> None:
    """`accounts` are those that they coordinated when this pass began."""
    scheduler, name, stored = operator_scheduler(cluster), row.login.name, SchedulerRoles.objects.filter(pk=row.pk)
    has_levels = cluster.keeps_history or not cluster.dialect.has_accounts
    if row.taken and row.login.is_open:
        accounts = _give_back(row, scheduler, accounts)
    found = {"accounts": accounts, "is_administrator": has_levels and bool(scheduler.administrators([name]))}
    stored.update(is_wanted=False, read_at=timezone.now(), problem="", **found)
    if row.is_ending:
        left = _take(row, scheduler, accounts) if accounts else []
        stored.update(accounts=left, is_ending=bool(left))


def _take(row: SchedulerRoles, scheduler: Scheduler, accounts: list[str]) -> list[str]:
    """Gives those that they still coordinate. A link that was undone meanwhile may have gone, with what was saved."""
    _save(row, scheduler)
    is_still_linked = Login.objects.filter(pk=row.login_id, is_undone=False).exists()
    return _remove(row.login, scheduler, accounts) if is_still_linked else accounts


def _save(row: SchedulerRoles, scheduler: Scheduler) -> None:
    """Only the accounts that name them. The right to those below comes back by itself."""
    name = row.login.name.lower()
    own = {one.name for one in scheduler.account_profiles() if name in map(str.lower, one.coordinators)}
    SchedulerRoles.objects.filter(pk=row.pk, login__user__offboarding=None).update(taken=sorted({*row.taken, *own}))


def _give_back(row: SchedulerRoles, scheduler: Scheduler, accounts: list[str]) -> list[str]:
    """Gives those that they then coordinate."""
    still_there = {one.name for one in scheduler.account_profiles()}.intersection(row.taken)
    if lacking := sorted(still_there.difference(accounts)):
        scheduler.add_coordinator(lacking, row.login.name)
        accounts = _coordinated(scheduler, row.login.name)
        if left := sorted(still_there.difference(accounts)):
            raise CommandFailed(f"The scheduler does not list them as a coordinator of {', '.join(left)} again.")
        AuditEvent.record(None, AuditEvent.Action.GRANT_ADDED, row.login, f"coordinator of {', '.join(lacking)}")
    SchedulerRoles.objects.filter(pk=row.pk).update(taken=[])
    if row.login.is_undone:
        request_run(row.login.cluster, Routine.ACCESS)  # That deletes it.
    return accounts


def _remove(login: Login, scheduler: Scheduler, accounts: list[str]) -> list[str]:
    """Gives those that they still coordinate."""
    scheduler.remove_coordinator(accounts, login.name)
    left = _coordinated(scheduler, login.name)
    if removed := [account for account in accounts if account not in left]:
        AuditEvent.record(None, AuditEvent.Action.GRANT_REMOVED, login, f"coordinator of {', '.join(removed)}")
        request_run(login.cluster, Routine.ACCESS)  # They may have used the role since they were blocked.
    return left


def _coordinated(scheduler: Scheduler, name: str) -> list[str]:
    return scheduler.coordinators().get(name.lower(), [])
