"""Keeping scripts: drafts, which are kept for their author, and templates, which may be shared."""

import uuid

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.audit.changes import difference, record_deletion, stored_values
from accounts.models import AuditEvent, Project, User
from jobs.models import Draft, JobTemplate
from jobs.submission import script_text

KEPT_DRAFTS = 20
MAX_TEMPLATES = 200
SITE_WIDE_AUDITED = ("name", "description", "script")


@transaction.atomic
def save_draft(draft: Draft) -> None:
    """If another tab has saved it since this one was opened, this one's becomes a draft of its own."""
    stored = Draft.objects.filter(pk=draft.pk).defer("script").first()
    if stored and stored.user_id != draft.user_id:
        raise PermissionDenied
    if stored and stored.opened_at != draft.opened_at and stored.saved_at > draft.opened_at:
        draft.id = uuid.uuid5(draft.id, str(draft.opened_at))
        return save_draft(draft)
    draft.saved_at = timezone.now()
    draft.save(force_update=stored is not None)
    if stored is None:
        Draft.objects.filter(pk__in=list(draft.user.drafts.values_list("pk", flat=True)[KEPT_DRAFTS:])).delete()
    return None


@transaction.atomic
def save_template(template: JobTemplate, actor: User) -> None:
    """It replaces the actor's own template of that name and audience."""
    may_share = not template.project or Project.objects.joined_by(actor).filter(pk=template.project.pk).exists()
    if not may_share or (template.site_wide and not actor.is_staff):
        raise PermissionDenied(_("You may not share a template so widely."))
    own = JobTemplate.objects.filter(owner=actor, cluster=template.cluster)
    replaced = own.filter(name=template.name, project=template.project, site_wide=template.site_wide)
    before = replaced.values(*SITE_WIDE_AUDITED).first() or {}
    template.pk = replaced.values_list("pk", flat=True).first()
    replaced.delete()
    if own.count() >= MAX_TEMPLATES:
        raise ValidationError(_("You have %(most)d templates already. Delete one first.") % {"most": MAX_TEMPLATES})
    template.owner, template.script = actor, script_text.tidy(template.script)
    template.save()
    if template.site_wide and (changes := difference(before, stored_values(template, SITE_WIDE_AUDITED))):
        action = AuditEvent.Action.RECORD_EDITED if before else AuditEvent.Action.RECORD_ADDED
        AuditEvent.record(actor, action, template, changes=changes)


def may_delete(template: JobTemplate, actor: User) -> bool:
    if template.project and template.project.is_managed_by(actor):
        return True
    return template.owner == actor or (template.site_wide and actor.is_staff)


@transaction.atomic
def delete_template(template: JobTemplate, actor: User) -> None:
    if not may_delete(template, actor):
        raise PermissionDenied(
            _("Only its author, or a manager of the group that it is shared with, may delete a template.")
        )
    if template.site_wide:
        record_deletion(actor, template)
    elif template.project:  # Its script is for the project's members, and staff read the log.
        AuditEvent.record(
            actor, AuditEvent.Action.RECORD_DELETED, template, template.project.slug, people=[template.owner]
        )
    template.delete()
