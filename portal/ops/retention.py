"""Deletes what has outlived its use. People, their decisions and the audit log stay."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import AccountRequest, AddressChange, ApiToken, Logo, Mail, Site
from allocations.ledger import retention as ledger_retention
from clusters.models import Announcement, Claim, Intervention
from clusters.schedulers.values import FINAL_STATES
from files.models import Operation
from interactive.models import Terminal
from jobs.models import Job

BATCH = 500


def forget_old_rows() -> None:
    jobs_end, month, year = _ago(settings.PORTAL_KEEP_JOBS_DAYS), _ago(30), _ago(365)
    ended = Q(ended_at__lt=jobs_end) | Q(ended_at=None, created_at__lt=jobs_end)
    for rows in (
        Job.objects.filter(ended, parent=None, state__in=FINAL_STATES),
        Intervention.objects.filter(created_at__lt=jobs_end),
        Operation.objects.filter(ended_at__lt=month, trashed=None),
        Terminal.objects.filter(is_cleared=True, ended_at__lt=month),
        *ledger_retention.outlived(),
        Mail.objects.filter(due_at=None, created_at__lt=month),
        Claim.objects.filter(created_at__lt=month),
        AddressChange.objects.filter(created_at__lt=month),
        Announcement.objects.filter(ends_at__lt=year),
        AccountRequest.objects.filter(
            Q(state="declined", decided_at__lt=year) | Q(state="invited", created_at__lt=year)
        ),
        ApiToken.objects.filter(ends_on__lt=month.date()),
        Logo.objects.filter(kept_at__lt=month).exclude(name=Site.current().logo),
        Session.objects.filter(expire_date__lt=timezone.now()),
    ):
        _delete(rows)


def _ago(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)


def _delete(rows: QuerySet[Any]) -> None:
    """A few at a time, since on SQLite every other writer waits meanwhile."""
    while ids := list(rows.order_by().values_list("pk", flat=True)[:BATCH]):
        rows.model._default_manager.filter(pk__in=ids).delete()
