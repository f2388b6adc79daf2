from django.db import models

from clusters.models.cluster import Cluster


class KnownAssociations(models.Model):
    """The scheduler's associations as last read, for backups: a later block or removal erases their limits."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    rows = models.JSONField(default=dict, help_text="By login, then by account.")

    def __str__(self) -> str:
        return str(self.cluster)
