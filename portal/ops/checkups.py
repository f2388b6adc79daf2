"""Runs `doctor` in a worker and stores what it finds, since it uses SSH and may wait for a cluster that hangs."""

import logging

from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from accounts.models import AuditEvent, User
from clusters.setup.diagnosis import Finding, Level
from core.background import after, enqueue_on_commit
from core.staff import require_staff
from portal.logs import one_line, without_secrets
from portal.models import Checkup
from portal.ops import doctor

logger = logging.getLogger(__name__)

# Renewed at each finding. If the worker is killed, another starts again when the lease ends.
LEASE_SECONDS = 180


def under_way() -> Checkup | None:
    return Checkup.objects.filter(finished_at=None).first()


def latest() -> Checkup | None:
    return Checkup.objects.exclude(finished_at=None).first()


@transaction.atomic
def ask(actor: User) -> Checkup:
    """While one is under way, asking again starts no other."""
    require_staff(actor)
    if checkup := under_way():
        return checkup
    checkup = Checkup.objects.create(language=translation.get_language())
    AuditEvent.record(actor, AuditEvent.Action.CHECKUP_ASKED, checkup)
    enqueue_on_commit("portal.tasks.run_checkup")
    return checkup


def run_if_due() -> None:
    checkup = Checkup.objects.filter(due_at__lte=timezone.now()).first()
    if checkup is None:
        return
    began, row = timezone.now(), Checkup.objects.filter(pk=checkup.pk)
    if not row.filter(due_at=checkup.due_at).update(due_at=after(LEASE_SECONDS), started_at=began, findings=[]):
        return  # Another worker has taken it.
    mine, found = row.filter(started_at=began), []
    with translation.override(checkup.language):
        try:
            for finding in doctor.findings():
                found.append(_stored(finding))
                mine.update(due_at=after(LEASE_SECONDS), findings=found)
        except Exception:
            logger.exception("The health check stopped")
            words = _("It stopped at an error in the portal, so the later checks were not made.")
            found.append(_stored(Finding(Level.FAILED, _("Health check"), words, _("Read the portal's log."))))
    if mine.update(due_at=None, finished_at=timezone.now(), findings=found):
        Checkup.objects.filter(pk__lt=checkup.pk).delete()


def _stored(finding: Finding) -> dict[str, str]:
    return {
        "level": finding.level.name.lower(),
        "subject": finding.link,
        "result": one_line(without_secrets(finding.words)),
        "remedy": finding.remedy,
    }
