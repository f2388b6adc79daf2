from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.models import ApiToken
from clusters.api.fields import ClusterField
from clusters.snapshot.privacy import Sight
from jobs.composer.context import ComposerContext
from jobs.composer.openings import openings
from jobs.submission.services import working_login
from jobs.usage.report import GROUPS, Report


class ClusterQuerySerializer(serializers.Serializer[None]):
    cluster = ClusterField()


class OpeningSerializer(serializers.Serializer[Any]):
    node = serializers.CharField()
    free_cpus = serializers.IntegerField(source="node.free_cpus")
    free_memory_mib = serializers.IntegerField(source="node.free_memory_mib")
    free_gpus = serializers.SerializerMethodField()
    partitions = serializers.ListField(child=serializers.CharField())
    sizes = serializers.ListField(child=serializers.CharField())

    def get_free_gpus(self, opening: Any) -> dict[str, int]:
        return {model: free for model, free, _total in opening.node.gpu_supply}


class OpeningViewSet(ApiViewSet):
    scope = ApiToken.Scope.STATUS
    serializer_class = OpeningSerializer

    @extend_schema(parameters=[ClusterQuerySerializer])
    def list(self, request: Request) -> Response:
        """Where you could start a job now, node by node."""
        login = working_login(self.query(ClusterQuerySerializer)["cluster"], self.actor)
        Sight(login.cluster, self.actor).require_nodes()
        return self.show_page(openings(ComposerContext(login))[1])


class UsageQuerySerializer(serializers.Serializer[None]):
    by = serializers.ChoiceField(list(GROUPS), default="person")
    start = serializers.DateField(required=False, help_text="Default: 29 days ago.")
    end = serializers.DateField(required=False, help_text="Default: today.")


class UsageSerializer(serializers.Serializer[Any]):
    period = serializers.DateField()
    group = serializers.CharField()
    core_hours = serializers.FloatField()
    gpu_hours = serializers.FloatField()


class UsageViewSet(ApiViewSet):
    scope = ApiToken.Scope.STATUS
    serializer_class = UsageSerializer

    @extend_schema(parameters=[UsageQuerySerializer])
    def list(self, request: Request) -> Response:
        """The usage that concerns you: by day, or for more than 92 days by month."""
        wanted: dict[str, Any] = Report.usual_period() | self.query(UsageQuerySerializer)
        return self.show_page(Report(self.actor, **wanted).lines)
