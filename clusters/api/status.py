import operator
from functools import cached_property, reduce
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django_filters.rest_framework import CharFilter, DjangoFilterBackend, FilterSet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.response import Response

from accounts.api.base import ApiViewSet, parameters
from accounts.models import ApiToken
from clusters.models import Announcement, Cluster, Node, Partition, QueueEntry
from clusters.snapshot.privacy import Sight
from clusters.snapshot.visibility import FILTERS, PRIVATE, QueueReader


class SnapshotSerializer(serializers.ModelSerializer[Any]):
    cluster = serializers.CharField(source="cluster.slug")


class QueueEntrySerializer(SnapshotSerializer):
    class Meta:
        model = QueueEntry
        fields = [
            *("cluster", "scheduler_id", "job_id", "name", "owner", "account", "partition"),
            *("state", "raw_state", "reason", "submitted_at", "started_at", "time_limit"),
            *("nodes", "cpus", "gpus", "gpu_type", "memory_mib", "qos", "nice", "request", "node_list"),
        ]


class NodeSerializer(SnapshotSerializer):
    class Meta:
        model = Node
        fields = [
            *("cluster", "name", "host", "state", "raw_state", "reason", "partitions", "features"),
            *("cpus", "cpus_used", "memory_mib", "memory_used_mib", "gpus", "gpus_used"),
        ]


class PartitionSerializer(SnapshotSerializer):
    class Meta:
        model = Partition
        fields = [
            *("cluster", "name", "is_default", "accepts_jobs", "raw_state", "max_seconds", "default_seconds"),
            *("max_nodes", "allowed_accounts", "denied_accounts", "allowed_groups", "allowed_qos"),
            *("denied_qos", "qos", "max_cpus_per_node", "max_memory_mib", "starts_jobs", "is_preemptible"),
            *("destinations", "is_routed_only", "limits"),
        ]


@extend_schema_view(list=extend_schema(parameters=parameters("cluster")))
class SnapshotViewSet(mixins.ListModelMixin, ApiViewSet):
    """A list from the last good poll, with the age of each cluster's part."""

    scope = ApiToken.Scope.STATUS

    @cached_property
    def clusters(self) -> list[Cluster]:
        slug = self.request.query_params.get("cluster")
        visible = Cluster.objects.visible_to(self.actor).connected().with_polls()
        return [get_object_or_404(visible, slug=slug)] if slug else list(visible)

    def get_queryset(self) -> QuerySet[Any]:
        return super().get_queryset().filter(cluster__in=self.clusters).prefetch_related("cluster")

    def get_paginated_response(self, data: Any) -> Response:
        response = super().get_paginated_response(data)
        response.data["snapshots"] = [
            {"cluster": cluster.slug, "taken_at": cluster.last_poll.succeeded_at, "stale": cluster.is_stale}
            for cluster in self.clusters
        ]
        return response


@extend_schema_view(list=extend_schema(parameters=parameters("cluster", *FILTERS, "sort")))
class QueueViewSet(SnapshotViewSet):
    """The queue as it was last polled. Members of arrays are listed singly."""

    queryset = QueueEntry.objects.all()
    serializer_class = QueueEntrySerializer

    @cached_property
    def readers(self) -> dict[int, QueueReader]:
        return {cluster.pk: QueueReader(cluster, self.actor) for cluster in self.clusters}

    def get_queryset(self) -> QuerySet[QueueEntry]:
        query: dict[str, Any] = self.request.query_params.dict()
        if query.get("mine") in serializers.BooleanField.FALSE_VALUES:
            del query["mine"]
        if any(reader.hides for reader in self.readers.values()) and query.get("sort", "").lstrip("-") in PRIVATE:
            del query["sort"]  # Or one cluster's order would be applied to another's hidden jobs.
        found = [reader.find(query) for reader in self.readers.values()]
        return reduce(operator.or_, found, QueueEntry.objects.none()).prefetch_related("cluster")

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        return [self.readers[entry.cluster_id].shown([entry])[0] for entry in super().paginate_queryset(queryset) or []]


class NodeFilter(FilterSet):
    name = CharFilter()
    state = CharFilter()


class NodeViewSet(SnapshotViewSet):
    """The nodes as they were last polled."""

    filter_backends = [DjangoFilterBackend]
    filterset_class = NodeFilter
    queryset = Node.objects.all()
    serializer_class = NodeSerializer

    def get_queryset(self) -> QuerySet[Node]:
        seen = [cluster for cluster in self.clusters if Sight(cluster, self.actor).nodes]
        return super().get_queryset().filter(cluster__in=seen)


class PartitionFilter(FilterSet):
    name = CharFilter()


class PartitionViewSet(SnapshotViewSet):
    """The partitions as they were last polled."""

    filter_backends = [DjangoFilterBackend]
    filterset_class = PartitionFilter
    queryset = Partition.objects.filter(is_hidden=False)
    serializer_class = PartitionSerializer

    def get_queryset(self) -> QuerySet[Partition]:
        seen = [cluster for cluster in self.clusters if Sight(cluster, self.actor).partitions]
        return super().get_queryset().filter(cluster__in=seen)


class ClusterSerializer(serializers.ModelSerializer[Cluster]):
    taken_at = serializers.DateTimeField(source="last_poll.succeeded_at", allow_null=True)
    stale = serializers.BooleanField(source="is_stale")

    class Meta:
        model = Cluster
        fields = ["slug", "name", "scheduler", "version", "is_read_only", "taken_at", "stale"]


class ClusterViewSet(mixins.ListModelMixin, ApiViewSet):
    """The clusters, and when each was last polled."""

    scope = ApiToken.Scope.STATUS
    queryset = Cluster.objects.none()
    serializer_class = ClusterSerializer

    def get_queryset(self) -> QuerySet[Cluster]:
        return Cluster.objects.visible_to(self.actor).connected().with_polls()


class AnnouncementSerializer(serializers.ModelSerializer[Announcement]):
    cluster = serializers.CharField(source="cluster.slug", allow_null=True)

    class Meta:
        model = Announcement
        fields = ["cluster", "text", "is_maintenance", "starts_at", "ends_at", "nodes"]


class AnnouncementViewSet(mixins.ListModelMixin, ApiViewSet):
    """Announcements in force, and maintenance to come."""

    scope = ApiToken.Scope.STATUS
    serializer_class = AnnouncementSerializer

    def get_queryset(self) -> QuerySet[Announcement]:
        return Announcement.objects.current(self.actor).select_related("cluster")
