from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from django.views.decorators.http import require_http_methods, require_safe

from accounts.approvals import memberships
from accounts.authentication import SignedInRequest
from accounts.forms.decisions import AccessRequestForm, AddMembersForm
from accounts.models import Membership, Project, User
from accounts.models.audit import id_of
from core.editing import sent_once
from core.sorting import sort_by

PAGE_SIZE = 100
LONGEST_SEARCH = 200
SHOWN = [("mine", gettext_lazy("My projects")), ("archived", gettext_lazy("Archived projects"))]
MEMBER_COLUMNS = {"name": "user__name", "state": "state", "since": "created_at", "expiry": "ends_on"}
MEMBER_STATES = [("all", gettext_lazy("Past and present")), *Membership.State.choices]


@require_safe
def projects(request: SignedInRequest) -> HttpResponse:
    found, columns = _projects_wanted(request), {"name": "name"}
    if request.user.is_staff:
        found = found.annotate(
            member_count=Count("memberships", filter=Q(memberships__state__in=Membership.GRANTED)),
            request_count=Count("memberships", filter=Q(memberships__state=Membership.State.PENDING)),
        )
        columns |= {"members": "member_count", "requests": "request_count"}
    found = sort_by(request, found, columns, "name").prefetch_related(
        "coordinators", "partitions", "accounts", "parent"
    )
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    latest = {membership.project_id: membership for membership in request.user.memberships.order_by("created_at")}
    coordinated = set(Project.objects.coordinated_by(request.user).values_list("pk", flat=True))
    rows = [(project, latest.get(project.pk), project.pk in coordinated) for project in page]
    return render(request, "accounts/projects.html", {"page": page, "rows": rows, "shown": SHOWN})


def _projects_wanted(request: SignedInRequest) -> QuerySet[Project]:
    shown = request.GET.get("show")
    found = Project.objects.joined_by(request.user) if shown == "mine" else Project.objects.all()
    found = found.filter(archived_at__isnull=shown != "archived")
    if words := _search_words(request):
        is_coordinated = Exists(User.objects.filter(coordinated_projects=OuterRef("pk"), name__icontains=words))
        by_list = Project.objects.filter(
            Q(partitions__name__icontains=words)
            | Q(accounts__name__icontains=words)
            | Q(former_slugs__slug__icontains=words)
        )
        by_text = Q(name__icontains=words) | Q(slug__icontains=words) | Q(description__icontains=words)
        return found.filter(by_text | Q(is_coordinated) | Q(pk__in=by_list.values("pk")))
    return found


@require_http_methods(["GET", "HEAD", "POST"])
@sent_once
def project(request: SignedInRequest, slug: str) -> HttpResponse:
    project = get_object_or_404(Project.objects.known_as(slug).prefetch_related("partitions", "accounts"))
    if project.slug != slug and request.method != "POST":
        return redirect(project.get_absolute_url() + (f"?{request.GET.urlencode()}" if request.GET else ""))
    is_adding, manages = "add" in request.POST, project.is_managed_by(request.user)
    form = AccessRequestForm(None if is_adding else request.POST or None)
    if form.is_valid():
        membership = memberships.request_access(project, request.user, form.cleaned_data["reason"])
        messages.success(request, _("Your request is saved. You will get an e-mail when it is decided."))
        return redirect(membership)
    if is_adding and not manages:
        raise PermissionDenied
    additions = AddMembersForm(request.POST if is_adding else None)
    if additions.is_valid():
        _add_members(request, project, additions)
        return redirect(project)
    context = {
        "project": project,
        "parts": project.children.all() if project.is_archived else project.children.active(),
        "subject_id": id_of(project),
        "form": form,
        "additions": additions,
        "mine": project.memberships.filter(user=request.user).first(),
        "manages": manages,
        "states": MEMBER_STATES,
        "page": manages and Paginator(_members(request, project), PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "accounts/project.html", context)


def _members(request: SignedInRequest, project: Project) -> QuerySet[Membership]:
    """An archived project has only past members."""
    rows, state = project.memberships.select_related("user"), request.GET.get("state")
    if state in Membership.State.values:
        rows = rows.filter(state=state)
    elif state != "all" and not project.is_archived:
        rows = rows.filter(state__in=Membership.OPEN)
    if words := _search_words(request):
        rows = rows.filter(
            Q(user__name__icontains=words) | Q(user__username__icontains=words) | Q(user__email__icontains=words)
        )
    return sort_by(request, rows.order_by("-state", "user__name", "pk"), MEMBER_COLUMNS)


def _search_words(request: SignedInRequest) -> str:
    return request.GET.get("q", "").strip()[:LONGEST_SEARCH]


def _add_members(request: SignedInRequest, project: Project, form: AddMembersForm) -> None:
    count = 0
    for person in form.cleaned_data["people"]:
        if person == request.user:
            messages.warning(request, _("You cannot add yourself. Request access, and another approver will decide."))
        elif not project.memberships.granted().filter(user=person).exists():
            memberships.add_member(project, request.user, person, form.cleaned_data["ends_on"])
            count += 1
    messages.info(request, ngettext("%d member was added.", "%d members were added.", count) % count)
