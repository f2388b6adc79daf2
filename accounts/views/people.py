"""A supervisor's people, and everyone for staff."""

from datetime import date

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import F, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods

from accounts.approvals import lifecycle, supervision
from accounts.auth import addresses, credentials, second_factor
from accounts.authentication import SignedInRequest
from accounts.forms.fields import is_id
from accounts.forms.people import AddressForm, EndForm, RevocationForm, SupervisorForm, SuspensionForm
from accounts.forms.ticked import TickedEndForm
from accounts.models import Enrolment, User
from core.refusals import shown_in

PAGE_SIZE = 50
SHOWN_CLASSES = 20
STANDINGS = {
    "open": Q(is_active=True),
    "expired": Q(is_active=False, is_suspended=False),
    "suspended": Q(is_suspended=True),
}


@require_http_methods(["GET", "HEAD", "POST"])
def people(request: SignedInRequest) -> HttpResponse:
    everyone, form = _managed(request.user), TickedEndForm(request.POST or None)
    ticked = [pk for pk in request.POST.getlist("person") if is_id(pk)]
    if form.is_valid():
        chosen = everyone.filter(pk__in=ticked[:PAGE_SIZE]).exclude(pk=request.user.pk)
        _set_ends(request, list(chosen), form.cleaned_data["ends_on"])
        return redirect(request.get_full_path())
    words = request.GET.get("q", "").replace("\0", "").strip()[:200]
    found = everyone.filter(
        Q(name__icontains=words) | Q(email__icontains=words) | Q(username__icontains=words) if words else Q(),
        STANDINGS.get(request.GET.get("state", ""), Q()),
    )
    found = found.select_related("supervisor").order_by("-is_active", F("ends_on").asc(nulls_last=True), "name", "pk")
    context = {
        "page": Paginator(found, PAGE_SIZE).get_page(request.GET.get("page")),
        "form": form,
        "ticked": list(map(int, ticked)),
        "classes": Enrolment.objects.visible_to(request.user)[:SHOWN_CLASSES],
    }
    return render(request, "accounts/people.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def person(request: SignedInRequest, pk: int) -> HttpResponse:
    actor, step = request.user, request.POST.get("step")
    person = get_object_or_404(User.objects.managed_by(actor), pk=pk)
    end = EndForm(request.POST if step == "end" else None, initial={"ends_on": person.ends_on})
    handover = SupervisorForm(request.POST if step == "supervisor" else None, initial={"supervisor": person.supervisor})
    suspension = SuspensionForm(request.POST if step == "suspend" else None)
    revocation = RevocationForm(request.POST if step == "revoke" else None)
    address = AddressForm(request.POST if step == "address" else None)
    if end.is_valid():
        lifecycle.set_end(person, actor, **end.cleaned_data)
    elif handover.is_valid():
        with shown_in(handover):
            supervision.hand_over(person, actor, **handover.cleaned_data)
    elif suspension.is_valid():
        lifecycle.suspend(person, actor, **suspension.cleaned_data)
    elif revocation.is_valid():
        credentials.revoke(person, actor, **revocation.cleaned_data)
    elif address.is_valid():
        with shown_in(address, "address"):
            addresses.propose(person, actor, **address.cleaned_data)
    elif step == "keep-address":
        addresses.withdraw(person, actor)
    elif step == "reinstate":
        lifecycle.reinstate(person, actor)
    elif step == "second-factor":
        if person == actor:
            raise PermissionDenied(_("Turn off your own two-factor authentication on your profile."))
        second_factor.remove(person, actor)
    if step and not any(form.errors for form in (end, handover, suspension, revocation, address)):
        messages.success(request, _what_was_done(step, person))
        return redirect(person if actor.is_staff or person.supervisor == actor else "people")
    context = {
        "person": person,
        "memberships": person.memberships.open().select_related("project"),
        "end": end,
        "handover": handover,
        "suspension": suspension,
        "revocation": revocation,
        "address": address,
        "address_change": addresses.waiting_for(person) if actor.is_staff else None,
    }
    return render(request, "accounts/person.html", context)


def _what_was_done(step: str, person: User) -> str:
    words = {
        "suspend": _("%(person)s is suspended. This page shows when each cluster has locked their account."),
        "reinstate": _("%(person)s is reinstated. This page shows when each cluster has opened their account."),
        "revoke": _("The selected credentials are revoked, and %(person)s will be notified."),
        "address": _("The e-mail address is proposed. It takes effect once %(person)s has confirmed it."),
        "keep-address": _("%(person)s keeps their e-mail address."),
        "second-factor": _("%(person)s now signs in without two-factor authentication."),
    }
    return words[step] % {"person": person} if step in words else _("Saved.")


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
