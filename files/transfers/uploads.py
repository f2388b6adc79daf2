"""The record of uploads that go in pieces. The cluster knows which pieces it has, and the record where they are."""

import logging
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from clusters.connections import shell_of
from clusters.models import Cluster
from clusters.routines import routine
from clusters.shell import ClusterError
from clusters.ssh import programs
from core.errors import Conflict
from files.models import Upload
from files.paths import RemotePath
from files.transfers.outcomes import TOO_LARGE
from files.transfers.programs import program

logger = logging.getLogger(__name__)

MAX_UNFINISHED = 200
KEPT_FOR = timedelta(hours=24)
# The portal cannot log in to an account that has been closed.
FORGOTTEN_AFTER = timedelta(days=30)
SWEEP_SECONDS = 3600
PATIENCE_SECONDS = 30


def begin(place: RemotePath, size: int) -> Upload:
    if size > settings.PORTAL_MAX_UPLOAD_BYTES:
        raise ValidationError(_("That is too large to upload. Use rsync."), TOO_LARGE)
    if Upload.objects.visible_to(place.login.user).count() >= MAX_UNFINISHED:
        raise Conflict(_("You have %(most)d unfinished uploads. Cancel some first.") % {"most": MAX_UNFINISHED})
    return Upload.objects.create(login=place.login, home=place.home, path=place.path, size=size)


def note_use(upload: Upload) -> None:
    """Before a piece is sent, so that it is not swept away meanwhile."""
    Upload.objects.filter(pk=upload.pk).update(used_at=timezone.now())


def note_outcome(pk: str, report: programs.Message) -> None:
    rows = Upload.objects.filter(pk=pk)
    if report.get("outcome") in ("written", "discarded"):
        rows.delete()
    elif isinstance(received := report.get("received"), int):
        rows.filter(size__gte=received).update(received=max(received, 0))


@routine("uploads")
def sweep(cluster: Cluster) -> float:
    now = timezone.now()
    abandoned = Upload.objects.filter(login__cluster=cluster, used_at__lt=now - KEPT_FOR)
    unreachable = set()
    for upload in abandoned.select_related("login__cluster", "login__user"):
        if upload.login_id not in unreachable and not _discard(upload):
            unreachable.add(upload.login_id)
    abandoned.filter(used_at__lt=now - FORGOTTEN_AFTER).delete()
    return SWEEP_SECONDS


def _discard(upload: Upload) -> bool:
    """Whether the cluster answered."""
    source = program("receiving.discard", path=upload.path, name=upload.pk.hex)
    try:
        with programs.running(shell_of(upload.login), source, PATIENCE_SECONDS) as running:
            note_outcome(str(upload.pk), running.hear()[0])
    except ClusterError as error:
        logger.info("The pieces of an upload of %s stay for now: %s", upload.login, error)
        return False
    return True
