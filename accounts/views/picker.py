from dataclasses import asdict

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import JsonResponse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from accounts.authentication import SignedInRequest
from accounts.people import finding

SUGGESTIONS = 8


class SuggestionsForm(forms.Form):
    among = forms.ChoiceField(choices=[(among.value, among.value) for among in finding.Among], required=False)
    q = forms.CharField(required=False, max_length=finding.MAX_TEXT)
    chosen = forms.CharField(required=False, max_length=3000)


@require_safe
@never_cache
def suggestions(request: SignedInRequest) -> JsonResponse:
    """For the picker: those who match `q`, or the names of those `chosen` before the form was refused."""
    if not request.user.is_approver:
        raise PermissionDenied(_("You are not an approver of any requests."))
    form = SuggestionsForm(request.GET)
    if not form.is_valid():
        return JsonResponse({"detail": _("This search is not valid.")}, status=400)
    among = finding.Among(form.cleaned_data["among"] or finding.Among.ACTIVE)
    if chosen := form.cleaned_data["chosen"]:
        found = finding.describe(request.user, among, chosen.split())
        return JsonResponse({"people": [asdict(person) for person in found], "note": ""})
    found = finding.suggest(request.user, among, form.cleaned_data["q"], SUGGESTIONS + 1)
    note = ""
    if len(found) > SUGGESTIONS:
        note = _("More people match. Keep typing.")
    elif not found and (request.user.is_staff or among == finding.Among.PROFESSORS):
        note = _("Nobody matches.")
    elif not found:
        note = _("None of your people matches. To choose someone else, type their whole e-mail address or username.")
    return JsonResponse({"people": [asdict(person) for person in found[:SUGGESTIONS]], "note": note})
