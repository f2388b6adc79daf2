from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from clusters.models import Cluster


class ClusterField(serializers.SlugRelatedField[Cluster]):
    """A cluster's short name. One that the caller may not see is refused as if there were none."""

    def __init__(self, **options: Any) -> None:
        super().__init__("slug", queryset=Cluster.objects.all(), **options)

    def get_queryset(self) -> QuerySet[Cluster]:
        request = self.context.get("request")
        return Cluster.objects.visible_to(request.user if request else None)
