from django.urls import path

from jobs.views import compose, home, jobs

urlpatterns = [
    path("", home.home, name="home"),
    path("jobs/", jobs.job_list, name="jobs"),
    path("jobs/new/", compose.compose, name="compose"),
    path("jobs/new/<slug:slug>/preview/", compose.preview, name="compose-preview"),
    path("jobs/new/<slug:slug>/folders/", compose.browse, name="compose-folders"),
    path("jobs/<uuid:pk>/", jobs.job_detail, name="job"),
    path("jobs/<uuid:pk>/output/", jobs.job_output, name="job-output"),
    path("jobs/<uuid:pk>/cancel/", jobs.cancel, name="job-cancel"),
]
