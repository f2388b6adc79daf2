from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.authentication import SignedInRequest
from accounts.models import Site
from core.editing import sent_once
from core.errors import Conflict
from core.sorting import sort_by
from core.staff import staff_only
from portal.console.site import changes
from portal.console.site.forms import RowForm
from portal.console.site.sections import TABS, Listing, Section

PAGE_SIZE = 50


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def edit_site(request: SignedInRequest, section: Section) -> HttpResponse:
    if request.method != "POST":
        return _draw(request, section, section.form(instance=Site.current()))
    with transaction.atomic():
        form = section.form(request.POST, request.FILES, instance=changes.locked_site())
        is_saved = _save_or_check(request, form)
    return redirect(section.route) if is_saved else _draw(request, section, form)


@require_safe
@staff_only
def list_records(request: SignedInRequest, section: Listing) -> HttpResponse:
    words = request.GET.get("q", "").strip()[:200]
    matches = Q(*((f"{field}__icontains", words) for field in section.searched), _connector="OR")
    rows = section.rows().filter(matches).select_related("cluster")
    columns = {key.removeprefix("-"): field for key, field in section.sorted_by.items()} | {"cluster": "cluster__name"}
    rows = sort_by(request, rows, columns, default=next(iter(section.sorted_by)))
    page = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"section": section, "tabs": TABS, "page": page, "now": timezone.now()}
    return render(request, f"console/site/{section.slug}/list.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
@sent_once
def edit_record(request: SignedInRequest, section: Listing, pk: int | None = None) -> HttpResponse:
    if request.method != "POST":
        row = section.rows().filter(pk=pk).first()
        if pk is not None and row is None:
            raise Http404
        return _draw(request, section, section.form(instance=row))
    with transaction.atomic():
        row = section.rows().select_for_update().filter(pk=pk).first()
        form = section.form(request.POST, instance=row)
        if pk is not None and row is None:
            form.add_error(None, _("This was deleted or replaced while you were editing it. Save to add it again."))
        is_saved = _save_or_check(request, form)
    return redirect(section.route) if is_saved else _draw(request, section, form)


@require_POST
@staff_only
def delete_record(request: SignedInRequest, section: Listing, pk: int) -> HttpResponse:
    row = section.rows().filter(pk=pk).first()
    if row is None:
        messages.info(request, _("It had been deleted already."))
        return redirect(section.route)
    try:
        changes.delete(row, request.user)
    except ValidationError as error:
        messages.error(request, error.messages[0])
    else:
        messages.success(request, _("“%(name)s” is deleted.") % {"name": row})
    return redirect(section.route)


def _save_or_check(request: SignedInRequest, form: RowForm) -> bool:
    """Whether it was saved. A preview is checked in the same way, and saves nothing."""
    if not form.is_valid():
        return False
    try:
        if "preview" in request.POST:
            changes.check(form.instance)
            return False
        changes.save(form.instance, request.user)
    except ValidationError as error:
        form.refuse(error)
        return False
    except Conflict as error:
        form.add_error(None, str(error))
        return False
    messages.success(request, _("Saved."))
    return True


def _draw(request: SignedInRequest, section: Section, form: RowForm) -> HttpResponse:
    row = form.instance
    context: dict[str, Any] = {"section": section, "tabs": TABS, "form": form, "row": row}
    context["has_preview"] = form.is_valid() if form.is_bound else row.pk is not None
    if context["has_preview"]:
        context |= section.preview(row, request.user)
    if isinstance(section, Listing) and row.pk is None:
        context["action"] = reverse(f"{section.route}-new")
    elif isinstance(section, Listing) and changes.may_delete(row):
        context["delete_url"] = reverse(f"{section.route}-delete", args=[row.pk])
    return render(request, f"console/site/{section.slug}/form.html", context)
