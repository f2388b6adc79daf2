from datetime import date

from django.db import models
from django.db.models import Exists, OuterRef, Q

from accounts.models import Membership, Project, User
from clusters.models import Cluster

HAVE_JOINED = (*Membership.GRANTED, Membership.State.REVOKED, Membership.State.EXPIRED)


class UsageQuerySet(models.QuerySet["Usage"]):
    def visible_to(self, user: User, start: date, end: date) -> "UsageQuerySet":
        """One's own, one's students', and whatever ran on the machines of one's projects.

        Where usage is private, the last is only that of people who are or were members.
        """
        then = Q(day__range=(start, end))
        if user.is_staff:
            return self.filter(then)
        # With the days inside each part, SQLite finds them by that part's index.
        of_projects = Q(project__in=user.coordinated_projects.all())
        members = Membership.objects.filter(project=OuterRef("project"), user=OuterRef("user"), state__in=HAVE_JOINED)
        of_projects &= ~Q(cluster__in=Cluster.objects.filter(privacy__usage=True)) | Q(Exists(members))
        return self.filter(Q(user=user) & then | Q(supervisor=user) & then | of_projects & then)


class Usage(models.Model):
    """What one person held in one partition on one day. The supervisor and project are those of that day."""

    day = models.DateField()
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="+", db_index=False)
    partition = models.TextField()
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    supervisor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="+", db_index=False)
    core_seconds = models.BigIntegerField(default=0)
    gpu_seconds = models.BigIntegerField(default=0)

    objects = UsageQuerySet.as_manager()

    class Meta:
        indexes = [
            # It holds every column, so that a report for staff reads nothing else.
            models.Index(
                fields=["day", "user", "supervisor", "project", "partition", "cluster", "core_seconds", "gpu_seconds"],
                name="usage_by_day",
            ),
            models.Index(fields=["supervisor", "day"], name="usage_by_supervisor"),
            models.Index(fields=["project", "day"], name="usage_by_project"),
        ]
        constraints = [models.UniqueConstraint(fields=["user", "day", "cluster", "partition"], name="one_usage_a_day")]

    def __str__(self) -> str:
        return f"{self.user} on {self.day}"
