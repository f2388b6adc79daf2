from django.urls import include, path

from portal.console import front, health, outbox, site_file

urlpatterns = [
    path("", front.front, name="console"),
    path("health/", health.health, name="console-health"),
    path("outbox/", outbox.outbox, name="console-outbox"),
    path("site-file/", site_file.page, name="site-file"),
    path("site-file/export/", site_file.download, name="site-file-export"),
    path("site/", include("portal.console.site.urls")),
]
