"""The applicant's side: the public form, and the status page that their mail links to."""

from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_safe

from accounts.approvals import admission, inbox
from accounts.auth import rate_limits
from accounts.forms.application import ApplicantForm, ApplicationForm, OtherLoginForm, ProfessorForm
from accounts.forms.decisions import DecisionForm
from accounts.forms.sign_in import NewPasswordForm
from accounts.models import AccountRequest, Site


@login_not_required
@sensitive_post_parameters("ssh_key")
@require_http_methods(["GET", "HEAD", "POST"])
def apply(request: HttpRequest, *, is_professor: bool = False) -> HttpResponse:
    admission.require_sign_up_open()
    form = (ProfessorForm if is_professor else ApplicationForm)(
        request.POST or None,
        instance=AccountRequest(is_professor=is_professor),
        initial=request.session.get("known_as"),
    )
    if form.is_bound:
        # Before validation, which asks the clusters about the login.
        rate_limits.FORMS_BY_ADDRESS.spend(rate_limits.client_address(request))
    if form.is_valid():
        admission.apply(form.save(commit=False))
        request.session["applied_as"] = form.cleaned_data["email"]
        return redirect("applied")
    return render(request, "accounts/apply.html", {"form": form, "site": Site.current(), "is_professor": is_professor})


@login_not_required
@require_safe
def applied(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/applied.html", {"address": request.session.get("applied_as")})


@login_not_required
@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def status(request: HttpRequest, token: str) -> HttpResponse:
    """Opening the link changes nothing, since mail scanners open links too."""
    application = admission.request_for_token(token)
    if application is None:
        return render(request, "accounts/link_expired.html", status=404)
    if application.state == AccountRequest.State.INVITED:
        return _invitation(request, application)
    step = request.POST.get("step")

    form = DecisionForm(request.POST if request.POST.get("decision") == "answer" else None)
    if form.is_valid():
        inbox.answer(application, form.cleaned_data["remark"])
        return redirect(request.path)

    if step == "confirm":
        admission.confirm(application)
        return redirect(request.path)

    login_form = None
    if admission.needs_other_login(application):
        login_form = OtherLoginForm(request.POST if step == "login" else None)
        if login_form.is_bound:
            rate_limits.FORMS_BY_ADDRESS.spend(rate_limits.client_address(request))
        if login_form.is_valid():
            admission.change_login(application, login_form.cleaned_data["login"])
            return redirect(request.path)

    password_form = None
    if application.user and admission.may_set_password(application):
        password_form = NewPasswordForm(application.user, request.POST if step == "password" else None)
        if password_form.is_valid():
            auth.login(request, password_form.save())
            messages.success(request, _("Your password is set, and you are signed in."))
            return redirect("home")

    context = {
        "application": application,
        "form": form,
        "login_form": login_form,
        "password_form": password_form,
        "is_static": application.state in (AccountRequest.State.UNCONFIRMED, AccountRequest.State.DECLINED),
    }
    return render(request, "accounts/application.html", context)


def _invitation(request: HttpRequest, invitation: AccountRequest) -> HttpResponse:
    form = ApplicantForm(request.POST or None, initial={"name": invitation.name})
    if form.is_bound:
        rate_limits.TRIES_BY_INVITATION.spend(invitation.email)
    if form.is_valid():
        admission.accept_invitation(invitation, **{name: form.cleaned_data[name] for name in form.Meta.fields})
        return redirect(request.path)
    return render(request, "accounts/invitation.html", {"invitation": invitation, "form": form, "site": Site.current()})
