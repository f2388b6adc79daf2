"""Since when each Unix name has been its owner's: what the cluster shows, and what staff confirm."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from accounts.models import AuditEvent, User
from allocations.ledger import days
from allocations.ledger.attribution import named_logins, seconds_of
from allocations.ledger.storing import Book
from allocations.models import Consumer, Ledger, Run, Tenure
from clusters.access import name_service
from clusters.connections import operator_shell
from clusters.models import Cluster, Login
from clusters.routines import request_run
from clusters.shell import Command, bash
from core.staff import require_staff

# A disk that keeps no time of birth gives 0. One that hangs must not stop the ledger.
BIRTHS = r"timeout 20 xargs -r -d '\n' stat -L --format '%W %u %n' --"


def to_apply(ledger: Ledger) -> list[Tenure]:
    """Call it before the book is opened, so that the book knows each of them."""
    if ledger.has_bare_names:
        _read_missing(ledger.cluster)
    due = Tenure.objects.filter(login__in=named_logins(ledger.cluster), is_applied=False)
    return list(due.select_related("login"))


def apply(book: Book, tenures: Collection[Tenure]) -> None:
    """One consumer may hold the runs of two owners of its name."""
    for tenure in tenures:
        of_name = Consumer.objects.filter(cluster=tenure.login.cluster_id, owner=tenure.login.name)
        too_early = Q(consumer__in=of_name.exclude(user=None), until__lt=tenure.since)
        withheld = Q(consumer__in=of_name.filter(user=None), until__gte=tenure.since)
        book.rewrite(
            book.runs.filter(too_early | withheld),
            lambda entry: entry._replace(consumer_id=book.attribution.afresh(entry.consumer_id, entry.until)),
        )
        Tenure.objects.filter(pk=tenure.pk, since=tenure.since, uids=tenure.uids).update(is_applied=True)


def withheld(cluster: Cluster) -> QuerySet[Consumer]:
    """Those with runs that are nobody's, under a name that is someone's."""
    bare = Consumer.objects.filter(cluster=cluster, user=None, owner__in=named_logins(cluster).values("name"))
    return bare.filter(Exists(Run.objects.filter(consumer=OuterRef("pk"))))


def in_doubt(cluster: Cluster) -> QuerySet[Login]:
    """Those with withheld runs that may be their own. Runs from before the portal made an account are not."""
    logins = named_logins(cluster).filter(made_at=None).exclude(tenure__is_confirmed=True)
    return logins.filter(name__in=withheld(cluster).values("owner"))


def undecided(person: User) -> list[Login]:
    logins = person.logins.filter(made_at=None).select_related("cluster")
    return [login for login in logins if login.is_proven and in_doubt(login.cluster).filter(pk=login.pk).exists()]


@transaction.atomic
def confirm(cluster: Cluster, actor: User, names: Collection[str], since: date | None) -> None:
    """From that day, or from the beginning, all runs of these names are their owners', whatever the uid was."""
    require_staff(actor)
    if not (logins := list(named_logins(cluster).filter(name__in=names).select_related("user", "cluster"))):
        raise ValidationError(_("Select at least one row first."))
    if since and not days.EARLIEST <= since <= days.site_today():
        raise ValidationError(_("Enter a day that has passed, or leave it empty."))
    uids = defaultdict(set)
    for name, uid in Consumer.objects.filter(cluster=cluster, owner__in=names).values_list("owner", "uid"):
        if uid is not None:
            uids[name].add(uid)
    start = days.bounds(since, since)[0] if since else 0
    for login in logins:
        fields = {"since": start, "uids": sorted(uids[login.name]), "is_confirmed": True, "is_applied": False}
        Tenure.objects.update_or_create(login=login, defaults=fields)
        AuditEvent.record(actor, AuditEvent.Action.RUNS_CONFIRMED, login, since.isoformat() if since else "")
    request_run(cluster, Ledger.ROUTINE)


def _read_missing(cluster: Cluster) -> None:
    """An account is at least as old as its home, its link and the first job that the portal saw of it."""
    missing = named_logins(cluster).filter(made_at=None, tenure=None).annotate(first_job=Min("jobs__created_at"))
    if not (logins := list(missing)):
        return
    births, tenures = _births_of_homes(cluster, logins), []
    for login in logins:
        seen = seconds_of(min(login.changed_at, login.first_job or login.changed_at))
        tenures.append(Tenure(login=login, since=min(births.get(login.name) or seen, seen)))
    Tenure.objects.bulk_create(tenures, ignore_conflicts=True)


def _births_of_homes(cluster: Cluster, logins: Collection[Login]) -> dict[str, int]:
    """A home that is someone else's, such as /tmp, says nothing."""
    shell = operator_shell(cluster)
    users = name_service.users(shell, [login.name for login in logins]).values()
    homes = "".join(f"{user.home}\n" for user in users)
    lines = shell.run(Command(bash(BIRTHS), stdin=homes, login_shell=False)).text.splitlines()
    born = {rest: int(time) for time, _space, rest in (line.partition(" ") for line in lines) if time.isdecimal()}
    return {user.name: born.get(f"{user.uid} {user.home}", 0) for user in users}
