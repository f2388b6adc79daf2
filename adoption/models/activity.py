from django.db import models

from clusters.models import Cluster


class ShellLog(models.Model):
    """How much the login node's record of shell logins has told the portal."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, related_name="shell_log")
    since = models.DateField(null=True, help_text="The day of the earliest login that it has ever shown.")
    read_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        return str(self.cluster)
