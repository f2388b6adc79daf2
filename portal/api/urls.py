from rest_framework.routers import SimpleRouter

from accounts.api.people import PeopleRoutes
from accounts.api.requests import AccessRequestRoutes, AccountRequestRoutes, RenewalRoutes
from clusters.api.interventions import InterventionRoutes
from clusters.api.projects import ProjectRoutes
from clusters.api.status import AnnouncementRoutes, ClusterRoutes, NodeRoutes, PartitionRoutes, QueueRoutes
from jobs.api.files import FileRoutes
from jobs.api.jobs import JobRoutes
from jobs.api.reports import OpeningRoutes, UsageRoutes

router = SimpleRouter()
router.register("jobs", JobRoutes, "job")
router.register("files", FileRoutes, "file")
router.register("clusters", ClusterRoutes, "cluster")
router.register("queue", QueueRoutes, "queue")
router.register("nodes", NodeRoutes, "node")
router.register("partitions", PartitionRoutes, "partition")
router.register("openings", OpeningRoutes, "opening")
router.register("announcements", AnnouncementRoutes, "announcement")
router.register("usage", UsageRoutes, "usage")
router.register("interventions", InterventionRoutes, "intervention")
router.register("people", PeopleRoutes, "person")
router.register("projects", ProjectRoutes, "project")
router.register("access-requests", AccessRequestRoutes, "access-request")
router.register("account-requests", AccountRequestRoutes, "account-request")
router.register("renewals", RenewalRoutes, "renewal")

app_name = "api"
urlpatterns = router.urls
