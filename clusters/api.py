from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from rest_framework import mixins, serializers, viewsets
from rest_framework.response import Response

from clusters.models import Cluster, Node, Partition, QueueEntry


class SnapshotSerializer(serializers.ModelSerializer[Any]):
    cluster = serializers.CharField(source="cluster.slug")


class QueueEntrySerializer(SnapshotSerializer):
    class Meta:
        model = QueueEntry
        exclude = ["id", "number"]


class NodeSerializer(SnapshotSerializer):
    class Meta:
        model = Node
        exclude = ["id"]


class PartitionSerializer(SnapshotSerializer):
    class Meta:
        model = Partition
        exclude = ["id", "is_hidden", "allowed_users", "denied_users"]


class SnapshotViewSet(mixins.ListModelMixin, viewsets.GenericViewSet[Any]):
    """A list from the last good poll, with the age of each cluster's part."""

    def get_clusters(self) -> list[Cluster]:
        slug = self.request.query_params.get("cluster")
        return (
            [get_object_or_404(Cluster.objects.connected(), slug=slug)] if slug else list(Cluster.objects.connected())
        )

    def get_queryset(self) -> QuerySet[Any]:
        return super().get_queryset().filter(cluster__in=self.get_clusters()).prefetch_related("cluster")

    def get_paginated_response(self, data: Any) -> Response:
        response = super().get_paginated_response(data)
        response.data["snapshots"] = [
            {"cluster": cluster.slug, "taken_at": cluster.last_poll.succeeded_at, "stale": cluster.is_stale}
            for cluster in self.get_clusters()
        ]
        return response


class QueueViewSet(SnapshotViewSet):
    queryset = QueueEntry.objects.all()
    serializer_class = QueueEntrySerializer


class NodeViewSet(SnapshotViewSet):
    queryset = Node.objects.all()
    serializer_class = NodeSerializer


class PartitionViewSet(SnapshotViewSet):
    queryset = Partition.objects.filter(is_hidden=False)
    serializer_class = PartitionSerializer
