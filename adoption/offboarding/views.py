"""One page for a person's offboarding: first its preview, and afterwards its progress. Each form names its `step`."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.forms.fields import is_id
from accounts.models import User
from adoption.offboarding import homes, leaving, roles
from adoption.offboarding.forms import HomeForm, OffboardingForm
from adoption.offboarding.preview import Preview
from core.editing import sent_once
from core.errors import Conflict
from core.refusals import shown_by_field
from core.staff import staff_only


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def offboard(request: SignedInRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    leaving.require_offboarder(person, request.user)
    if not (request.POST or getattr(request, "htmx", False)):
        homes.survey(person, request.user)
        roles.survey(person, request.user)
    step, _colon, slug = request.POST.get("step", "").partition(":")
    preview = Preview(person)
    form = OffboardingForm(request.POST if step == "offboard" else None, preview)
    home_forms = [HomeForm(request.POST if step in ("offboard", "plan") else None, held) for held in preview.clusters]
    if step and _take(request, person, step, slug, form, home_forms):
        return redirect(request.get_full_path())
    context = {"person": person, "preview": preview, "form": form, "home_forms": home_forms} | _queue(request)
    return render(request, "adoption/offboard.html", context)


def _take(
    request: SignedInRequest, person: User, step: str, slug: str, form: OffboardingForm, home_forms: list[HomeForm]
) -> bool:
    """Gives False if a form has to be corrected."""
    actor = request.user
    if step == "offboard":
        return _offboard(request, person, form, home_forms)
    if step == "measure":
        homes.survey(person, actor, again=True)
        roles.survey(person, actor, again=True)
        return True
    chosen = next((home for home in home_forms if home.held.login.cluster.slug == slug), None)
    if chosen is None or step not in ("plan", "cancel", "retry"):
        raise Conflict(_("This form is out of date, so nothing was changed."))
    if step == "plan":
        if chosen.is_valid() and not chosen.cleaned_data["plan"]:
            messages.info(request, _("No copy was chosen, so nothing was changed."))
        return _plan(actor, chosen)
    (homes.cancel if step == "cancel" else homes.retry)(chosen.held.login, actor)
    return True


@transaction.atomic
def _offboard(request: SignedInRequest, person: User, form: OffboardingForm, home_forms: list[HomeForm]) -> bool:
    """All or nothing, so that a plan which is refused can still be corrected on the preview."""
    if form.is_valid():
        with shown_by_field(form):
            leaving.offboard(person, request.user, **form.cleaned_data)
    if form.errors or not all(_plan(request.user, home) for home in home_forms):
        transaction.set_rollback(True)
        return False
    words = _("%(person)s is offboarded in the portal. This page shows when each cluster has confirmed it.")
    messages.success(request, words % {"person": person})
    return True


def _plan(actor: User, form: HomeForm) -> bool:
    if form.is_valid() and form.cleaned_data["plan"]:
        try:
            with shown_by_field(form):
                homes.plan(form.held.login, actor, **form.cleaned_data)
        except Conflict as error:
            form.add_error(None, ValidationError(str(error)))
    return not form.errors


def _queue(request: SignedInRequest) -> dict[str, object]:
    """`then` has the others who were selected in a list."""
    ids = [pk for pk in request.GET.get("then", "").split(",") if is_id(pk)]
    following = User.objects.filter(pk=ids[0]).first() if ids else None
    return {"following": following, "after_that": ",".join(ids[1:]), "remaining": len(ids)}
