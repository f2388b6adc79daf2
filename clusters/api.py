import operator
from functools import cached_property, reduce
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from rest_framework import mixins, serializers, viewsets
from rest_framework.response import Response

from accounts.authentication import actor_of
from clusters.models import Cluster, Node, Partition, QueueEntry
from clusters.queue_reading import PRIVATE, QueueReader


class SnapshotSerializer(serializers.ModelSerializer[Any]):
    cluster = serializers.CharField(source="cluster.slug")


class QueueEntrySerializer(SnapshotSerializer):
    class Meta:
        model = QueueEntry
        exclude = ["id", "number", "is_listed", "members", "digest"]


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

    @cached_property
    def clusters(self) -> list[Cluster]:
        slug = self.request.query_params.get("cluster")
        return (
            [get_object_or_404(Cluster.objects.connected().with_polls(), slug=slug)]
            if slug
            else list(Cluster.objects.connected().with_polls())
        )

    def get_queryset(self) -> QuerySet[Any]:
        return super().get_queryset().filter(cluster__in=self.clusters).prefetch_related("cluster")

    def get_paginated_response(self, data: Any) -> Response:
        response = super().get_paginated_response(data)
        response.data["snapshots"] = [
            {"cluster": cluster.slug, "taken_at": cluster.last_poll.succeeded_at, "stale": cluster.is_stale}
            for cluster in self.clusters
        ]
        return response


class QueueViewSet(SnapshotViewSet):
    queryset = QueueEntry.objects.all()
    serializer_class = QueueEntrySerializer

    @cached_property
    def readers(self) -> dict[int, QueueReader]:
        return {cluster.pk: QueueReader(cluster, actor_of(self.request)) for cluster in self.clusters}

    def get_queryset(self) -> QuerySet[QueueEntry]:
        query: dict[str, Any] = self.request.query_params.dict()
        if any(reader.hides for reader in self.readers.values()) and query.get("sort", "").lstrip("-") in PRIVATE:
            del query["sort"]  # Or one cluster's order would be applied to another's hidden jobs.
        found = [reader.find(query) for reader in self.readers.values()]
        return reduce(operator.or_, found, QueueEntry.objects.none()).prefetch_related("cluster")

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        return [self.readers[entry.cluster_id].shown([entry])[0] for entry in super().paginate_queryset(queryset) or []]


class NodeViewSet(SnapshotViewSet):
    queryset = Node.objects.all()
    serializer_class = NodeSerializer


class PartitionViewSet(SnapshotViewSet):
    queryset = Partition.objects.filter(is_hidden=False)
    serializer_class = PartitionSerializer
