from django.urls import path

from clusters import views

urlpatterns = [
    path("queue/", views.queue, name="queue"),
    path("nodes/", views.nodes, name="nodes"),
    path("queue/<slug:slug>/<str:job_id>/", views.queued_job, name="queued-job"),
    path("nodes/<slug:slug>/<str:name>/", views.node, name="node"),
    path("partitions/", views.partitions, name="partitions"),
    path("profile/logins/check/", views.check_logins, name="logins-check"),
]
