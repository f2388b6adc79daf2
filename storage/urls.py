from django.urls import path

from storage.views import page, project_folders, quotas, scans, sharing

urlpatterns = [
    path("storage/", page.storage, name="storage"),
    path("storage/check/", quotas.check, name="storage-check"),
    path("storage/warnings/", quotas.warnings, name="storage-warnings"),
    path("storage/scans/", scans.start, name="storage-scan"),
    path("storage/scans/<uuid:pk>/cancel/", scans.cancel, name="storage-scan-cancel"),
    path("storage/share/", sharing.share, name="share"),
    path("storage/shares/<uuid:pk>/take-back/", sharing.take_back, name="share-take-back"),
    path("projects/<slug:slug>/folder/", project_folders.ask, name="project-folder"),
]
