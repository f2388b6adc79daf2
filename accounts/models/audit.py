import json
import logging
from collections.abc import Iterable, Mapping
from typing import Any

from django.db import models, transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.user import User

logger = logging.getLogger("accounts.audit")

Changes = Mapping[str, tuple[Any, Any]]


class SearchableJSON(json.JSONEncoder):
    """Keeps accented letters as they are, so that a search finds an old name."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "ensure_ascii": False})


def action_choices() -> list[tuple[str, Any]]:
    """As a function, so that a new action needs no migration."""
    return AuditEvent.Action.choices


class AuditEvent(models.Model):
    """A decision, or something done on a cluster because of one. The database refuses to change a row."""

    class Action(models.TextChoices):
        ACCOUNT_REQUESTED = "account.requested", _("Account requested")
        ACCOUNT_APPROVED = "account.approved", _("Account approved")
        ACCOUNT_DECLINED = "account.declined", _("Account declined")
        ACCOUNT_ENDORSED = "account.endorsed", _("Account approved by one of two approvers")
        ACCOUNT_INVITED = "account.invited", _("Invited with a class")
        ACCOUNT_CLAIMED = "account.claimed", _("Existing account claimed")
        ACCOUNT_SUSPENDED = "account.suspended", _("Account suspended")
        ACCOUNT_EXPIRED = "account.expired", _("Account expired")
        ACCOUNT_REINSTATED = "account.reinstated", _("Account reinstated")
        ACCOUNT_OFFBOARDED = "account.offboarded", _("Offboarded")
        HOME_PLANNED = "home.planned", _("Copy of a home: planned")
        HOME_NOTICED = "home.noticed", _("Copy of a home: notice sent")
        HOME_COPIED = "home.copied", _("Copy of a home: made")
        HOME_FAILED = "home.failed", _("Copy of a home: failed")
        HOME_CALLED_OFF = "home.called_off", _("Copy of a home: cancellation requested")
        HOME_CANCELLED = "home.cancelled", _("Copy of a home: cancelled")
        END_SET = "end.set", _("Expiry date set")
        RENEWAL_REQUESTED = "renewal.requested", _("Renewal requested")
        RENEWAL_APPROVED = "renewal.approved", _("Renewal approved")
        RENEWAL_DECLINED = "renewal.declined", _("Renewal declined")
        REQUEST_ESCALATED = "request.escalated", _("Request escalated to staff")
        PROFESSOR_LISTED = "professor.listed", _("Professor verified")
        SUPERVISOR_CHANGED = "supervisor.changed", _("Supervisor changed")
        DELEGATE_SET = "delegate.set", _("Delegate chosen")
        REVIEW_STARTED = "review.started", _("Yearly review started")
        REVIEW_ENDED = "review.ended", _("Yearly review ended")
        GROUP_CONFIRMED = "review.confirmed", _("Group confirmed")
        PROJECT_SAVED = "project.saved", _("Project saved")
        PROJECT_ARCHIVED = "project.archived", _("Project archived")
        PROJECT_RESTORED = "project.restored", _("Project restored")
        FOLDER_ASKED = "folder.asked", _("Project folder requested")
        FOLDER_MADE = "folder.made", _("Project folder made")
        SHARE_ASKED = "share.asked", _("Folder shared")
        SHARE_ENDED = "share.ended", _("Folder no longer shared")
        MAIL_RETRIED = "mail.retried", _("E-mail retried")
        MAIL_TESTED = "mail.tested", _("Test e-mail sent")
        CHECKUP_ASKED = "checkup.asked", _("Health check started")
        KEY_ADDED = "key.added", _("SSH key added")
        KEY_REMOVED = "key.removed", _("SSH key removed")
        IDENTITY_LINKED = "identity.linked", _("Single sign-on linked")
        IDENTITY_UNLINKED = "identity.unlinked", _("Single sign-on unlinked")
        ADDRESS_PROPOSED = "address.proposed", _("E-mail address proposed")
        ADDRESS_WITHDRAWN = "address.withdrawn", _("Proposed e-mail address withdrawn")
        ADDRESS_CHANGED = "address.changed", _("E-mail address changed")
        CREDENTIALS_REVOKED = "credentials.revoked", _("Credentials revoked")
        TOTP_SET = "totp.set", _("Two-factor authentication enabled")
        TOTP_REMOVED = "totp.removed", _("Two-factor authentication disabled")
        ACCESS_EXPIRED = "access.expired", _("Project access expired")
        ACCESS_REQUESTED = "access.requested", _("Project access requested")
        ACCESS_APPROVED = "access.approved", _("Project access approved")
        ACCESS_DECLINED = "access.declined", _("Project access declined")
        ACCESS_WITHDRAWN = "access.withdrawn", _("Project access withdrawn")
        ACCESS_REVOKED = "access.revoked", _("Project access revoked")
        ACCESS_ACTIVE = "access.active", _("Project access verified")
        LOGIN_REQUESTED = "login.requested", _("Login requested")
        LOGIN_APPROVED = "login.approved", _("Login approved")
        LOGIN_DECLINED = "login.declined", _("Login declined")
        LOGIN_ASSIGNED = "login.assigned", _("Login assigned")
        LOGIN_OWNED = "login.owned", _("Login ownership verified")
        LOGIN_KEPT = "login.kept", _("Old link kept")
        LOGIN_DOUBTED = "login.doubted", _("Old link: verification requested")
        RUNS_CONFIRMED = "login.runs_confirmed", _("Owner of earlier runs confirmed")
        LOGIN_UNDONE = "login.undone", _("Login unlinked")
        LOGIN_HAS_POWER = "login.has_power", _("Elevated privileges found")
        LOGIN_CHANGED = "login.changed", _("Other login chosen")
        LOGIN_TAKEN = "login.taken", _("Login found taken")
        LOGIN_CREATED = "login.created", _("Unix account created")
        LOGIN_READY = "login.ready", _("Login verified")
        LOGIN_UPDATED = "login.updated", _("Unix account changed")
        LOGIN_CLOSED = "login.closed", _("Unix account locked")
        LOGIN_BY_HAND = "login.by_hand", _("Done manually")
        CLUSTER_IMPORTED = "cluster.imported", _("Existing accounts imported")
        IMPORT_UNDONE = "cluster.import_undone", _("Import undone")
        IMPORTED_INVITED = "cluster.invited", _("Imported people invited")
        DRIFT_ASKED = "drift.asked", _("Sync problem: fix requested")
        DRIFT_FIXED = "drift.fixed", _("Sync problem: fixed")
        GRANT_ADDED = "grant.added", _("Added to the scheduler")
        GRANT_BLOCKED = "grant.blocked", _("New jobs blocked")
        GRANT_REMOVED = "grant.removed", _("Removed from the scheduler")
        JOBS_CANCELLED = "jobs.cancelled", _("All their jobs cancelled")
        INTERVENTION_ASKED = "intervention.asked", _("Job or node action: requested")
        INTERVENTION_DONE = "intervention.done", _("Job or node action: done")
        INTERVENTION_FAILED = "intervention.failed", _("Job or node action: failed")
        TERMINAL_OPENED = "terminal.opened", _("Terminal opened")
        TERMINAL_CLOSED = "terminal.closed", _("Terminal closed")
        SESSION_STARTED = "session.started", _("Session started")
        SESSION_ENDED = "session.ended", _("Session ended")
        TOKEN_CREATED = "token.created", _("API token created")
        TOKEN_REVOKED = "token.revoked", _("API token revoked")
        PASSWORD_SET = "password.set", _("Password set")
        PROFILE_CHANGED = "profile.changed", _("Profile changed")
        ADMINISTRATOR_KEPT = "administrator.kept", _("Last administrator kept")
        RENEWAL_WITHDRAWN = "renewal.withdrawn", _("Renewal withdrawn")
        RECORD_ADDED = "record.added", _("Record added")
        RECORD_EDITED = "record.edited", _("Record edited")
        RECORD_DELETED = "record.deleted", _("Record deleted")
        CLUSTER_SAVED = "cluster.saved", _("Cluster's settings saved")
        CLUSTER_OPENED = "cluster.opened", _("Cluster found to work")
        CLUSTER_RETIRED = "cluster.retired", _("Cluster retired")
        CLUSTER_BROUGHT_BACK = "cluster.brought_back", _("Cluster brought back")
        HOST_KEY_PINNED = "host_key.pinned", _("Host key confirmed")
        HOST_KEY_REFUSED = "host_key.refused", _("Host key changed")
        KEY_ROTATED = "key.rotated", _("Portal's key replaced")
        RESTORED = "restore.made", _("Backup restored")
        RESTORE_LINK_MADE = "restore.link_made", _("Restore: review link created")
        RESTORE_ACCEPTED = "restore.accepted", _("Restore: accepted")
        RESTORE_REFUSED = "restore.refused", _("Restore: refused")
        RESTORE_REVIEWED = "restore.reviewed", _("Restore reviewed")
        SITE_LOADED = "site.loaded", _("Site file loaded")

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    action = models.CharField(max_length=32, choices=action_choices)
    subject = models.TextField(help_text="As text, so that the row outlives what it is about.")
    subject_id = models.CharField(
        max_length=100,
        blank=True,
        default="",
        db_index=True,
        help_text="Such as accounts.user:7. No renaming moves it.",
    )
    detail = models.TextField(blank=True)
    changes = models.JSONField(
        default=dict, blank=True, encoder=SearchableJSON, help_text="For each field, its old and its new value."
    )

    class Meta:
        ordering = ["-at", "-pk"]
        indexes = [models.Index(fields=["action", "at"], name="audit_by_action")]

    def __str__(self) -> str:
        return f"{self.action}: {self.subject}"

    @classmethod
    def record(
        cls,
        actor: User | None,
        action: Action,
        subject: models.Model | str,
        detail: str = "",
        *,
        changes: Changes | None = None,
        people: Iterable[User | None] = (),
    ) -> None:
        """`actor` is None for an applicant, and for the portal itself.

        Pass the row as `subject`, not its name. The event is then filed under the row's id, and under the person
        whom the row is or belongs to. `people` are any others whom it concerns.
        """
        is_row = isinstance(subject, models.Model)
        with transaction.atomic(savepoint=False):
            event = cls.objects.create(
                actor=actor,
                action=action,
                subject=name_of(subject),
                subject_id=id_of(subject) if is_row else "",  # type: ignore[arg-type]
                detail=detail,
                changes=changes or {},
            )
            ids = {_owner_of(subject), *(person.pk for person in people if person)}
            AuditedPerson.objects.bulk_create(AuditedPerson(event=event, person_id=pk) for pk in ids if pk)
        fields = {"actor": actor and actor.username, "action": action.value}
        transaction.on_commit(lambda: logger.info("%s: %s", action.value, event.subject, extra={"fields": fields}))


class AuditedPerson(models.Model):
    """Files an event under a person. It is a table apart, so that an event can be filed later without changing."""

    event = models.ForeignKey(AuditEvent, models.DO_NOTHING, related_name="people")
    person = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "event"], name="filed_once_for_each_person")]

    def __str__(self) -> str:
        return f"{self.event_id} for {self.person_id}"


def id_of(row: models.Model) -> str:
    return f"{row._meta.label_lower}:{row.pk}"


def name_of(subject: models.Model | str) -> str:
    """People, projects and clusters go by their short names, which no two share."""
    return subject.username if isinstance(subject, User) else str(getattr(subject, "slug", subject))


def _owner_of(subject: models.Model | str) -> int | None:
    if isinstance(subject, User):
        return subject.pk
    return getattr(subject, "user_id", None) or getattr(getattr(subject, "login", None), "user_id", None)
