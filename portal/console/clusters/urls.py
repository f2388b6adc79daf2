from django.urls import path

from portal.console.clusters import retiring, views

urlpatterns = [
    path("new/", views.add, name="cluster-new"),
    path("<slug:slug>/edit/", views.edit, name="cluster-edit"),
    path("<slug:slug>/retire/", retiring.retire, name="cluster-retire"),
    path("<slug:slug>/bring-back/", retiring.bring_back, name="cluster-bring-back"),
    path("<slug:slug>/remove/", retiring.remove, name="cluster-remove"),
]
