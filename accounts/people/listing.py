"""The filters of People, which the page and the API share."""

from django.db.models import Exists, OuterRef, Q, QuerySet, TextChoices
from django.utils.translation import gettext_lazy as _

from accounts.models import Project, User
from accounts.people.finding import matching


class Role(TextChoices):
    ADMINISTRATOR = "administrator", _("Administrator")
    PROFESSOR = "professor", _("Professor")
    COORDINATOR = "coordinator", _("Coordinator")
    RESEARCHER = "researcher", _("Researcher")


class Standing(TextChoices):
    OPEN = "open", _("Active")
    EXPIRED = "expired", _("Expired")
    SUSPENDED = "suspended", _("Suspended")


COORDINATES = Q(Exists(Project.objects.filter(coordinators=OuterRef("pk"))))
ROLES: dict[str, Q] = {
    Role.ADMINISTRATOR: Q(is_staff=True),
    Role.PROFESSOR: Q(is_supervisor=True),
    Role.COORDINATOR: COORDINATES,
    Role.RESEARCHER: Q(is_staff=False, is_supervisor=False) & ~COORDINATES,
}
STANDINGS: dict[str, Q] = {
    Standing.OPEN: Q(is_active=True),
    Standing.EXPIRED: Q(is_active=False, is_suspended=False),
    Standing.SUSPENDED: Q(is_suspended=True),
}


def narrow(people: QuerySet[User], q: str = "", role: str = "", state: str = "") -> QuerySet[User]:
    """`q` is looked for in names, usernames, addresses and logins."""
    if q.strip():
        by_login = User.objects.filter(matching(q, ("logins__name",))).values("pk")
        people = people.filter(matching(q) | Q(pk__in=by_login))
    return people.filter(ROLES.get(role, Q()), STANDINGS.get(state, Q()))


def roles_of(person: User) -> list[Role]:
    """For many people, prefetch `coordinated_projects`."""
    held = {
        Role.ADMINISTRATOR: person.is_staff,
        Role.PROFESSOR: person.is_supervisor,
        Role.COORDINATOR: bool(person.coordinated_projects.all()),
    }
    return [role for role, is_held in held.items() if is_held] or [Role.RESEARCHER]
