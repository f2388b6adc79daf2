from django.conf import settings
from django.contrib import admin
from django.urls import include, path, re_path
from django.utils.translation import gettext_lazy as _

from accounts.views.sign_in import ChangePassword, admin_sign_in
from portal.api import reference
from portal.branding import views as branding
from portal.demo.gallery import gallery
from portal.demo.mailbox import mailbox
from portal.ops import health
from portal.review import views as review
from portal.search import search

admin.site.site_header = admin.site.site_title = _("Administration")

urlpatterns = [
    path("", include("jobs.urls")),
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
    path("admin/login/", admin_sign_in),
    # The admin's own form writes the person's whole row, which could undo a suspension or a revocation.
    path("admin/password_change/", admin.site.admin_view(ChangePassword.as_view())),
    path("admin/", admin.site.urls),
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
