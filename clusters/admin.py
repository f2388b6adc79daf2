"""Clusters have pages of their own, so here they are only shown. Logins are assigned, and announcements made, here."""

from typing import Any

from django.contrib import admin

from accounts.admin import ReadOnlyAdmin, StaffAdmin
from clusters.access.logins import assign_login
from clusters.models import Announcement, Cluster, Login


@admin.register(Cluster)
class ClusterAdmin(ReadOnlyAdmin):
    list_display = ["name", "host", "scheduler", "version", "identity"]
    exclude = ["host_keys", "jump_host_keys"]
    readonly_fields = ["version", "operator_public_key", "ca_public_key"]


@admin.register(Login)
class LoginAdmin(StaffAdmin):
    fields = ["cluster", "user", "name", "origin", "uses_key", "state", "uid", "problem"]
    list_display = ["name", "cluster", "user", "origin", "state", "problem"]
    list_filter = ["state", "cluster"]
    search_fields = ["name", "user__name"]
    autocomplete_fields = ["user"]

    def get_readonly_fields(self, request: Any, obj: Login | None = None) -> list[str]:
        """A login is never reassigned, and keeps its name once its account exists."""
        fixed = ["state", "uid", "problem"]
        if obj:
            fixed += ["cluster", "user", "name", "origin"] if obj.exists else ["cluster", "user"]
        return fixed

    def has_delete_permission(self, request: Any, obj: Login | None = None) -> bool:
        """Only one that never came to be, such as a mistyped link."""
        return bool(request.user.is_staff and obj and not obj.exists)

    def save_model(self, request: Any, obj: Login, form: Any, change: bool) -> None:
        assign_login(obj, request.user)


@admin.register(Announcement)
class AnnouncementAdmin(StaffAdmin):
    list_display = ["text", "cluster", "is_maintenance", "starts_at", "ends_at"]

    def get_queryset(self, request: Any) -> Any:
        return super().get_queryset(request).filter(from_scheduler=False)

    def has_delete_permission(self, request: Any, obj: Announcement | None = None) -> bool:
        return bool(request.user.is_staff)
