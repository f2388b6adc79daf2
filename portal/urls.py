from django.conf import settings
from django.urls import include, path, re_path

from portal.api import reference
from portal.branding import views as branding
from portal.console.front import former_admin
from portal.demo.gallery import gallery
from portal.demo.mailbox import mailbox
from portal.ops import health
from portal.review import views as review
from portal.search import search

urlpatterns = [
    path("", include("jobs.urls")),
    path("", include("interactive.urls")),
    path("", include("files.urls")),
    path("", include("storage.urls")),
    path("", include("allocations.urls")),
    path("", include("adoption.urls")),
    path("clusters/", include("portal.console.clusters.urls")),
    path("", include("clusters.urls")),
    path("", include("accounts.urls")),
    path("console/", include("portal.console.urls")),
    path("api/v1/", include("portal.api.urls")),
    path("api/v1/docs/", reference.reference, name="api-docs"),
    path("api/v1/schema/", reference.schema, name="api-schema"),
    path("search/", search, name="search"),
    path("health/live/", health.live, name="health-live"),
    path("health/ready/", health.ready, name="health-ready"),
    path("metrics", health.metrics, name="metrics"),
    path("logo", branding.logo, name="logo"),
    re_path(r"^accent/(?P<colour>[0-9a-f]{6})\.css$", branding.accent, name="accent"),
    path("policy/", branding.policy, name="policy"),
    path("restore/", review.review, name="restore-review"),
    path("restore/<int:pk>/<token>/", review.enter, name="restore-enter"),
    re_path(r"^admin(?:/.*)?$", former_admin),
]
if settings.PORTAL_DEMO:
    urlpatterns += [
        path("demo/mail/", mailbox, name="demo-mail"),
        path("demo/components/", gallery, name="demo-components"),
    ]

handler403 = "portal.errors.forbidden"
handler404 = "portal.errors.not_found"
handler400 = "portal.errors.bad_request"
handler500 = "portal.errors.server_error"
