from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views import i18n
from django.views.decorators.http import require_http_methods, require_POST

from accounts.audit.changes import audited
from accounts.authentication import SignedInRequest
from accounts.locales import zones
from accounts.models import AuditEvent, User

FOLLOW = ("", _("Same as my browser"))


class LocaleForm(forms.Form):
    language = forms.ChoiceField(label=_("Language"), required=False, choices=[FOLLOW, *settings.LANGUAGES])
    time_zone = forms.ChoiceField(
        label=_("Time zone"), required=False, choices=lambda: [FOLLOW, *((zone, zone) for zone in sorted(zones()))]
    )


@require_http_methods(["GET", "HEAD", "POST"])
def preferences(request: SignedInRequest) -> HttpResponse:
    user = request.user
    form = LocaleForm(request.POST or None, initial={"language": user.language, "time_zone": user.time_zone})
    if form.is_valid():
        _save(user, **form.cleaned_data)
        messages.success(request, _("Saved."))
        response = redirect("profile")
        response.delete_cookie(settings.LANGUAGE_COOKIE_NAME)
        return response
    return render(request, "accounts/locale.html", {"form": form})


@login_not_required
@require_POST
def set_language(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated and request.POST.get("language") in dict(settings.LANGUAGES):
        _save(request.user, language=request.POST["language"])
    return i18n.set_language(request)


def _save(user: User, **values: str) -> None:
    with audited(user, AuditEvent.Action.PROFILE_CHANGED, user, values):
        User.objects.filter(pk=user.pk).update(**values)
