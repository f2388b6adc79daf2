from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from core.sorting import sort_by
from files.models import TrashEntry
from files.trash import services
from files.views.places import login_of, render_page

PAGE_SIZE = 200
SORTS = {"name": "name", "size": "size", "deleted": "deleted_at"}


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def trash(request: SignedInRequest) -> HttpResponse:
    login = login_of(request)
    entries = TrashEntry.objects.filter(login=login)
    if request.method == "POST":
        if newest := _ids(request, "up_to"):
            chosen = entries.filter(pk__lte=newest[0])  # Not what was deleted since the page was drawn.
        else:
            chosen = entries.filter(pk__in=_ids(request, "entry"))
        if not (services.empty if "empty" in request.POST else services.restore)(chosen):
            messages.warning(request, _("That is no longer in the trash."))
        return redirect(request.get_full_path())
    rows = sort_by(request, entries.select_related("operation__login__cluster"), SORTS)
    context = {
        "page": Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page")),
        "usage": entries.usage(),
        "newest": entries.order_by("pk").values_list("pk", flat=True).last(),
    }
    return render_page(request, login, "trash", None, status=200, **context)


def _ids(request: SignedInRequest, name: str) -> list[int]:
    return [int(text) for text in request.POST.getlist(name) if text.isdecimal() and len(text) < 18]
