"""One person's page, for their supervisor and for staff. Each of its forms names its `step`."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet
from django.forms import Form
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from accounts.approvals import lifecycle, supervision
from accounts.auth import addresses, credentials, second_factor, single_sign_on
from accounts.authentication import SignedInRequest
from accounts.forms.fields import is_id
from accounts.forms.people import AddressForm, EndForm, HandoverForm, RevocationForm, SuspensionForm
from accounts.models import AuditedPerson, AuditEvent, User
from accounts.people import editing
from core.editing import sent_once
from core.errors import Conflict
from core.refusals import shown_in
from core.staff import require_staff

SHOWN_EVENTS = 10


@require_http_methods(["GET", "HEAD", "POST"])
@sent_once
def person(request: SignedInRequest, pk: int) -> HttpResponse:
    actor = request.user
    person = get_object_or_404(User.objects.managed_by(actor), pk=pk)
    forms = _forms(person, request.POST)
    if step := request.POST.get("step"):
        with transaction.atomic():
            person = editing.locked(pk)
            forms = _forms(person, request.POST)
            form = forms.get(step)
            if form is None:
                _press(person, actor, request.POST)
            elif form.is_valid():
                _send(person, actor, step, form)
        if not (form and form.errors):
            messages.success(request, _what_was_done(step, person))
            return redirect(person if actor.is_staff or person.supervisor == actor else "people")
    logins = person.logins.select_related("cluster")
    context: dict[str, object] = {
        "person": person,
        "forms": forms,
        "logins": logins if actor.is_staff else logins.filter(cluster__hidden_since=None),
        "memberships": person.memberships.open().select_related("project"),
    }
    if actor.is_staff:
        context |= _for_staff(person)
    if actor.is_staff and not getattr(request, "htmx", False):  # A refresh keeps only the logins and projects.
        context["events"] = _history(person)
    return render(request, "accounts/person.html", context)


def _forms(person: User, data: QueryDict) -> dict[str, Form]:
    kinds: dict[str, type[Form]] = {
        "end": EndForm,
        "supervisor": HandoverForm,
        "suspend": SuspensionForm,
        "revoke": RevocationForm,
        "address": AddressForm,
    }
    stored = {"ends_on": person.ends_on, "supervisor": person.supervisor}
    return {
        step: kind(data if data.get("step") == step else None, initial=stored, auto_id=f"{step}_%s")
        for step, kind in kinds.items()
    }


def _send(person: User, actor: User, step: str, form: Form) -> None:
    with shown_in(form, step if step in form.fields else None):
        match step:
            case "end":
                lifecycle.set_end(person, actor, **form.cleaned_data)
            case "supervisor":
                supervision.hand_over(person, actor, **form.cleaned_data)
            case "suspend":
                lifecycle.suspend(person, actor, **form.cleaned_data)
            case "revoke":
                credentials.revoke(person, actor, **form.cleaned_data)
            case "address":
                addresses.propose(person, actor, **form.cleaned_data)


def _press(person: User, actor: User, data: QueryDict) -> None:
    """The steps that are only a button."""
    match data["step"]:
        case "keep-address":
            addresses.withdraw(person, actor)
        case "reinstate":
            lifecycle.reinstate(person, actor)
        case "second-factor" if person == actor:
            raise PermissionDenied(_("Turn off your own two-factor authentication on your profile."))
        case "second-factor":
            second_factor.remove(person, actor)
        case "unlink":
            _unlink(person, actor, data.get("identity", ""))
        case _:
            raise Conflict(_("This form is out of date, so nothing was changed."))


def _unlink(person: User, actor: User, pk: str) -> None:
    require_staff(actor)
    identity = person.identities.filter(pk=pk).first() if is_id(pk) else None
    if identity is None:
        raise Conflict(_("This identity has been unlinked already."))
    single_sign_on.unlink(identity, actor)


def _for_staff(person: User) -> dict[str, object]:
    return {"address_change": addresses.waiting_for(person), "login_request": person.login_requests.pending().first()}


def _history(person: User) -> QuerySet[AuditEvent]:
    filed = AuditedPerson.objects.filter(person=person).values("event")
    return AuditEvent.objects.filter(Q(pk__in=filed) | Q(actor=person)).select_related("actor")[:SHOWN_EVENTS]


def _what_was_done(step: str, person: User) -> str:
    words = {
        "suspend": _("%(person)s is suspended. This page shows when each cluster has locked their account."),
        "reinstate": _("%(person)s is reinstated. This page shows when each cluster has opened their account."),
        "revoke": _("The selected credentials are revoked, and %(person)s will be notified."),
        "address": _("The e-mail address is proposed. It takes effect once %(person)s has confirmed it."),
        "keep-address": _("%(person)s keeps their e-mail address."),
        "unlink": _("The identity is unlinked, and %(person)s is signed out everywhere."),
        "second-factor": _("%(person)s now signs in without two-factor authentication."),
    }
    if not person.email:
        words["revoke"] = _("The selected credentials are revoked. %(person)s has no e-mail address, and is not told.")
    return words[step] % {"person": person} if step in words else _("Saved.")
