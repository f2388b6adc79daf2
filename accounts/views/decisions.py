"""The approver's side: the inbox, and one page for each request."""

from datetime import date
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods, require_POST

from accounts.approvals import decisions, first_project, inbox, memberships, supervision
from accounts.authentication import SignedInRequest
from accounts.forms.decisions import DecisionForm, FirstProjectForm, PreferencesForm
from accounts.forms.people import SupervisorForm
from accounts.models import AccountRequest, LoginRequest, Membership, Renewal, Request
from core.refusals import shown_in
from core.sorting import SortKey, sort_list

RECENT = 10
PAGE_SIZE = 200
SORTS: dict[str, SortKey[Request]] = {
    "who": lambda item: item.applicant[0].casefold(),
    "request": lambda item: item.asks_for,
    "requested": lambda item: item.waiting_since,
}


@require_http_methods(["GET", "HEAD", "POST"])
def requests(request: SignedInRequest) -> HttpResponse:
    form, ticked = DecisionForm(request.POST or None), set(request.POST.getlist("request"))
    if form.is_valid() and (decision := form.cleaned_data["decision"]) in ("approve", "decline"):
        count, refusals = decisions.decide_several(ticked, request.user, decision, form.cleaned_data["reason"])
        if count:
            messages.success(request, ngettext("%d decision is recorded.", "%d decisions are recorded.", count) % count)
        if not ticked:
            refusals = [_("Select at least one request first.")]
        elif count + len(refusals) < len(ticked):
            refusals.append(_("Some had been decided meanwhile, and stay as they were."))
        for refusal in refusals[:RECENT]:
            messages.warning(request, refusal)
        return redirect(request.get_full_path())
    form.fields["reason"].widget.attrs["form"] = "ticked"  # It is in a dialog, outside the selection's form.
    awaiting = inbox.awaiting(request.user)
    found = sort_list(request, _matching(awaiting, request.GET.get("q", "")), SORTS)
    decided = AccountRequest.objects.decided_by(request.user).filter(decided_at__isnull=False)
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    projects = first_project.proposals([item for item in page if isinstance(item, AccountRequest)])
    context = {
        "rows": [(item, isinstance(item, AccountRequest) and projects[item]) for item in page],
        "form": form,
        "ticked": ticked,
        "awaiting_count": len(awaiting),
        "page": page,
        "decided": decided.order_by("-decided_at")[:RECENT],
    }
    return render(request, "accounts/inbox.html", context)


def _matching(waiting: list[Request], words: str) -> list[Request]:
    words = words.strip().casefold()
    if not words:
        return waiting
    return [item for item in waiting if any(words in text.casefold() for text in (*item.applicant, item.asks_for))]


@require_http_methods(["GET", "HEAD", "POST"])
def preferences(request: SignedInRequest) -> HttpResponse:
    user, delegate = request.user, request.user.current_delegate
    if not user.is_approver:
        raise PermissionDenied(_("You are not an approver of any requests."))
    away = {"delegate": delegate, "delegate_until": user.delegate_until} if delegate else {}
    form = PreferencesForm(request.POST or None, initial={"wants_digest": user.wants_digest, **away})
    if form.is_valid():
        with shown_in(form):
            supervision.set_preferences(user, **form.cleaned_data)
            messages.success(request, _("Saved."))
            return redirect("inbox")
    return render(request, "accounts/preferences.html", {"form": form})


@require_http_methods(["GET", "HEAD", "POST"])
def account_request(request: SignedInRequest, pk: UUID) -> HttpResponse:
    application = get_object_or_404(AccountRequest.objects.decided_by(request.user), pk=pk)
    form = _form(request, application.ends_on)
    project = first_project.proposed(application)
    project_form = FirstProjectForm(request.POST, application.supervisor, project)
    if form.is_valid() and (project_form.is_acceptable or form.cleaned_data["decision"] != "approve"):
        return _act(request, application, form, **project_form.terms)
    context = {
        "project": project,
        "project_form": project_form,
        "application": application,
        "form": form,
        "supervisor_form": SupervisorForm(),
        "may_decide": AccountRequest.objects.awaiting(request.user).filter(pk=pk).exists(),
    }
    return render(request, "accounts/account_request.html", context)


@require_POST
def settle_professor(request: SignedInRequest, pk: UUID) -> HttpResponse:
    """Staff verify the professor whom an applicant named, or choose a listed one."""
    application = get_object_or_404(AccountRequest.objects.decided_by(request.user), pk=pk)
    if not request.user.is_staff:
        raise PermissionDenied
    if "verify" in request.POST:
        supervision.settle_professor(application, request.user, None)
    elif (form := SupervisorForm(request.POST)).is_valid():
        supervision.settle_professor(application, request.user, form.cleaned_data["supervisor"])
    else:
        messages.error(request, str(form.errors["supervisor"][0]))
    return redirect(application)


@require_http_methods(["GET", "HEAD", "POST"])
def access_request(request: SignedInRequest, pk: int) -> HttpResponse:
    membership = get_object_or_404(Membership.objects.visible_to(request.user), pk=pk)
    form = _form(request, membership.ends_on)
    if not form.is_valid():
        context = {
            "membership": membership,
            "form": form,
            "may_decide": memberships.may_decide(membership, request.user),
        }
        return render(request, "accounts/access_request.html", context)
    match form.cleaned_data["decision"]:
        case "revoke":
            memberships.revoke(membership, request.user, form.cleaned_data["reason"])
        case "withdraw":
            memberships.withdraw(membership, request.user, form.cleaned_data["reason"])
        case "set_end":
            memberships.set_end(membership, request.user, form.cleaned_data["ends_on"])
        case "answer" if membership.user == request.user:
            inbox.answer(membership, form.cleaned_data["remark"])
        case _:
            return _act(request, membership, form)
    return redirect(membership)


@require_http_methods(["GET", "HEAD", "POST"])
def renewal(request: SignedInRequest, pk: int) -> HttpResponse:
    renewal = get_object_or_404(Renewal.objects.decided_by(request.user), pk=pk)
    form = _form(request, renewal.ends_on)
    if form.is_valid():
        return _act(request, renewal, form)
    return render(request, "accounts/renewal.html", {"renewal": renewal, "form": form})


@require_http_methods(["GET", "HEAD", "POST"])
def login_request(request: SignedInRequest, pk: int) -> HttpResponse:
    asked = get_object_or_404(LoginRequest.objects.decided_by(request.user), pk=pk)
    form = _form(request, None)
    if form.is_valid():
        return _act(request, asked, form)
    return render(request, "accounts/login_request.html", {"asked": asked, "form": form})


def _form(request: SignedInRequest, ends_on: date | None) -> DecisionForm:
    return DecisionForm(request.POST or None, initial={"ends_on": ends_on})


def _act(request: SignedInRequest, subject: Request, form: DecisionForm, **terms: object) -> HttpResponse:
    decision = form.cleaned_data["decision"]
    if decision == "ask":
        inbox.ask(subject, request.user, form.cleaned_data["remark"])
        messages.success(
            request,
            _(
                "Your question is saved, and an e-mail to the applicant is queued. You will get an e-mail with "
                "the answer."
            ),
        )
    elif decision in ("approve", "decline"):
        decisions.decide(subject, request.user, decision, form.cleaned_data["reason"], **form.terms, **terms)
        messages.success(request, _("Your decision is recorded."))
    else:
        raise PermissionDenied
    return redirect(subject)
