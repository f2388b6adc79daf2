"""What a folder's owner asks for. The worker does it, since a folder may hold millions of files."""

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import AuditEvent, Project, User
from clusters.models import Login
from clusters.routines import request_run
from files.paths import RemotePath
from storage.models import Share
from storage.sharing import recipients
from storage.sharing.people import ROUTINE
from storage.sharing.reach import read_reach

MAX_SHARES = 100

State = Share.State


def share_folder(place: RemotePath, *, colleague: str = "", project: Project | None = None, can_write: bool) -> Share:
    """Sharing it with the same people again changes what they may do, or tries again."""
    owner, recipient = place.login, _recipient(place.login, colleague, project)
    reach = read_reach(place)
    if reach.obstacle:
        raise ValidationError(reach.obstacle)
    with transaction.atomic():
        # A full lock would deadlock with someone who is sharing with this owner, whose row refers to it.
        Login.objects.select_for_update(no_key=True).get(pk=owner.pk)
        share = owner.shares.filter(path=reach.path, **recipient).first()
        if share is None and owner.shares.count() >= MAX_SHARES:
            raise ValidationError(_("You can have at most %(most)d shares. Remove one first.") % {"most": MAX_SHARES})
        share = share or Share(owner=owner, path=reach.path, **recipient)
        share.can_write, share.state, share.reason, share.problem = can_write, State.GIVING, {}, ""
        share.changed_at = share.due_at = timezone.now()
        share.save()
        _audit(share, AuditEvent.Action.SHARE_ASKED, "write" if can_write else "read")
        request_run(owner.cluster, ROUTINE)
    return share


@transaction.atomic
def take_back(share: Share, actor: User) -> None:
    """Its row goes once its entries have. One that has none on the cluster goes at once."""
    if share.owner.user != actor:
        raise PermissionDenied
    if not Share.objects.select_for_update().filter(pk=share.pk).first():
        return
    share.refresh_from_db()
    if share.is_given:
        _audit(share, AuditEvent.Action.SHARE_ENDED)
    if share.state in Share.ON_THE_CLUSTER:
        share.move(State.TAKING, reason={})
        request_run(share.owner.cluster, ROUTINE)
    else:
        share.delete()


def check_soon(owner: Login) -> None:
    """For when a folder is found missing."""
    if owner.shares.filter(state=State.ACTIVE).update(due_at=timezone.now()):
        request_run(owner.cluster, ROUTINE)


def _recipient(owner: Login, colleague: str, project: Project | None) -> dict[str, object]:
    if bool(colleague) == bool(project):
        raise ValidationError(_("Choose either a colleague or a project."))
    if project is None:
        return {"colleague": recipients.colleague_named(owner, colleague)}
    if group := recipients.project_groups(owner).get(project):
        return {"project": project, "group": group}
    raise ValidationError(_("You can share only with a project that you are a member of, and that has a Unix group."))


def _audit(share: Share, action: AuditEvent.Action, detail: str = "") -> None:
    user = share.owner.user
    AuditEvent.record(user, action, share, detail, people=[user])
