"""The lists that a site can keep from its users altogether."""

from typing import Any

from django.db.models import QuerySet

from clusters.api import status
from clusters.privacy import Sight


class NodeRoutes(status.NodeRoutes):
    def get_queryset(self) -> QuerySet[Any]:
        seen = [cluster for cluster in self.clusters if Sight(cluster, self.actor).nodes]
        return super().get_queryset().filter(cluster__in=seen)


class PartitionRoutes(status.PartitionRoutes):
    def get_queryset(self) -> QuerySet[Any]:
        seen = [cluster for cluster in self.clusters if Sight(cluster, self.actor).partitions]
        return super().get_queryset().filter(cluster__in=seen)
