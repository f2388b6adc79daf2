from django.contrib import admin
from django.urls import include, path
from django.utils.translation import gettext_lazy as _
from rest_framework.routers import SimpleRouter

from accounts.api import AccessRequestViewSet
from accounts.views.sign_in import admin_sign_in
from clusters.api import NodeViewSet, PartitionViewSet, QueueViewSet
from jobs.api import JobViewSet
from portal.demo.mailbox import mailbox

api = SimpleRouter()
api.register("jobs", JobViewSet, "job")
api.register("queue", QueueViewSet, "queue")
api.register("nodes", NodeViewSet, "node")
api.register("partitions", PartitionViewSet, "partition")
api.register("access-requests", AccessRequestViewSet, "access-request")

admin.site.site_header = admin.site.site_title = _("Administration")

urlpatterns = [
    path("", include("jobs.urls")),
    path("", include("clusters.urls")),
    path("", include("accounts.urls")),
    path("api/v1/", include((api.urls, "api"))),
    path("demo/mail/", mailbox, name="demo-mail"),
    path("admin/login/", admin_sign_in),
    path("admin/", admin.site.urls),
]

handler403 = "portal.errors.forbidden"
handler404 = "portal.errors.not_found"
