"""Saves and deletes what staff keep under The site. Pages and the API both come here."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.audit.changes import difference, record_deletion, stored_values
from accounts.models import AuditEvent, Site, User
from clusters.models import Announcement
from core.errors import atomic_or_conflict
from core.staff import require_staff
from jobs.models import JobTemplate, Size, Snippet
from jobs.submission import script_text
from portal.console.site.parameters import check_parameters

Record = Announcement | Size | Snippet | JobTemplate


def announcements() -> QuerySet[Announcement]:
    """Those that the scheduler announced follow its reservations, and cannot be edited."""
    return Announcement.objects.filter(from_scheduler=False)


def templates() -> QuerySet[JobTemplate]:
    """Personal ones, and those of projects, are not for staff to read."""
    return JobTemplate.objects.filter(site_wide=True)


def locked_site() -> Site:
    return Site.objects.select_for_update().first() or Site()


def check(row: Site | Record) -> None:
    """Also tidies the row's texts, so that a preview shows what would be saved."""
    if isinstance(row, JobTemplate):
        row.script = _tidy("script", row.script)
        _check_name_is_free(row)
    if isinstance(row, Snippet):
        row.apply, row.restore = _tidy("apply", row.apply), _tidy("restore", row.restore)
        check_parameters(row.parameters)
    if isinstance(row, Announcement):
        _check_years(row)
        _check_is_new(row)
    row.full_clean()


def save(row: Site | Record, actor: User) -> None:
    require_staff(actor)
    with atomic_or_conflict():
        check(row)
        before = stored_values(row)
        if isinstance(row, Size):
            row.is_proposed = False
        row.save()
        if changes := difference(before, stored_values(row)):
            action = AuditEvent.Action.RECORD_EDITED if before else AuditEvent.Action.RECORD_ADDED
            AuditEvent.record(actor, action, row, changes=changes)


def may_delete(row: Record) -> bool:
    return not (isinstance(row, Size) and row.is_proposed)


@transaction.atomic
def delete(row: Record, actor: User) -> None:
    require_staff(actor)
    if not may_delete(row):
        raise ValidationError(_("This size would be proposed again. Stop offering it instead."))
    record_deletion(actor, row)
    row.delete()


def _tidy(field: str, script: str) -> str:
    try:
        return script_text.tidy(script)
    except ValidationError as error:
        raise ValidationError({field: error.messages}) from None


def _check_name_is_free(template: JobTemplate) -> None:
    """Namesakes that are stored already can still be edited."""
    namesakes = templates().filter(cluster=template.cluster_id, name=template.name)
    if namesakes.exists() and not namesakes.filter(pk=template.pk).exists():
        raise ValidationError({"name": _("This cluster already has a template of this name.")})


def _check_years(announcement: Announcement) -> None:
    """A time at either end of the calendar has no date in some readers' zones, and would break their pages."""
    for field in ("starts_at", "ends_at"):
        moment = getattr(announcement, field)
        if moment and not 2000 <= moment.year <= 2999:
            raise ValidationError({field: _("Give a year from 2000 to 2999.")})


def _check_is_new(announcement: Announcement) -> None:
    """Two clicks on Save can arrive together."""
    same = {name: getattr(announcement, name) for name in ("cluster", "text", "starts_at", "ends_at")}
    if announcement.pk is None and announcements().filter(**same).exists():
        raise ValidationError(_("This announcement has been made already."))
