from django.urls import path

from adoption.views import importing, invitations

urlpatterns = [
    path("clusters/<slug:slug>/import/", importing.start, name="cluster-import"),
    path("clusters/<slug:slug>/import/people/", importing.people, name="import-people"),
    path("clusters/<slug:slug>/import/projects/", importing.projects, name="import-projects"),
    path("clusters/<slug:slug>/import/preview/", importing.preview, name="import-preview"),
    path("clusters/<slug:slug>/import/undo/", importing.undo, name="import-undo"),
    path("clusters/<slug:slug>/invitations/", invitations.invitations, name="cluster-invitations"),
    path("join/<token>/", invitations.join, name="join"),
]
