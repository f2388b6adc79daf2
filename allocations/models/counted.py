from django.db import models

from accounts.models import Project, User
from clusters.models import Cluster


class CountedUsage(models.Model):
    """What version 0.1 counted for one person in one partition on one day. `ledger.carried` keeps it in the reports."""

    day = models.DateField()
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="+", db_index=False)
    partition = models.TextField()
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    supervisor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="+", db_index=False)
    core_seconds = models.BigIntegerField(default=0)
    gpu_seconds = models.BigIntegerField(default=0)

    class Meta:
        db_table = "jobs_usage"
        constraints = [models.UniqueConstraint(fields=["user", "day", "cluster", "partition"], name="one_usage_a_day")]

    def __str__(self) -> str:
        return f"{self.user} on {self.day}"
