from django_filters.rest_framework import CharFilter, DjangoFilterBackend, FilterSet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.permissions import IsAdminUser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.authentication import WithinScope
from accounts.models import ApiToken
from clusters.interventions import intervene
from clusters.models import Cluster, Intervention


class InterventionSerializer(serializers.ModelSerializer[Intervention]):
    cluster = serializers.SlugRelatedField("slug", queryset=Cluster.objects.connected())
    reason = serializers.CharField(max_length=300)

    class Meta:
        model = Intervention
        fields = ["id", "cluster", "action", "target", "reason", "state", "error", "created_at"]
        read_only_fields = ["state", "error", "created_at"]


class InterventionFilter(FilterSet):
    cluster = CharFilter("cluster__slug")
    target = CharFilter()
    state = CharFilter()


@extend_schema_view(retrieve=extend_schema(description="For administrators: one that was asked, and how it went."))
class InterventionViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ApiViewSet):
    """For administrators: what was asked of other people's jobs and of nodes, and how it went."""

    scope = ApiToken.Scope.JOBS
    permission_classes = [IsAdminUser, WithinScope]
    queryset = Intervention.objects.select_related("cluster")
    serializer_class = InterventionSerializer
    filter_backends = [DjangoFilterBackend]
    filterset_class = InterventionFilter

    @extend_schema(responses={202: InterventionSerializer})
    def create(self, request: Request) -> Response:
        """For administrators: cancel, hold or release any job, or drain or resume a node."""
        return self.show(intervene(self.actor, **self.body(InterventionSerializer)), 202)
