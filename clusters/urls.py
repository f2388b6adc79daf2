from django.urls import path

from clusters.views import addresses, claims, connection, login_request, logins, project_steps, projects, status, upkeep

urlpatterns = [
    path("queue/", status.queue, name="queue"),
    path("nodes/", status.nodes, name="nodes"),
    path("queue/<slug:slug>/<str:job_id>/", status.queued_job, name="queued-job"),
    path("nodes/<slug:slug>/<str:name>/", status.node, name="node"),
    path("partitions/", status.partitions, name="partitions"),
    path("clusters/", upkeep.upkeep, name="upkeep"),
    path("clusters/helper/", connection.helper, name="cluster-helper"),
    path("clusters/<slug:slug>/connection/", connection.connection, name="cluster-connection"),
    path("projects/new/", projects.edit, name="project-new"),
    path("projects/<slug:slug>/edit/", projects.edit, name="project-edit"),
    path("projects/<slug:slug>/hand-over/", project_steps.hand_over, name="project-hand-over"),
    path("projects/<slug:slug>/archive/", project_steps.archive, name="project-archive"),
    path("projects/<slug:slug>/restore/", project_steps.restore, name="project-restore"),
    path("claim/", claims.start, name="claim"),
    path("claim/<token>/", claims.status, name="claim-status"),
    path("new-address/<token>/", addresses.confirm, name="address-confirm"),
    path("people/<int:pk>/logins/new/", logins.new_login, name="login-new"),
    path("people/logins/<uuid:pk>/", logins.edit_login, name="login-edit"),
    path("profile/logins/request/", login_request.ask, name="login-request"),
    path("profile/logins/check/", claims.check_logins, name="logins-check"),
]
