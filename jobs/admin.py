from typing import Any

from django.contrib import admin

from accounts.admin import StaffAdmin
from jobs.models import Size


@admin.register(Size)
class SizeAdmin(StaffAdmin):
    """To be rid of a proposed size, untick "offered": a deleted one would be proposed again."""

    list_display = [
        "name",
        "cluster",
        "partition",
        "gpu_type",
        "gpus",
        "cpus",
        "memory_mib",
        "is_offered",
        "is_proposed",
    ]
    list_filter = ["cluster", "is_offered"]

    def save_model(self, request: Any, obj: Size, form: Any, change: bool) -> None:
        obj.is_proposed = False
        super().save_model(request, obj, form, change)
