"""The outbox: all mail of the last month, why some of it was not sent, and another try."""

from contextlib import suppress
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from accounts.mail import retrying, unsent
from accounts.models import Mail
from core.editing import sent_once
from core.sorting import sort_by
from core.staff import staff_only

PAGE_SIZE = 50
COLUMNS = {"recipient": "recipient", "subject": "subject", "written": "created_at", "state": "state_name"}
STATES = [(retrying.UNSENT, gettext_lazy("Not sent")), *Mail.State.choices]


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def outbox(request: SignedInRequest) -> HttpResponse:
    if request.method == "POST":
        return _act(request)
    mails = retrying.listed(request.GET.get("q", ""), request.GET.get("state", ""))
    page = Paginator(sort_by(request, mails, COLUMNS, "-written"), PAGE_SIZE).get_page(request.GET.get("page"))
    may_dismiss = unsent.in_trouble(request.user).filter(due_at=None).exists()
    return render(request, "console/outbox.html", {"page": page, "states": STATES, "may_dismiss": may_dismiss})


def _act(request: SignedInRequest) -> HttpResponse:
    if "test" in request.POST:
        retrying.send_test(request.user)
        messages.success(request, _("A test e-mail to %s is queued. Its row shows how it goes.") % request.user.email)
        return redirect("console-outbox")
    if "dismiss" in request.POST:
        unsent.dismiss_failed(request.user)
        messages.success(request, _("The e-mails that have failed so far no longer raise a warning."))
    else:
        _retry(request, _ids(request.POST.getlist("mail")))
    return redirect(request.get_full_path())


def _retry(request: SignedInRequest, ids: set[UUID]) -> None:
    count = retrying.retry(request.user, ids)
    if count:
        words = ngettext("%d e-mail is being tried again.", "%d e-mails are being tried again.", count)
        messages.success(request, words % count)
    if skipped := len(ids) - count:
        words = ngettext(
            "%d e-mail was skipped: it has been sent, is being tried now, or is too old.",
            "%d e-mails were skipped: they have been sent, are being tried now, or are too old.",
            skipped,
        )
        messages.warning(request, words % skipped)
    if not ids:
        messages.warning(request, _("Select at least one e-mail."))


def _ids(texts: list[str]) -> set[UUID]:
    ids = set()
    for text in texts:
        with suppress(ValueError):
            ids.add(UUID(text))
    return ids
