"""With whom a person may share. The portal has no directory of people, and sharing must not become one."""

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from accounts.models import Membership, Project, User
from clusters.models import Cluster, Login
from clusters.models.projects import groups_by_project
from clusters.snapshot.privacy import Sight

MOST_SUGGESTIONS = 200


def keeps_people_private(cluster: Cluster, user: User) -> bool:
    """A site that hides whose jobs run does not want its users listed either."""
    return not Sight(cluster, user).all_jobs or (cluster.hides_others_jobs and not user.is_staff)


def colleague_named(owner: Login, name: str) -> Login:
    """By the exact login. One that is closed gets the same answer as one that never was."""
    if colleague := _colleagues(owner).filter(name=name).first():
        return colleague
    raise ValidationError(_("Nobody else has a working login named %(name)s here.") % {"name": name})


def suggestions(owner: Login) -> list[str]:
    """Those whom the portal shows them anyway, and where the site keeps nobody private, their fellow members."""
    user = owner.user
    projects = Project.objects.coordinated_by(user)
    if not keeps_people_private(owner.cluster, user):
        projects = Project.objects.joined_by(user)
    known = Q(user__in=Membership.objects.granted().filter(project__in=projects).values("user"))
    known |= Q(user__supervisor=user) | Q(user__students=user) | Q(pk__in=owner.shares.values("colleague"))
    return list(_colleagues(owner).filter(known).values_list("name", flat=True).distinct()[:MOST_SUGGESTIONS])


def project_groups(owner: Login) -> dict[Project, str]:
    """The projects of which they are a member, and that have a Unix group there."""
    groups = dict(reversed(groups_by_project(owner.cluster)))
    projects = Project.objects.filter(pk__in=owner.user.memberships.granted().values("project"))
    return {project: groups[project.pk] for project in projects if project.pk in groups}


def _colleagues(owner: Login) -> QuerySet[Login]:
    return owner.cluster.logins.filter(state=Login.State.READY, user__is_active=True).exclude(pk=owner.pk)
