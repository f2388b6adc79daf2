"""Someone with no login asks for one, and follows the request. Staff decide it in their inbox."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from accounts.approvals import inbox, login_names, login_requests
from accounts.authentication import SignedInRequest
from accounts.forms.decisions import DecisionForm
from clusters.models import Cluster, Identity
from core.editing import sent_once
from core.refusals import shown_by_field


class LoginRequestForm(forms.Form):
    name = forms.CharField(
        label=_("Login"),
        max_length=64,
        help_text=_("Your username on the cluster, such as jsilva: lower-case letters, digits, - and _."),
        widget=forms.TextInput({"autocapitalize": "none", "spellcheck": "false"}),
    )
    reason = forms.CharField(label=_("What will you run?"), max_length=2000, widget=forms.Textarea({"rows": 3}))

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        return name.lower()


@require_http_methods(["GET", "HEAD", "POST"])
@sent_once
def ask(request: SignedInRequest) -> HttpResponse:
    user, is_answer = request.user, "decision" in request.POST
    latest = user.login_requests.first()
    answer = DecisionForm(request.POST if is_answer else None)
    if latest and answer.is_valid() and answer.cleaned_data["decision"] == "answer":
        inbox.answer(latest, answer.cleaned_data["remark"])
        return redirect("login-request")
    likely = user.username if login_names.LOGIN_NAME.fullmatch(user.username) and not latest else ""
    initial = {"name": likely, "reason": latest.reason if latest else ""}
    asking = LoginRequestForm(None if is_answer else request.POST or None, initial=initial)
    if asking.is_valid():
        with shown_by_field(asking):
            login_requests.request_login(user, **asking.cleaned_data)
            messages.success(request, _("Your request is saved. You will get an e-mail when it is decided."))
            return redirect("login-request")
    context = {
        "asking": asking,
        "form": answer,
        "latest": latest,
        "has_login": login_requests.has_login(user),
        "takes_logins": Cluster.objects.taking_logins().exists(),
        "may_claim": Cluster.objects.visible_to(None).connected().exclude(identity=Identity.SHARED).exists(),
    }
    return render(request, "clusters/login_request.html", context)
