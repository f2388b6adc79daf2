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
