from django.urls import path

from files.views import documents, following, launching, operations, pages, selection, transfers, trash
from gateway.messages import ENDED_PATH

urlpatterns = [
    path("files/", pages.browse, name="files"),
    path("files/create/", pages.create, name="files-create"),
    path("files/run/", pages.run, name="files-run"),
    path("files/save/", documents.save, name="files-save"),
    path("files/log/", following.log, name="files-log"),
    path("files/log/new/", following.new_lines, name="files-new-lines"),
    path("files/submit/", launching.submit, name="files-submit"),
    path("files/jupyterlab/", launching.open_in_jupyter, name="files-jupyter"),
    path("files/executable/", documents.executable, name="files-executable"),
    path("files/rename/", pages.rename, name="files-rename"),
    path("files/bookmark/", pages.bookmark, name="files-bookmark"),
    path("files/folders/", pages.choose_folder, name="files-folders"),
    path("files/delete/", selection.delete, name="files-delete"),
    path("files/unpack/", selection.unpack, name="files-unpack"),
    path("files/selected/", selection.start, name="files-selected"),
    path("files/operations/", operations.history, name="files-operations"),
    path("files/operations/panel/", operations.panel, name="files-operations-panel"),
    path("files/operations/<uuid:pk>/", operations.change, name="files-operation"),
    path("files/trash/", trash.trash, name="files-trash"),
    path("files/download/", transfers.download, name="files-download"),
    path("files/download-selected/", selection.download, name="files-download-selected"),
    path("files/upload/", transfers.upload, name="files-upload"),
    path(ENDED_PATH.lstrip("/"), transfers.ended, name="gateway-ended"),
]
