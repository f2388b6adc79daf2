from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.models import ApiToken, Project
from clusters.api.fields import ClusterField
from clusters.models import Cluster
from jobs.submission.services import working_login
from storage.models import Reading
from storage.quotas import checks, standing
from storage.quotas.figures import Level


class OnClusterSerializer(serializers.Serializer[None]):
    cluster = ClusterField()


class OfProjectSerializer(serializers.Serializer[None]):
    project = serializers.SlugField()


class AllowanceSerializer(serializers.Serializer[Any]):
    used = serializers.IntegerField()
    soft = serializers.IntegerField(allow_null=True, help_text="It may be passed until the grace ends.")
    hard = serializers.IntegerField(allow_null=True)
    grace_ends_at = serializers.DateTimeField(allow_null=True)
    percent = serializers.IntegerField(allow_null=True, help_text="Of the lower limit. Null if no limit is known.")
    level = serializers.ChoiceField([level.value for level in Level])


class ReadingSerializer(serializers.ModelSerializer[Reading]):
    cluster = serializers.CharField(source="login.cluster.slug")
    project = serializers.CharField(source="project.slug", allow_null=True)
    name = serializers.CharField(source="title")
    space = AllowanceSerializer(allow_null=True, help_text="In bytes. Null if it is not known.")
    files = AllowanceSerializer(allow_null=True)
    has_quota = serializers.BooleanField(help_text="False where no quota is known.")
    needs_warning = serializers.BooleanField()
    disk_bytes = serializers.IntegerField(allow_null=True, help_text="The whole disk, which is everybody's.")
    disk_free_bytes = serializers.IntegerField(allow_null=True)

    class Meta:
        model = Reading
        fields = [
            *("cluster", "project", "name", "path", "quota_of", "read_at", "problem", "has_quota", "needs_warning"),
            *("space", "files", "is_partial", "disk_bytes", "disk_free_bytes"),
        ]


class ReadingsSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    results = ReadingSerializer(many=True)


class QuotaStandingSerializer(ReadingsSerializer):
    is_being_checked = serializers.BooleanField()
    checked_at = serializers.DateTimeField(allow_null=True, help_text="The last try. Null if there has been none.")
    problem = serializers.CharField(allow_blank=True, help_text="Why that try did not reach the cluster.")


class QuotaViewSet(ApiViewSet):
    scope = ApiToken.Scope.FILES
    pagination_class = None

    @extend_schema(parameters=[OnClusterSerializer], responses=QuotaStandingSerializer)
    @action(["GET"], detail=False)
    def mine(self, request: Request) -> Response:
        """Your own and your projects' quotas, as they were last read. To have them read, call check."""
        return self._standing_on(self.query(OnClusterSerializer)["cluster"])

    @extend_schema(request=OnClusterSerializer, responses={202: QuotaStandingSerializer})
    @action(["POST"], detail=False)
    def check(self, request: Request) -> Response:
        """Has them read in the background. They are fresh once is_being_checked is false."""
        cluster = self.body(OnClusterSerializer)["cluster"]
        checks.ask(cluster, self.actor)
        return self._standing_on(cluster, 202)

    @extend_schema(parameters=[OfProjectSerializer], responses=ReadingsSerializer)
    @action(["GET"], detail=False)
    def project(self, request: Request) -> Response:
        """A project's quotas, as any member last read them. For its members and coordinators, and administrators."""
        project = get_object_or_404(Project.objects.known_as(self.query(OfProjectSerializer)["project"]))
        readings = standing.readings_of(project, self.actor)
        return Response(ReadingsSerializer({"count": len(readings), "results": readings}).data)

    def _standing_on(self, cluster: Cluster, status: int = 200) -> Response:
        working_login(cluster, self.actor)
        [found] = standing.standings_of(self.actor, cluster)
        check = found.check
        state = {"is_being_checked": bool(check.asked_at), "checked_at": check.tried_at, "problem": check.problem}
        listed = {"count": len(found.readings), "results": found.readings}
        return Response(QuotaStandingSerializer(state | listed).data, status)
