from django.urls import path

from jobs.views import compose, files, home, jobs, templates

urlpatterns = [
    path("", home.home, name="home"),
    path("run-now/", home.run_now, name="run-now"),
    path("jobs/", jobs.job_list, name="jobs"),
    path("jobs/new/", compose.compose, name="compose"),
    path("jobs/new/<slug:slug>/edit/", compose.edit, name="compose-edit"),
    path("jobs/new/<slug:slug>/download/", compose.download, name="compose-download"),
    path("jobs/new/<slug:slug>/sizes/", compose.size_cards, name="compose-sizes"),
    path("jobs/new/<slug:slug>/template/", templates.save, name="compose-save-template"),
    path("templates/", templates.template_list, name="templates"),
    path("templates/<int:pk>/delete/", templates.delete, name="template-delete"),
    path("jobs/new/<slug:slug>/folders/", compose.browse, name="compose-folders"),
    path("jobs/<uuid:pk>/", jobs.job_detail, name="job"),
    path("jobs/<uuid:pk>/output/", jobs.job_output, name="job-output"),
    path("jobs/<uuid:pk>/cancel/", jobs.cancel, name="job-cancel"),
    path("jobs/<uuid:pk>/hold/", jobs.hold, {"held": True}, name="job-hold"),
    path("jobs/<uuid:pk>/release/", jobs.hold, {"held": False}, name="job-release"),
    path("files/", files.browse, name="files"),
    path("files/create/", files.create, name="files-create"),
    path("files/run/", files.run, name="files-run"),
    path("files/save/", files.save, name="files-save"),
    path("files/rename/", files.rename, name="files-rename"),
    path("files/delete/", files.delete, name="files-delete"),
    path("files/download/", files.download, name="files-download"),
    path("files/upload/", files.upload, name="files-upload"),
]
