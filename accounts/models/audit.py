import logging

from django.db import models, transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.user import User

logger = logging.getLogger("accounts.audit")


class AuditEvent(models.Model):
    """A decision, or something done on a cluster because of one. The database refuses to change a row."""

    class Action(models.TextChoices):
        ACCOUNT_REQUESTED = "account.requested", _("Account requested")
        ACCOUNT_APPROVED = "account.approved", _("Account approved")
        ACCOUNT_DECLINED = "account.declined", _("Account declined")
        ACCOUNT_ENDORSED = "account.endorsed", _("Account approved by one of two")
        ACCOUNT_INVITED = "account.invited", _("Invited with a class")
        ACCOUNT_CLAIMED = "account.claimed", _("Existing account claimed")
        ACCOUNT_SUSPENDED = "account.suspended", _("Account suspended")
        ACCOUNT_EXPIRED = "account.expired", _("Account expired")
        ACCOUNT_REINSTATED = "account.reinstated", _("Account reinstated")
        END_SET = "end.set", _("Last day set")
        RENEWAL_REQUESTED = "renewal.requested", _("Renewal requested")
        RENEWAL_APPROVED = "renewal.approved", _("Renewal approved")
        RENEWAL_DECLINED = "renewal.declined", _("Renewal declined")
        REQUEST_ESCALATED = "request.escalated", _("Request passed to staff")
        PROFESSOR_LISTED = "professor.listed", _("Professor verified")
        SUPERVISOR_CHANGED = "supervisor.changed", _("Supervisor changed")
        DELEGATE_SET = "delegate.set", _("Delegate chosen")
        PROJECT_SAVED = "project.saved", _("Project saved")
        KEY_ADDED = "key.added", _("SSH key added")
        KEY_REMOVED = "key.removed", _("SSH key removed")
        IDENTITY_LINKED = "identity.linked", _("Single sign-on linked")
        TOTP_SET = "totp.set", _("Second factor set up")
        TOTP_REMOVED = "totp.removed", _("Second factor removed")
        ACCESS_EXPIRED = "access.expired", _("Project access expired")
        ACCESS_REQUESTED = "access.requested", _("Project access requested")
        ACCESS_APPROVED = "access.approved", _("Project access approved")
        ACCESS_DECLINED = "access.declined", _("Project access declined")
        ACCESS_WITHDRAWN = "access.withdrawn", _("Project access withdrawn")
        ACCESS_REVOKED = "access.revoked", _("Project access revoked")
        ACCESS_ACTIVE = "access.active", _("Project access proven")
        LOGIN_ASSIGNED = "login.assigned", _("Login assigned")
        LOGIN_CHANGED = "login.changed", _("Other login chosen")
        LOGIN_TAKEN = "login.taken", _("Login found taken")
        LOGIN_CREATED = "login.created", _("Unix account created")
        LOGIN_READY = "login.ready", _("Login proven")
        LOGIN_UPDATED = "login.updated", _("Unix account changed")
        LOGIN_CLOSED = "login.closed", _("Unix account locked")
        LOGIN_BY_HAND = "login.by_hand", _("Done by hand")
        CLUSTER_IMPORTED = "cluster.imported", _("Existing accounts imported")
        DRIFT_ASKED = "drift.asked", _("Difference: fix asked")
        DRIFT_FIXED = "drift.fixed", _("Difference: fixed")
        GRANT_ADDED = "grant.added", _("Added to the scheduler")
        GRANT_BLOCKED = "grant.blocked", _("New jobs blocked")
        GRANT_REMOVED = "grant.removed", _("Removed from the scheduler")
        INTERVENTION_ASKED = "intervention.asked", _("Job or node: asked")
        INTERVENTION_DONE = "intervention.done", _("Job or node: done")
        INTERVENTION_FAILED = "intervention.failed", _("Job or node: not done")
        TOKEN_CREATED = "token.created", _("API token created")
        TOKEN_REVOKED = "token.revoked", _("API token revoked")
        RECORD_EDITED = "record.edited", _("Record edited")
        CLUSTER_SAVED = "cluster.saved", _("Cluster's connection saved")
        HOST_KEY_PINNED = "host_key.pinned", _("Host key confirmed")
        HOST_KEY_REFUSED = "host_key.refused", _("Host key changed")
        KEY_ROTATED = "key.rotated", _("Portal's key replaced")
        SITE_LOADED = "site.loaded", _("Site file loaded")

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    action = models.CharField(max_length=32, choices=Action)
    subject = models.TextField(help_text="As text, so that the row outlives what it is about.")
    detail = models.TextField(blank=True)

    class Meta:
        ordering = ["-at", "-pk"]
        indexes = [models.Index(fields=["action", "at"], name="audit_by_action")]

    def __str__(self) -> str:
        return f"{self.action}: {self.subject}"

    @classmethod
    def record(cls, actor: User | None, action: Action, subject: object, detail: str = "") -> None:
        """`actor` is None for an applicant, and for the portal itself."""
        cls.objects.create(actor=actor, action=action, subject=str(subject), detail=detail)
        fields = {"actor": actor and actor.username, "action": action.value}
        transaction.on_commit(lambda: logger.info("%s: %s", action.value, subject, extra={"fields": fields}))
