"""What may have been revoked since the backup, without leaving a trace on any cluster.

The suggestion is to end what its owner can easily replace, and to keep what would lock everyone out.
"""

from collections.abc import Iterator
from functools import partial

from django.contrib.sessions.models import Session
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.audit.changes import audited
from accounts.auth import administrators, credentials
from accounts.auth.credentials import Credential
from accounts.mail.change_notices import tell_of_changes
from accounts.mail.outbox import queue_mail
from accounts.models import AccountRequest, ApiToken, AuditEvent, ExternalIdentity, Mail, Project, Restore, User
from clusters.models import Claim
from portal.review.items import Choice, Item, Kind, reason

Action = AuditEvent.Action

ROLE = Kind(
    "role",
    gettext_lazy("Roles"),
    gettext_lazy("Make an exception of anyone who has lost their role since the backup."),
    gettext_lazy("Keep them"),
    gettext_lazy("Remove them"),
    Choice.ACCEPT,
)
SIGN_IN = Kind(
    "sign_in",
    gettext_lazy("Passwords, e-mail addresses and single sign-on"),
    gettext_lazy(
        "They are as in the backup. Before you finish, revoke any that should no longer work on the person's page "
        "under People. Use change_address for any e-mail address that has changed since, because whoever reads "
        "that mailbox can set a password."
    ),
    gettext_lazy("Keep them"),
    gettext_lazy("End them, except your own; people set a new password by e-mail"),
    Choice.ACCEPT,
)
TOKEN = Kind(
    "token",
    gettext_lazy("API tokens"),
    gettext_lazy("The portal cannot tell which were revoked after the backup was made."),
    gettext_lazy("Let them work again"),
    gettext_lazy("Revoke them, and tell their owners"),
    Choice.REFUSE,
)
SESSION = Kind(
    "session",
    gettext_lazy("Browser sessions and e-mailed links"),
    gettext_lazy("People can sign in again, and ask for a new link."),
    gettext_lazy("Let them work again"),
    gettext_lazy("End them"),
    Choice.REFUSE,
)
INVITATION = Kind(
    "invitation",
    gettext_lazy("Invitations"),
    gettext_lazy("Each gives an account to whoever has its link, and may have been withdrawn since the backup."),
    gettext_lazy("Let them work again"),
    gettext_lazy("Withdraw them; their professor can invite them again"),
    Choice.REFUSE,
)
KINDS = (ROLE, SIGN_IN, TOKEN, SESSION, INVITATION)


def held(restore: Restore) -> Iterator[Item]:
    yield from _roles()
    yield Item(SIGN_IN, "passwords", detail=_("Everyone's password"), refuse=_end_passwords)
    if ExternalIdentity.objects.exists():
        yield Item(SIGN_IN, "identities", detail=_("Everyone's links to single sign-on"), refuse=_end_identities)
    tokens = ApiToken.objects.filter(created_at__lt=restore.restored_at).exclude(ends_on__lt=timezone.localdate())
    for token in tokens.select_related("user"):
        yield Item(TOKEN, token.pk, token.user, token.name, refuse=partial(_revoke_token, token))
    yield Item(SESSION, "browsers", detail=_("All browser sessions"), refuse=_end_sessions)
    yield Item(
        SESSION, "links", detail=_("All links for a password, renewal, e-mail address or claim"), refuse=_end_links
    )
    for row in AccountRequest.objects.filter(state=AccountRequest.State.INVITED, created_at__lt=restore.restored_at):
        yield Item(INVITATION, row.pk, detail=row.email, refuse=partial(_withdraw_invitation, row))


def tell_of_tokens(refused: list[Item]) -> None:
    """One mail to each owner, however many they had."""
    for person in dict.fromkeys(item.person for item in refused if item.kind is TOKEN):
        if person and User.objects.filter(pk=person.pk, is_active=True).exists():
            names = [item.detail for item in refused if item.kind is TOKEN and item.person == person]
            queue_mail(person.email, "restore/tokens_revoked.txt", caused_by="restore", names=names)


def _roles() -> Iterator[Item]:
    for name, flag, words in [
        ("admin", "is_staff", _("Administrator")),
        ("professor", "is_supervisor", _("Professor")),
    ]:
        for person in User.objects.filter(**{flag: True}):
            yield Item(ROLE, f"{name}/{person.username}", person, words, refuse=partial(_demote, person, flag))
    for project in Project.objects.prefetch_related("coordinators"):
        for person in project.coordinators.all():
            key, words = f"coordinator/{project.slug}/{person.username}", _("Coordinator of %s") % project
            yield Item(ROLE, key, person, words, refuse=partial(_remove_coordinator, project, person))
    away = User.objects.filter(delegate__isnull=False, delegate_until__gte=timezone.localdate())
    for person in away.select_related("delegate"):
        words = _("Delegate of %s") % person
        yield Item(ROLE, f"delegate/{person.username}", person.delegate, words, refuse=partial(_end_delegation, person))


def _demote(person: User, flag: str, actor: User | None) -> None:
    if flag == "is_staff":
        administrators.require_another(person)
    with audited(actor, Action.RECORD_EDITED, person, [flag]):
        User.objects.filter(pk=person.pk).update(**{flag: False})
    tell_of_changes(person, actor, {flag: (True, False)})


def _remove_coordinator(project: Project, person: User, actor: User | None) -> None:
    before = sorted(project.coordinators.values_list("username", flat=True))
    project.coordinators.remove(person)
    changes = {"coordinators": (before, [name for name in before if name != person.username])}
    AuditEvent.record(actor, Action.PROJECT_SAVED, project, reason(), changes=changes, people=[person])


def _end_delegation(person: User, actor: User | None) -> None:
    with audited(actor, Action.DELEGATE_SET, person, ["delegate", "delegate_until"]):
        User.objects.filter(pk=person.pk).update(delegate=None, delegate_until=None)


def _end_passwords(actor: User | None) -> None:
    for person in User.objects.all():
        if person != actor:
            credentials.end(person, [Credential.PASSWORD])


def _end_identities(actor: User | None) -> None:
    for person in User.objects.filter(identities__isnull=False).distinct():
        if person != actor:
            credentials.end(person, [Credential.IDENTITIES])


def _revoke_token(token: ApiToken, actor: User | None) -> None:
    if ApiToken.objects.filter(pk=token.pk).delete()[0]:
        AuditEvent.record(actor, Action.TOKEN_REVOKED, token, reason())


def _end_sessions(_actor: User | None) -> None:
    Session.objects.all().delete()


def _end_links(_actor: User | None) -> None:
    for person in User.objects.all():
        credentials.end_links(person)
    Claim.objects.all().delete()


def _withdraw_invitation(request: AccountRequest, actor: User | None) -> None:
    AuditEvent.record(actor, Action.ACCOUNT_DECLINED, request, f"{request.enrolment}: {request.email}")
    Mail.objects.filter(recipient=request.email, sent_at=None).delete()
    AccountRequest.objects.filter(pk=request.pk).delete()
