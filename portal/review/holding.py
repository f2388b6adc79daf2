"""Puts a restored database on hold. It adds rows and fills new columns, and changes no value that the backup has."""

from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db import transaction

from accounts.models import AuditEvent, Restore, User
from clusters.access.restored import comparison
from clusters.models import Cluster
from portal.data_dir import write_private


def expect(backed_up_at: datetime) -> None:
    """Before the database is filled, so that a restore which is cut short cannot leave it filled and not on hold."""
    write_private(_marker(), backed_up_at.isoformat())


def hold_if_expected() -> None:
    if not _marker().exists():
        return
    if User.objects.exists() or Cluster.objects.exists():
        hold(datetime.fromisoformat(_marker().read_text().strip()))
    _marker().unlink()


@transaction.atomic
def hold(backed_up_at: datetime) -> Restore:
    """The backup may itself have been made during a review. That one's links and comparisons no longer count."""
    Restore.objects.filter(is_waiting=True).update(is_waiting=False)
    restore = Restore.objects.create(backed_up_at=backed_up_at)
    # A retired one too: its review comes when it is brought back.
    Cluster.objects.managed().update(restored_at=restore.restored_at, compared_at=None)
    AuditEvent.record(None, AuditEvent.Action.RESTORED, restore)
    return restore


def before_serving() -> None:
    """So that no page shows what the backup believed of a cluster, even before a worker has started."""
    hold_if_expected()
    for cluster in Cluster.objects.awaiting_review():
        comparison.forget(cluster)


def _marker() -> Path:
    return settings.PORTAL_DATA_DIR / "restore.unfinished"
