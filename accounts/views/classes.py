"""Inviting a class, and watching it arrive."""

import csv
import io
from contextlib import suppress
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods, require_POST

from accounts.authentication import SignedInRequest
from accounts.forms.decisions import FirstProjectForm
from accounts.forms.people import ClassForm
from accounts.mail import unsent
from accounts.models import AccountRequest, Enrolment, Site
from accounts.roster import Roster, enrolment, read_roster
from core.errors import Conflict
from core.sorting import sort_by

PAGE_SIZE = 100
SORTS = {"name": "name", "email": "email", "state": "state"}
STATES = {"invited": Q(state=AccountRequest.State.INVITED), "accepted": ~Q(state=AccountRequest.State.INVITED)}


@require_http_methods(["GET", "HEAD", "POST"])
def new_class(request: SignedInRequest) -> HttpResponse:
    user = request.user
    if not (user.is_staff or user.is_supervisor):
        raise PermissionDenied(_("This page is for professors and administrators."))
    initial = {
        "supervisor": user if user.is_supervisor else None,
        "ends_on": request.GET.get("ends_on") or Site.current().usual_end,
        "name": request.GET.get("name"),
    }
    form = ClassForm(request.POST or None, request.FILES or None, initial=initial)
    form.fields["supervisor"].disabled = not user.is_staff
    context: dict[str, object] = {"form": form}
    if form.is_valid():
        data, roster = form.cleaned_data, read_roster(form.content)
        earlier = AccountRequest.objects.filter(enrolment__supervisor=data["supervisor"], enrolment__name=data["name"])
        latest = earlier.last()
        project_form = FirstProjectForm(request.POST, data["supervisor"], latest.project if latest else None)
        if "send" in request.POST and roster.people and project_form.is_acceptable:
            row, steps = enrolment.enrol(
                user, data["supervisor"], data["name"], roster.people, data["ends_on"], **project_form.terms
            )
            count = sum(step.outcome == "invite" for step in steps)
            messages.success(request, ngettext("%d invitation is queued.", "%d invitations are queued.", count) % count)
            return redirect(row)
        steps = enrolment.plan(roster.people)
        context |= {
            "roster": roster,
            "project_form": project_form,
            "steps": steps,
            "to_invite": sum(step.outcome == "invite" for step in steps),
            "previewed": _as_csv(roster),
        }
    return render(request, "accounts/class_new.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def progress(request: SignedInRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Enrolment.objects.visible_to(request.user), pk=pk)
    if request.method == "POST":
        _withdraw_selected(request, row)
        return redirect(request.get_full_path())
    students = sort_by(request, _matching(row, request.GET).order_by("name", "email"), SORTS)
    students = students.select_related("user").prefetch_related("user__logins")
    unready = row.requests.filter(user__logins__state__in=["wanted", "taken", "exists"])
    counts = row.requests.aggregate(
        invited=Count("pk"),
        accepted=Count("pk", filter=~Q(state=AccountRequest.State.INVITED)),
        ready=Count("pk", filter=Q(user__isnull=False) & ~Q(pk__in=unready.values("pk"))),
    )
    page = Paginator(students, PAGE_SIZE).get_page(request.GET.get("page"))
    mails = unsent.invitations(page)
    context = {
        "class": row,
        "counts": counts,
        "states": [("invited", _("Invited")), ("accepted", _("Accepted"))],
        "latest": row.requests.last(),
        "page": page,
        "rows": [(student, mails.get(student.email)) for student in page],
    }
    return render(request, "accounts/class.html", context)


def _matching(row: Enrolment, query: QueryDict) -> QuerySet[AccountRequest]:
    students = row.requests.filter(STATES.get(query.get("state", ""), Q()))
    if words := query.get("q", "").replace("\0", "").strip()[:200]:
        students = students.filter(Q(name__icontains=words) | Q(email__icontains=words) | Q(login__icontains=words))
    return students


def _withdraw_selected(request: SignedInRequest, row: Enrolment) -> None:
    selected, count = set(request.POST.getlist("invitation")), 0
    for invitation in row.requests.filter(state=AccountRequest.State.INVITED):
        if str(invitation.pk) in selected:
            with suppress(Conflict):
                enrolment.withdraw_invitation(invitation, request.user)
                count += 1
    if count:
        words = ngettext("%d invitation is withdrawn.", "%d invitations are withdrawn.", count)
        messages.success(request, words % count)
    if not selected:
        messages.warning(request, _("Select at least one invitation first."))
    elif count < len(selected):
        messages.warning(request, _("Some had been accepted or withdrawn meanwhile, and stay as they were."))


@require_POST
def withdraw(request: SignedInRequest, pk: UUID) -> HttpResponse:
    invitations = AccountRequest.objects.filter(enrolment__in=Enrolment.objects.visible_to(request.user))
    invitation = get_object_or_404(invitations, pk=pk)
    if invitation.state == AccountRequest.State.INVITED:
        enrolment.withdraw_invitation(invitation, request.user)
        messages.success(request, _("The invitation is withdrawn."))
    assert invitation.enrolment
    return redirect(invitation.enrolment)


def _as_csv(roster: Roster) -> str:
    """The preview carries its own people to the next step, so that exactly those are invited."""
    text = io.StringIO()
    csv.writer(text).writerows([("name", "email"), *((person.name, person.email) for person in roster.people)])
    return text.getvalue()
