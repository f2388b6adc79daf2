"""Django's admin edits names, roles and texts. Whatever changes access is done on the portal's own pages."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.widgets import AutocompleteSelect
from django.contrib.auth.models import Group
from django.db import models, transaction
from django.http import HttpRequest
from django.utils.translation import gettext as _

from accounts.approvals import supervision
from accounts.audit.changes import difference, record_deletion, stored_values
from accounts.auth import addresses, administrators, single_sign_on
from accounts.authentication import SignedInRequest
from accounts.forms.fields import is_id
from accounts.mail.change_notices import tell_of_changes
from accounts.models import AuditEvent, ExternalIdentity, Site, User

admin.site.unregister(Group)


class PersonSelect(AutocompleteSelect):
    def optgroups(self, name: str, value: Sequence[str], attr: Any = None) -> Any:
        """Django's looks up whatever was sent, even after the form has refused it."""
        return super().optgroups(name, list(filter(is_id, value)), attr)


class StaffAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Open to every administrator. Every change is audited. By default nothing is deleted: decisions refer to it."""

    # The admin's own pair of boxes has one label for both.
    formfield_overrides = {
        models.DateTimeField: {
            "form_class": forms.DateTimeField,
            "widget": forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M"),
        }
    }

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name in self.autocomplete_fields:
            kwargs["widget"] = PersonSelect(db_field, self.admin_site)
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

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
            if change and isinstance(form.instance, User):
                tell_of_changes(form.instance, request.user, changes)

    def delete_model(self, request: SignedInRequest, obj: Any) -> None:  # type: ignore[override]
        record_deletion(request.user, obj)
        super().delete_model(request, obj)

    @transaction.atomic
    def delete_queryset(self, request: SignedInRequest, queryset: Any) -> None:  # type: ignore[override]
        for row in queryset:
            self.delete_model(request, row)


class ReadOnlyAdmin(StaffAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class PersonForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean_email(self) -> str:
        address: str = self.cleaned_data["email"]
        if self.instance.pk and "email" in self.changed_data:
            addresses.check_proposal(self.instance, address)
        return address

    def clean_supervisor(self) -> User | None:
        supervisor: User | None = self.cleaned_data["supervisor"]
        if supervisor and "supervisor" in self.changed_data:
            supervision.check_supervisor(self.instance, supervisor)
        return supervisor

    def clean_is_staff(self) -> bool:
        """The admin validates and saves in one transaction, so the answer holds until then."""
        is_staff: bool = self.cleaned_data["is_staff"]
        if not is_staff and administrators.is_last(self.instance):
            raise forms.ValidationError(administrators.refusal(self.instance))
        return is_staff


@admin.register(User)
class UserAdmin(StaffAdmin):
    """People choose their own passwords, by the link on the sign-in page."""

    form = PersonForm
    fields = ["name", "username", "email", "affiliation", "supervisor", "is_supervisor", "is_staff"]
    list_display = ["name", "username", "email", "supervisor", "is_supervisor", "is_staff", "is_active"]
    list_filter = ["is_supervisor", "is_staff", "is_active"]
    list_select_related = ["supervisor"]
    search_fields = ["name", "username", "email"]
    autocomplete_fields = ["supervisor"]

    def save_model(self, request: SignedInRequest, obj: User, form: Any, change: bool) -> None:  # type: ignore[override]
        if not change:
            obj.set_unusable_password()
            obj.save()
            return
        address, obj.email = obj.email, form.initial["email"]
        # The whole row would undo a suspension made since it was read.
        obj.save(update_fields=set(form.changed_data) - {"email"})
        if "email" in form.changed_data:
            addresses.propose(obj, request.user, address)
            words = _(
                "The e-mail address stays the same until its owner confirms %(address)s with the link sent there."
            )
            messages.warning(request, words % {"address": address})


@admin.register(ExternalIdentity)
class IdentityAdmin(ReadOnlyAdmin):
    """Deleting one lets the person link again, as they must when the provider has renamed them."""

    list_display = ["user", "issuer", "subject"]
    search_fields = ["user__name", "user__email"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def delete_model(self, request: SignedInRequest, obj: ExternalIdentity) -> None:  # type: ignore[override]
        single_sign_on.unlink(obj, request.user)


@admin.register(Site)
class SiteAdmin(StaffAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and not Site.objects.exists()
