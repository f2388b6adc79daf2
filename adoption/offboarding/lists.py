"""Who may have left: dormant people and those with no supervisor. A third list has those who were offboarded."""

from collections.abc import Iterable
from datetime import timedelta

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Prefetch, Q, QuerySet
from django.db.models.functions import Lower
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods, require_safe

from accounts.authentication import SignedInRequest
from accounts.forms.fields import is_id
from accounts.forms.people import SupervisorForm
from accounts.models import User
from accounts.people import editing, listing
from adoption.activity import with_last_activity
from clusters.models import Cluster, Login
from core.editing import sent_once
from core.refusals import shown_in
from core.sorting import sort_by
from core.spreadsheets import csv_download
from core.staff import staff_only

PAGE_SIZE = 100
USUAL_DAYS = 180
THRESHOLDS = (30, 90, 180, 365, 730)
BY_KNOWLEDGE = {"yes": ~Q(last_active_on=None), "no": Q(last_active_on=None)}
COLUMNS = {"name": "lower_name", "active": "last_active_on", "supervisor": "supervisor__name"}


def dormant(days: int) -> QuerySet[User]:
    """Someone of whom nothing is known is listed too, unless the portal made their account within those days."""
    since = timezone.now() - timedelta(days=days)
    was_here_before = Exists(Login.objects.filter(user=OuterRef("pk"), origin=Login.Origin.LINKED))
    unknown = Q(last_active_on=None) & (Q(date_joined__lt=since) | was_here_before)
    return _active().filter(Q(last_active_on__lt=timezone.localdate(since)) | unknown)


def unsupervised() -> QuerySet[User]:
    """One who has left, or is no longer listed, counts as none. Professors and administrators need none."""
    people = _active().filter(is_supervisor=False, is_staff=False)
    return people.exclude(supervisor__is_active=True, supervisor__is_supervisor=True)


def _active() -> QuerySet[User]:
    return with_last_activity(User.objects.filter(is_active=True))


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def dormant_people(request: SignedInRequest) -> HttpResponseBase:
    try:
        days = forms.IntegerField(min_value=1, max_value=36500).clean(request.GET.get("days"))
    except forms.ValidationError:
        days = USUAL_DAYS
    people = dormant(days).filter(BY_KNOWLEDGE.get(request.GET.get("known", ""), Q()))
    knowledge = [("yes", _("Only known")), ("no", _("Only unknown"))]
    return _list(request, "dormant", people, days=days, thresholds=sorted({*THRESHOLDS, days}), knowledge=knowledge)


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def unsupervised_people(request: SignedInRequest) -> HttpResponseBase:
    return _list(request, "unsupervised", unsupervised())


@require_safe
@staff_only
def offboarded_people(request: SignedInRequest) -> HttpResponse:
    people = listing.narrow(User.objects.filter(offboarding__isnull=False), request.GET.get("q", ""))
    logins = Login.objects.select_related("cluster", "closure")
    people = people.select_related("offboarding").order_by("-offboarding__created_at")
    people = people.prefetch_related(Prefetch("logins", logins), "logins__home_copies")
    page = Paginator(people, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "adoption/offboarded.html", {"page": page, "tab": "offboarded"})


def _list(request: SignedInRequest, tab: str, people: QuerySet[User], **context: object) -> HttpResponseBase:
    ticked = [int(pk) for pk in request.POST.getlist("person") if is_id(pk)][:PAGE_SIZE]
    form = SupervisorForm(request.POST if request.POST and "offboard" not in request.POST else None)
    if request.POST and (done := _act(request, ticked, form)):
        return done
    found = listing.narrow(people, request.GET.get("q", "")).alias(lower_name=Lower("name"))
    found = found.select_related("supervisor").prefetch_related("logins")
    found = sort_by(request, found.order_by(F("last_active_on").asc(nulls_last=True), "lower_name", "pk"), COLUMNS)
    if "csv" in request.GET:
        header = ["username", "name", "email", "logins", "supervisor", "last_active_on"]
        return csv_download(tab, header, _rows(found))
    context |= {"page": Paginator(found, PAGE_SIZE).get_page(request.GET.get("page")), "tab": tab}
    context |= {"form": form, "ticked": ticked, "clusters": Cluster.objects.connected().select_related("shell_log")}
    return render(request, "adoption/people_to_check.html", context)


def _act(request: SignedInRequest, ticked: list[int], form: SupervisorForm) -> HttpResponse | None:
    """Gives None if the form has to be corrected."""
    by_id = User.objects.filter(is_active=True).exclude(pk=request.user.pk).in_bulk(ticked)
    chosen = [by_id[pk] for pk in dict.fromkeys(ticked) if pk in by_id]
    if not chosen:
        messages.warning(request, _("Nobody was selected, so nothing was changed."))
        return redirect(request.get_full_path())
    if "offboard" in request.POST:
        then = ",".join(str(person.pk) for person in chosen[1:])
        return redirect(reverse("offboard", args=[chosen[0].pk], query={"then": then} if then else None))
    if form.is_valid():
        with shown_in(form, "supervisor"), transaction.atomic():
            for person in chosen:
                editing.change_person(person, request.user, supervisor=form.cleaned_data["supervisor"])
    if form.errors:
        return None
    words = ngettext("The supervisor of %d person is set.", "The supervisor of %d people is set.", len(chosen))
    messages.success(request, words % len(chosen))
    return redirect(request.get_full_path())


def _rows(people: QuerySet[User]) -> Iterable[list[str]]:
    for person in people.iterator(1000):
        logins = " ".join(dict.fromkeys(login.name for login in person.logins.all()))
        supervisor = person.supervisor.username if person.supervisor else ""
        day = person.last_active_on or "unknown"  # type: ignore[attr-defined]
        yield [person.username, person.name, person.email, logins, supervisor, str(day)]
