"""Announcements are made here."""

from typing import Any

from django.contrib import admin

from accounts.admin import StaffAdmin
from clusters.models import Announcement


@admin.register(Announcement)
class AnnouncementAdmin(StaffAdmin):
    list_display = ["text", "cluster", "is_maintenance", "starts_at", "ends_at"]

    def get_queryset(self, request: Any) -> Any:
        return super().get_queryset(request).filter(from_scheduler=False)

    def has_delete_permission(self, request: Any, obj: Announcement | None = None) -> bool:
        return bool(request.user.is_staff)
