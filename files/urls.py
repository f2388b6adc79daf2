from django.urls import path

from files.views import documents, pages, selection, transfers
from gateway.messages import ENDED_PATH

urlpatterns = [
    path("files/", pages.browse, name="files"),
    path("files/create/", pages.create, name="files-create"),
    path("files/run/", pages.run, name="files-run"),
    path("files/save/", documents.save, name="files-save"),
    path("files/executable/", documents.executable, name="files-executable"),
    path("files/rename/", pages.rename, name="files-rename"),
    path("files/delete/", pages.delete, name="files-delete"),
    path("files/delete-selected/", selection.delete, name="files-delete-selected"),
    path("files/download/", transfers.download, name="files-download"),
    path("files/upload/", transfers.upload, name="files-upload"),
    path(ENDED_PATH.lstrip("/"), transfers.ended, name="gateway-ended"),
]
