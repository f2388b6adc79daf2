"""Early in each month, a supervisor is mailed what their group used in the one before."""

from datetime import date, timedelta

from django.db import transaction
from django.db.models import Q

from accounts.locales import as_read_by
from accounts.mail.outbox import queue_mail
from accounts.models import User
from allocations.ledger import days
from allocations.models import Ledger, MonthlyMail
from allocations.reports.report import Report
from allocations.reports.totals import Totals
from allocations.reports.waste import WasteTable
from clusters.models import Login

# By the second, the month's last day has been checked. After a week it is no news.
SENT_ON = range(2, 9)
PEOPLE_LISTED = 15


def is_wanted(user: User) -> bool:
    return not MonthlyMail.objects.filter(user=user, is_wanted=False).exists()


def set_wanted(user: User, wanted: bool) -> None:
    MonthlyMail.objects.update_or_create(user=user, defaults={"is_wanted": wanted})


def send_due() -> None:
    """Not to someone who was only imported, and has never signed in."""
    today = days.site_today()
    last = today.replace(day=1) - timedelta(days=1)
    first = last.replace(day=1)
    if today.day not in SENT_ON:
        return
    settled = MonthlyMail.objects.filter(Q(is_wanted=False) | Q(sent_for=first)).values("user")
    for supervisor in User.objects.supervisors().exclude(pk__in=settled).exclude(last_login=None).exclude(email=""):
        if _is_read(supervisor, first, last):
            _send(supervisor, first, last)


def _is_read(supervisor: User, first: date, last: date) -> bool:
    """On the clusters where their group has logins, so that another's outage holds nothing up."""
    theirs = Login.objects.filter(Q(user=supervisor) | Q(user__supervisor=supervisor), cluster__is_retired=False)
    start, end = days.bounds(first, last)
    lacking = Q(read_from__gt=start, has_whole_past=False) | Q(read_until__lt=end) | Q(behind_since__lt=end)
    return not Ledger.objects.filter(
        lacking | Q(recounted_up_to__isnull=False), cluster__in=theirs.values("cluster")
    ).exists()


@transaction.atomic
def _send(supervisor: User, first: date, last: date) -> None:
    MonthlyMail.objects.get_or_create(user=supervisor)
    is_claimed = MonthlyMail.objects.filter(user=supervisor).exclude(sent_for=first).update(sent_for=first)
    report = Report(supervisor, "person", first, last, among=Q(user=supervisor) | Q(supervisor=supervisor))
    totals = Totals(report)
    if not (is_claimed and totals.groups):
        return
    with as_read_by(supervisor.email):
        rows = totals.written(totals.in_order("-cores")[:PEOPLE_LISTED])
    context = {"report": report, "totals": totals, "rows": rows, "waste": WasteTable(report).whole}
    queue_mail(supervisor.email, "allocations/mail/monthly.txt", caused_by="monthly usage", **context)
