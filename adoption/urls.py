from django.urls import path

from adoption.offboarding import lists
from adoption.offboarding.views import offboard
from adoption.review import views as review
from adoption.views import importing, invitations

urlpatterns = [
    path("clusters/<slug:slug>/import/", importing.start, name="cluster-import"),
    path("clusters/<slug:slug>/import/people/", importing.people, name="import-people"),
    path("clusters/<slug:slug>/import/projects/", importing.projects, name="import-projects"),
    path("clusters/<slug:slug>/import/preview/", importing.preview, name="import-preview"),
    path("clusters/<slug:slug>/import/undo/", importing.undo, name="import-undo"),
    path("clusters/<slug:slug>/invitations/", invitations.invitations, name="cluster-invitations"),
    path("join/<token>/", invitations.join, name="join"),
    path("people/dormant/", lists.dormant_people, name="dormant"),
    path("people/unsupervised/", lists.unsupervised_people, name="unsupervised"),
    path("people/offboarded/", lists.offboarded_people, name="offboarded"),
    path("people/<int:pk>/offboard/", offboard, name="offboard"),
    path("yearly-review/", review.overview, name="yearly-review"),
    path("yearly-review/<int:pk>/", review.group, name="group-review"),
]
