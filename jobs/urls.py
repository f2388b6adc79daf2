from functools import partial

from django.urls import path

from jobs.submission.services import cancel_job, hold_job, requeue_job
from jobs.views import (
    advice,
    command,
    compose,
    home,
    jobs,
    notices,
    output,
    templates,
)

urlpatterns = [
    path("", home.home, name="home"),
    path("run-now/", home.run_now, name="run-now"),
    path("jobs/", jobs.job_list, name="jobs"),
    path("jobs/new/", compose.compose, name="compose"),
    path("jobs/new/<slug:slug>/edit/", compose.edit, name="compose-edit"),
    path("jobs/new/<slug:slug>/advice/", advice.advice, name="compose-advice"),
    path("jobs/new/<slug:slug>/download/", compose.download, name="compose-download"),
    path("jobs/new/<slug:slug>/sizes/", compose.size_cards, name="compose-sizes"),
    path("jobs/new/<slug:slug>/variables/", compose.own_variables, name="compose-variables"),
    path("jobs/new/<slug:slug>/template/", templates.save, name="compose-save-template"),
    path("templates/", templates.template_list, name="templates"),
    path("templates/<int:pk>/delete/", templates.delete, name="template-delete"),
    path("jobs/new/<slug:slug>/folders/", compose.browse, name="compose-folders"),
    path("jobs/<uuid:pk>/", jobs.job_detail, name="job"),
    path("jobs/<uuid:pk>/output/", output.output, name="job-output"),
    path("jobs/<uuid:pk>/output/new/", output.new_output, name="job-new-output"),
    path("jobs/<uuid:pk>/command/", command.command, name="job-command"),
    path("jobs/<uuid:pk>/scratch/", output.scratch_report, name="job-scratch"),
    path("jobs/<uuid:pk>/scratch/fetch/", output.fetch_scratch, name="job-fetch-scratch"),
    path("jobs/<uuid:pk>/charts/", output.charts, name="job-charts"),
    path("jobs/<uuid:pk>/cancel/", jobs.change, {"how": cancel_job}, name="job-cancel"),
    path("jobs/<uuid:pk>/hold/", jobs.change, {"how": partial(hold_job, held=True)}, name="job-hold"),
    path("jobs/<uuid:pk>/release/", jobs.change, {"how": partial(hold_job, held=False)}, name="job-release"),
    path("jobs/<uuid:pk>/requeue/", jobs.change, {"how": requeue_job}, name="job-requeue"),
    path("jobs/on/<slug:slug>/<str:job_id>/", jobs.job_by_id, name="job-by-id"),
    path("jobs/cancel/", jobs.cancel_several, name="cancel-several"),
    path("notices/", notices.notices, name="notices"),
]
