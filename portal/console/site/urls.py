from django.urls import path

from portal.console.site import views
from portal.console.site.sections import LISTINGS, SECTIONS

look, *others = SECTIONS

urlpatterns = [path("", views.edit_site, {"section": look}, name=look.route)]
for section in others:
    urlpatterns.append(path(f"{section.slug}/", views.edit_site, {"section": section}, name=section.route))
for listing in LISTINGS:
    given, route = {"section": listing}, listing.route
    urlpatterns += [
        path(f"{listing.slug}/", views.list_records, given, name=route),
        path(f"{listing.slug}/new/", views.edit_record, given, name=f"{route}-new"),
        path(f"{listing.slug}/<int:pk>/", views.edit_record, given, name=f"{route}-edit"),
        path(f"{listing.slug}/<int:pk>/delete/", views.delete_record, given, name=f"{route}-delete"),
    ]
