import uuid

from django.core.exceptions import PermissionDenied, ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import AuditEvent, Project, User
from clusters.models import Cluster
from clusters.models.cluster import ClusterQuerySet, Identity
from clusters.models.projects import check_group, groups_by_project
from clusters.routines import request_run
from core.errors import Conflict, atomic_or_conflict
from storage.models import ProjectFolder
from storage.project_folders.making import ROUTINE

TAGS = uuid.UUID("6f1d0c0e-52b7-4c5a-9a53-0d3c6b1f7e42")


def clusters_with_folders() -> ClusterQuerySet:
    """Those on which the helper can be asked."""
    return Cluster.objects.taking_logins().exclude(helper="").exclude(identity=Identity.SHARED)


def group_of(project: Project, cluster: Cluster) -> str:
    """Empty if it has none there."""
    return next((group for project_id, group in groups_by_project(cluster) if project_id == project.pk), "")


def ask_for_folder(project: Project, cluster: Cluster, actor: User, name: str = "", group: str = "") -> ProjectFolder:
    """Asking again tries again. Only staff name a group, since its members and the project's become the same."""
    if not project.is_managed_by(actor) or (group and not actor.is_staff):
        raise PermissionDenied
    if not clusters_with_folders().filter(pk=cluster.pk).exists():
        raise Conflict(_("Project folders need the provisioning helper, and a login for each person."))
    with atomic_or_conflict():
        project.lock()
        if project.is_archived:
            raise Conflict(_("%(project)s is archived.") % {"project": project})
        folder = project.folders.filter(cluster=cluster).first() or _new(project, cluster)
        if folder.state == ProjectFolder.State.READY:
            raise Conflict(_("This project already has its folder, %(path)s.") % {"path": folder.path})
        if not folder.path:
            _choose(folder, name or folder.name, group or group_of(project, cluster))
        folder.state, folder.problem, folder.changed_at = ProjectFolder.State.WANTED, "", timezone.now()
        folder.save()
        AuditEvent.record(actor, AuditEvent.Action.FOLDER_ASKED, project, str(folder))
        request_run(cluster, ROUTINE)
    return folder


def _new(project: Project, cluster: Cluster) -> ProjectFolder:
    """The tag is not random, so that a portal restored from an older backup gets the same folder back."""
    tag = uuid.uuid5(TAGS, f"{project.pk} {project.slug}")
    return ProjectFolder(project=project, cluster=cluster, name=project.slug, tag=tag)


def _choose(folder: ProjectFolder, name: str, group: str) -> None:
    folder.name, folder.asked_group = name, group
    try:
        folder.clean_fields(exclude=["group"])
    except ValidationError as error:
        raise ValidationError(error.messages) from None
    if folder.cluster.project_folders.filter(name=name).exclude(pk=folder.pk).exists():
        raise ValidationError(_("Another project's folder has this name."))
    if name not in folder.project.slugs and Project.objects.known_as(name.lower()).exclude(pk=folder.project_id):
        raise ValidationError(_("That is another project's short name."))
    if group:
        check_group(folder.cluster, folder.project_id, group)
