"""Django's admin edits texts. Whatever changes access is done on the portal's own pages."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.models import Group
from django.db import models, transaction
from django.http import HttpRequest

from accounts.audit.changes import difference, record_deletion, stored_values
from accounts.authentication import SignedInRequest
from accounts.models import AuditEvent, Site

admin.site.unregister(Group)


class StaffAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Open to every administrator. Every change is audited. By default nothing is deleted: decisions refer to it."""

    # The admin's own pair of boxes has one label for both.
    formfield_overrides = {
        models.DateTimeField: {
            "form_class": forms.DateTimeField,
            "widget": forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M"),
        }
    }

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django lets an address filter by any column, which would spell out a password's digest or a mailed link."""
        field = lookup.partition("__")[0]
        return field in self.list_filter and super().lookup_allowed(lookup, value, request)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> Any:
        form.stored_before = stored_values(form.instance, form.fields) if change else {}
        return super().save_form(request, form, change)

    def save_related(self, request: SignedInRequest, form: Any, formsets: Any, change: bool) -> None:  # type: ignore[override]
        super().save_related(request, form, formsets, change)
        if changes := difference(form.stored_before, stored_values(form.instance, form.fields)):
            action = AuditEvent.Action.RECORD_EDITED if change else AuditEvent.Action.RECORD_ADDED
            AuditEvent.record(request.user, action, form.instance, changes=changes)

    def delete_model(self, request: SignedInRequest, obj: Any) -> None:  # type: ignore[override]
        record_deletion(request.user, obj)
        super().delete_model(request, obj)

    @transaction.atomic
    def delete_queryset(self, request: SignedInRequest, queryset: Any) -> None:  # type: ignore[override]
        for row in queryset:
            self.delete_model(request, row)


@admin.register(Site)
class SiteAdmin(StaffAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and not Site.objects.exists()
