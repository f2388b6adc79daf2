from django.db import models
from django.db.models import Q

from accounts.models import Project, User
from clusters.models import Cluster


class UsageQuerySet(models.QuerySet["Usage"]):
    def visible_to(self, user: User) -> "UsageQuerySet":
        """One's own, one's students', and whatever ran on the machines of one's projects."""
        concerns = Q(user=user) | Q(supervisor=user) | Q(project__in=user.coordinated_projects.all())
        return self if user.is_staff else self.filter(concerns)


class Usage(models.Model):
    """What one person held in one partition on one day. The supervisor and project are those of that day."""

    day = models.DateField(db_index=True)
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="+")
    partition = models.TextField()
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    supervisor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="+")
    core_seconds = models.BigIntegerField(default=0)
    gpu_seconds = models.BigIntegerField(default=0)

    objects = UsageQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "day", "cluster", "partition"], name="one_usage_a_day")]

    def __str__(self) -> str:
        return f"{self.user} on {self.day}"
