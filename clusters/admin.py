"""Logins are assigned, and announcements made, here."""

from typing import Any

from django.contrib import admin
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.admin import StaffAdmin
from clusters.access import unlinking
from clusters.access.logins import assign_login
from clusters.models import Announcement, Login


@admin.register(Login)
class LoginAdmin(StaffAdmin):
    fields = ["cluster", "user", "name", "origin", "uses_key", "state", "proof", "power", "uid", "problem"]
    list_display = ["name", "cluster", "user", "origin", "state", "proof", "problem"]
    list_filter = ["state", "proof", "cluster"]
    search_fields = ["name", "user__name"]
    autocomplete_fields = ["user"]

    def get_readonly_fields(self, request: Any, obj: Login | None = None) -> list[str]:
        """A login is never reassigned, and keeps its name once it has stood for an account."""
        fixed = ["state", "proof", "power", "uid", "problem"]
        if obj:
            fixed += ["cluster", "user"] if obj.is_unused else ["cluster", "user", "name", "origin"]
        if obj and obj.proof == Login.Proof.KEY and obj.uses_key:
            fixed.append("uses_key")
        return fixed

    def has_delete_permission(self, request: Any, obj: Login | None = None) -> bool:
        return bool(request.user.is_staff and obj and (obj.is_unused or not obj.is_proven))

    def get_deleted_objects(self, objs: Any, request: Any) -> Any:
        [login] = objs
        if login.is_proven:
            return super().get_deleted_objects(objs, request)
        lines = [_("The link between %(person)s and %(login)s") % {"person": login.user, "login": login}]
        if count := login.jobs.filter(parent=None).count():
            words = ngettext("The portal's record of its %d job", "The portal's records of its %d jobs", count)
            lines.append(words % count)
        return lines, {Login._meta.verbose_name_plural: 1}, set(), []

    def delete_model(self, request: Any, obj: Login) -> None:
        if obj.is_proven:
            super().delete_model(request, obj)
        else:
            unlinking.undo(obj, request.user)

    def save_model(self, request: Any, obj: Login, form: Any, change: bool) -> None:
        assign_login(obj, request.user)


@admin.register(Announcement)
class AnnouncementAdmin(StaffAdmin):
    list_display = ["text", "cluster", "is_maintenance", "starts_at", "ends_at"]

    def get_queryset(self, request: Any) -> Any:
        return super().get_queryset(request).filter(from_scheduler=False)

    def has_delete_permission(self, request: Any, obj: Announcement | None = None) -> bool:
        return bool(request.user.is_staff)
