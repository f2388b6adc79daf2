from django.db import models

from clusters.models.cluster import Cluster


class KnownPermits(models.Model):
    """The scheduler's permits as last read. It is kept for backups: a later block or removal erases their limits."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    rows = models.JSONField(default=dict, help_text="By login, then by account.")

    def __str__(self) -> str:
        return str(self.cluster)
