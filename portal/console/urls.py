from django.urls import include, path

from portal.console import front, site_file

urlpatterns = [
    path("", front.front, name="console"),
    path("site-file/", site_file.page, name="site-file"),
    path("site-file/export/", site_file.download, name="site-file-export"),
    path("site/", include("portal.console.site.urls")),
]
