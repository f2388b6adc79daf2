from django.urls import path

from storage.views import page, quotas, scans

urlpatterns = [
    path("storage/", page.storage, name="storage"),
    path("storage/check/", quotas.check, name="storage-check"),
    path("storage/warnings/", quotas.warnings, name="storage-warnings"),
    path("storage/scans/", scans.start, name="storage-scan"),
    path("storage/scans/<uuid:pk>/cancel/", scans.cancel, name="storage-scan-cancel"),
]
