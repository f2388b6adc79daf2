"""A new student joins their supervisor's project, if it has a scheduler account of its own."""

from collections import Counter
from collections.abc import Collection

from django.db.models import F
from django.utils.translation import gettext as _

from accounts.approvals import memberships
from accounts.models import AccountRequest, Membership, Project, User
from accounts.models.project import lineage
from core.errors import Conflict


def choices(supervisor: User | None) -> list[Project]:
    """Those that they coordinate or work in. First comes the one with most of their students, then their own."""
    return _choices({supervisor.pk}).get(supervisor.pk, []) if supervisor else []


def _choices(supervisors: Collection[int]) -> dict[int, list[Project]]:
    levels = {f"level_{number}": F(path) for number, path in enumerate(lineage())}
    with_accounts = Project.objects.filter(accounts__is_for_partition=False, accounts__cluster__is_retired=False)
    projects = list(with_accounts.active().annotate(**levels).distinct()) if supervisors else []
    if not projects:
        return {}
    granted = Membership.objects.granted()
    named = set(User.objects.filter(pk__in=supervisors).values_list("pk", "coordinated_projects"))
    joined = set(granted.filter(user__in=supervisors).values_list("user", "project"))
    students = Counter(granted.filter(user__supervisor__in=supervisors).values_list("user__supervisor", "project"))

    def of(supervisor: int) -> list[Project]:
        def is_theirs(project: Project) -> bool:
            above = filter(None, (getattr(project, level) for level in levels))
            return (supervisor, project.pk) in joined or any((supervisor, pk) in named for pk in above)

        def rank(project: Project) -> tuple[int, bool, bool]:
            pair = (supervisor, project.pk)
            return -students[pair], pair not in joined, pair not in named

        return sorted(filter(is_theirs, projects), key=rank)

    return {supervisor: of(supervisor) for supervisor in supervisors}


def proposals(requests: Collection[AccountRequest]) -> dict[AccountRequest, Project | None]:
    """What approving each would join. An invitation, or the first of two approvers, has chosen already."""
    pending = [request for request in requests if request.state == AccountRequest.State.PENDING]
    offered = _choices({request.supervisor_id for request in pending if request.supervisor_id})

    def of(request: AccountRequest) -> Project | None:
        if request.state != AccountRequest.State.PENDING:
            return request.project
        is_chosen = request.enrolment_id or request.endorser_id or request.verifier_id
        projects = offered.get(request.supervisor_id or 0, [])
        return next((one for one in projects if not is_chosen or one.pk == request.project_id), None)

    return {request: of(request) for request in requests}


def proposed(request: AccountRequest) -> Project | None:
    return proposals([request])[request]


def require_choice(project: Project | None, supervisor: User | None) -> None:
    if project and project not in choices(supervisor):
        raise Conflict(_("%(project)s is not one of the supervisor's projects. Choose another.") % {"project": project})


def join(request: AccountRequest, user: User, actor: User, agreeing: Collection[User]) -> None:
    """The account's approval counts for the project only where it comes from someone who may decide that too."""
    if project := request.project:
        approvers = filter(None, (request.supervisor, actor, *agreeing))
        if any(project.is_managed_by(approver) for approver in approvers):
            memberships.add_newcomer(project, actor, user)
        else:
            memberships.request_access(project, user, request.purpose or str(request.supervisor))
