from django.urls import path
from rest_framework.routers import SimpleRouter

from accounts.api.login_requests import LoginRequestViewSet
from accounts.api.people import PeopleViewSet
from accounts.api.requests import AccessRequestViewSet, AccountRequestViewSet, RenewalViewSet
from adoption.offboarding.api import OffboardingViewSet
from allocations.api import RunViewSet, UsageViewSet, UtilisationViewSet, WasteViewSet
from clusters.api.interventions import InterventionViewSet
from clusters.api.logins import LoginViewSet
from clusters.api.projects import ProjectViewSet
from clusters.api.status import AnnouncementViewSet, ClusterViewSet, NodeViewSet, PartitionViewSet, QueueViewSet
from files.api.bookmarks import BookmarkViewSet
from files.api.content import ContentViewSet
from files.api.documents import DocumentViewSet
from files.api.entries import FileViewSet
from files.api.operations import OperationViewSet
from files.api.trash import TrashViewSet
from files.api.uploads import UploadViewSet
from interactive.api import SessionViewSet
from jobs.api.jobs import JobViewSet
from jobs.api.reports import OpeningViewSet
from portal.api.health import HealthViewSet, OutboxViewSet
from portal.console.clusters.api import ClusterSettingsViewSet
from portal.console.site import api as site
from portal.console.site_file import SiteFileViewSet
from storage.api.project_folders import ProjectFolderViewSet
from storage.api.quotas import QuotaViewSet
from storage.api.scans import ScanViewSet
from storage.api.sharing import ShareViewSet

router = SimpleRouter()
router.register("jobs", JobViewSet, "job")
router.register("sessions", SessionViewSet, "session")
router.register("files/uploads", UploadViewSet, "upload")
router.register("files/operations", OperationViewSet, "file-operation")
router.register("files/trash", TrashViewSet, "file-trash")
router.register("files", BookmarkViewSet, "file-bookmark")
router.register("files", DocumentViewSet, "file-document")
router.register("files", FileViewSet, "file")
router.register("files", ContentViewSet, "file-transfer")
router.register("storage/quotas", QuotaViewSet, "quota")
router.register("storage/scans", ScanViewSet, "scan")
router.register("storage/shares", ShareViewSet, "share")
router.register("storage/project-folders", ProjectFolderViewSet, "project-folder")
router.register("clusters", ClusterViewSet, "cluster")
router.register("cluster-settings", ClusterSettingsViewSet, "cluster-settings")
router.register("queue", QueueViewSet, "queue")
router.register("nodes", NodeViewSet, "node")
router.register("partitions", PartitionViewSet, "partition")
router.register("openings", OpeningViewSet, "opening")
router.register("announcements", AnnouncementViewSet, "announcement")
router.register("usage", UsageViewSet, "usage")
router.register("runs", RunViewSet, "run")
router.register("waste", WasteViewSet, "waste")
router.register("utilisation", UtilisationViewSet, "utilisation")
router.register("interventions", InterventionViewSet, "intervention")
router.register("people", PeopleViewSet, "person")
router.register("people", OffboardingViewSet, "offboarding")
router.register("logins", LoginViewSet, "login")
router.register("login-requests", LoginRequestViewSet, "login-request")
router.register("projects", ProjectViewSet, "project")
router.register("access-requests", AccessRequestViewSet, "access-request")
router.register("account-requests", AccountRequestViewSet, "account-request")
router.register("renewals", RenewalViewSet, "renewal")
router.register("site-file", SiteFileViewSet, "site-file")
router.register("site/announcements", site.SiteAnnouncementViewSet, "site-announcement")
router.register("site/sizes", site.SizeViewSet, "site-size")
router.register("site/snippets", site.SnippetViewSet, "site-snippet")
router.register("site/templates", site.SiteTemplateViewSet, "site-template")
router.register("health", HealthViewSet, "health")
router.register("outbox", OutboxViewSet, "mail")

app_name = "api"
urlpatterns = [
    path("site/", site.SiteViewSet.as_view({"get": "retrieve", "put": "update"}), name="site"),
    *router.urls,
]
