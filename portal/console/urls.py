from django.urls import include, path

from portal.console import front

urlpatterns = [
    path("", front.front, name="console"),
    path("site/", include("portal.console.site.urls")),
]
