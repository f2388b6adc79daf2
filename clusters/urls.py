from django.urls import path

from clusters import views

urlpatterns = [
    path("queue/", views.queue, name="queue"),
    path("nodes/", views.nodes, name="nodes"),
    path("partitions/", views.partitions, name="partitions"),
    path("profile/logins/check/", views.check_logins, name="logins-check"),
]
