"""A supervisor's people, and everyone for staff."""

from datetime import date

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods

from accounts.approvals import lifecycle
from accounts.authentication import SignedInRequest
from accounts.forms.fields import is_id
from accounts.forms.people import NewPersonForm, PersonChangeForm
from accounts.forms.ticked import TickedEndForm
from accounts.models import Enrolment, Site, User
from accounts.people import editing, listing
from core.editing import sent_once
from core.refusals import shown_by_field
from core.sorting import sort_by
from core.staff import staff_only

PAGE_SIZE = 50
SHOWN_CLASSES = 20
COLUMNS = {"name": "lower_name", "state": "is_active", "ends": "ends_on", "supervisor": "supervisor__name"}


@require_http_methods(["GET", "HEAD", "POST"])
@sent_once
def people(request: SignedInRequest) -> HttpResponse:
    everyone, form = _managed(request.user), TickedEndForm(request.POST or None)
    ticked = [pk for pk in request.POST.getlist("person") if is_id(pk)]
    if form.is_valid():
        chosen = everyone.filter(pk__in=ticked[:PAGE_SIZE]).exclude(pk=request.user.pk)
        _set_ends(request, list(chosen), form.cleaned_data["ends_on"])
        return redirect(request.get_full_path())
    found = listing.narrow(everyone, **{name: request.GET.get(name, "") for name in ("q", "role", "state")})
    found = found.select_related("supervisor").prefetch_related("coordinated_projects").alias(lower_name=Lower("name"))
    soonest_first = found.order_by("-is_active", F("ends_on").asc(nulls_last=True), "name", "pk")
    context = {
        "page": Paginator(sort_by(request, soonest_first, COLUMNS), PAGE_SIZE).get_page(request.GET.get("page")),
        "form": form,
        "ticked": list(map(int, ticked)),
        "roles": listing.Role.choices,
        "standings": listing.Standing.choices,
        "classes": Enrolment.objects.visible_to(request.user)[:SHOWN_CLASSES],
    }
    return render(request, "accounts/people.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def new_person(request: SignedInRequest) -> HttpResponse:
    form = NewPersonForm(request.POST or None, initial={"ends_on": Site.current().usual_end})
    if form.is_valid():
        with shown_by_field(form):
            person = editing.add_person(request.user, **form.cleaned_data)
            words = _("%(person)s is added, and an e-mail with a link to set their password is queued.")
            messages.success(request, words % {"person": person})
            return redirect(person)
    return render(request, "accounts/person_edit.html", {"form": form})


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def edit_person(request: SignedInRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    form = PersonChangeForm(initial=_stored(person))
    if request.method == "POST":
        with transaction.atomic():
            form = PersonChangeForm(request.POST, initial=_stored(editing.locked(pk)))
            if form.is_valid():
                with shown_by_field(form):
                    person = editing.change_person(person, request.user, **form.cleaned_data)
                    messages.success(request, _("Saved."))
                    has_stepped_down = person == request.user and not person.is_staff
                    return redirect("home" if has_stepped_down else person)
    return render(request, "accounts/person_edit.html", {"form": form, "person": person})


def _stored(person: User) -> dict[str, object]:
    return {name: getattr(person, name) for name in editing.EDITABLE}


def _set_ends(request: SignedInRequest, chosen: list[User], ends_on: date | None) -> None:
    if not chosen:
        messages.warning(request, _("Nobody was selected, so nothing was changed."))
        return
    for person in chosen:
        lifecycle.set_end(person, request.user, ends_on)
    if ends_on:
        words = ngettext("The expiry date of %d person is set.", "The expiry date of %d people is set.", len(chosen))
    else:
        words = ngettext("%d person now has no expiry date.", "%d people now have no expiry date.", len(chosen))
    messages.success(request, words % len(chosen))


def _managed(user: User) -> QuerySet[User]:
    if not (user.is_staff or user.is_supervisor):
        raise PermissionDenied(_("This page is for professors and administrators."))
    return User.objects.managed_by(user)
