from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.models import ApiToken
from clusters.api.fields import ClusterField
from files.api.places import PlaceSerializer
from files.models import Operation
from files.operations import services
from files.operations.words import Summary
from files.paths import RemotePath
from jobs.api.jobs import idempotency_key
from jobs.submission.services import working_login


class NewOperationSerializer(PlaceSerializer):
    kind = serializers.ChoiceField(services.ASKED_KINDS)
    names = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False), help_text="Of entries in the folder that `path` names."
    )
    to = serializers.CharField(
        trim_whitespace=False, default="", help_text="A folder, or for `pack` the archive. From `path`, ~ or /."
    )
    to_cluster = ClusterField(required=False, help_text="For a copy to another. `to` then starts in the home there.")
    if_exists = serializers.ChoiceField(Operation.IfExists.values, default=Operation.IfExists.SKIP.value)
    encoding = serializers.ChoiceField(
        list(services.ENCODINGS), required=False, help_text="Of the names in a zip that does not say."
    )


class OperationRemarkSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    path = serializers.CharField()
    detail = serializers.CharField()


class FileOperationSerializer(serializers.ModelSerializer[Operation]):
    cluster = serializers.SerializerMethodField()
    to_cluster = serializers.CharField(source="login.cluster.slug", help_text="Differs only in a copy between two.")
    path = serializers.CharField(source="folder")
    names = serializers.ListField(child=serializers.CharField())
    to = serializers.CharField(source="target")
    done_bytes = serializers.IntegerField(source="report.done_bytes", default=0)
    total_bytes = serializers.IntegerField(source="report.total_bytes", allow_null=True)
    done_entries = serializers.IntegerField(source="report.done_entries", default=0)
    message = serializers.SerializerMethodField()
    problems = serializers.SerializerMethodField(help_text="The first ten.")
    problem_count = serializers.IntegerField(source="report.problem_count", default=0)
    notes = serializers.SerializerMethodField()
    doubted_names = serializers.ListField(child=serializers.CharField(), help_text="A job may be writing there.")

    class Meta:
        model = Operation
        fields = [
            *("id", "cluster", "kind", "path", "names", "to", "to_cluster", "if_exists", "state", "is_cancelling"),
            *("done_bytes", "total_bytes", "done_entries", "message", "problems", "problem_count", "notes"),
            *("doubted_names", "created_at", "ended_at"),
        ]

    def get_cluster(self, operation: Operation) -> str:
        return (operation.source or operation.login).cluster.slug

    def get_message(self, operation: Operation) -> str:
        return Summary(operation).explanation

    @extend_schema_field(OperationRemarkSerializer(many=True))
    def get_problems(self, operation: Operation) -> Any:
        return OperationRemarkSerializer(Summary(operation).problems, many=True).data

    @extend_schema_field(OperationRemarkSerializer(many=True))
    def get_notes(self, operation: Operation) -> Any:
        return OperationRemarkSerializer(Summary(operation).notes, many=True).data


class OperationViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ApiViewSet):
    """Your own copies, moves, archives and deletions, the newest first."""

    scope = ApiToken.Scope.FILES
    serializer_class = FileOperationSerializer
    queryset = Operation.objects.none()

    def get_queryset(self) -> QuerySet[Operation]:
        return Operation.objects.visible_to(self.actor)

    @extend_schema(
        request=NewOperationSerializer,
        responses={202: FileOperationSerializer},
        parameters=[OpenApiParameter("Idempotency-Key", location=OpenApiParameter.HEADER)],
    )
    def create(self, request: Request) -> Response:
        """It runs on the cluster by itself. Repeating an Idempotency-Key gives the same operation."""
        data, key = self.body(NewOperationSerializer), idempotency_key(request)
        folder = RemotePath.typed(working_login(data.pop("cluster"), self.actor), data.pop("path"))
        return self.show(services.start_operation(folder=folder, key=key, **data), 202)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def cancel(self, request: Request, pk: str) -> Response:
        """What it has finished stays, and what is half done is removed."""
        services.cancel_operation(operation := self.get_object())
        return self.show(operation)

    @extend_schema(request=None, responses={202: FileOperationSerializer})
    @action(["POST"], detail=True, url_path="go-on")
    def go_on(self, request: Request, pk: str) -> Response:
        """Says that no job is writing to its `doubted_names`, and gives a new operation that does them."""
        return self.show(services.go_on(self.get_object()), 202)
