"""From a file to a job, or to JupyterLab."""

import hashlib

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.authentication import SignedInRequest
from core.errors import Conflict
from files import jupyter, scripts
from files.paths import RemotePath
from files.views.places import at_place
from jobs.views.compose import tell_of_a_twin


@require_POST
@at_place
def submit(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    """A double click repeats the page's key."""
    key = request.POST.get("key", "")
    try:
        job = scripts.submit_script(place, key=key and hashlib.sha256(f"{key} {place.query}".encode()).hexdigest())
    except scripts.HasErrors as errors:
        messages.warning(request, f"{_('The script was not submitted.')} {errors.messages[0]}")
        query = urlencode({"cluster": place.login.cluster.slug, "file": str(place)})
        return redirect(f"{reverse('compose')}?{query}")
    except Conflict:
        raise ValidationError(_("The script has changed since this page submitted it. Open it again.")) from None
    tell_of_a_twin(request, job)
    return redirect(job)


@require_safe
@at_place
def open_in_jupyter(request: SignedInRequest, place: RemotePath) -> HttpResponse:
    with place.opened() as files:
        entry = files.describe(place.path)
    return redirect(jupyter.address_for(place, is_folder=entry.is_folder))
