from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.models import ApiToken
from clusters.api.fields import ClusterField
from core.errors import Conflict
from files.api.operations import FileOperationSerializer
from files.models import Operation, TrashEntry
from files.operations.services import MAX_NAMES
from files.trash import services
from jobs.submission.services import working_login


class TrashEntrySerializer(serializers.ModelSerializer[TrashEntry]):
    cluster = serializers.CharField(source="login.cluster.slug")
    path = serializers.CharField(source="origin.path", help_text="Where it was.")

    class Meta:
        model = TrashEntry
        fields = ["id", "cluster", "path", "is_folder", "size", "deleted_at", "expires_at", "operation"]


class TrashChoiceSerializer(serializers.Serializer[Any]):
    cluster = ClusterField()
    ids = serializers.ListField(child=serializers.IntegerField(min_value=1, max_value=2**62), max_length=MAX_NAMES)


class TrashViewSet(mixins.ListModelMixin, ApiViewSet):
    """What you have moved to the trash, the newest first."""

    scope = ApiToken.Scope.FILES
    serializer_class = TrashEntrySerializer
    queryset = TrashEntry.objects.none()

    def get_queryset(self) -> QuerySet[TrashEntry]:
        return TrashEntry.objects.visible_to(self.actor).select_related("operation__login")

    @extend_schema(request=TrashChoiceSerializer, responses={202: FileOperationSerializer(many=True)})
    @action(["POST"], detail=False, pagination_class=None)
    def restore(self, request: Request) -> Response:
        """Each goes back to where it was. If that name has been taken since, it gets a number."""
        return self._started(services.restore)

    @extend_schema(request=TrashChoiceSerializer, responses={202: FileOperationSerializer(many=True)})
    @action(["POST"], detail=False, pagination_class=None)
    def empty(self, request: Request) -> Response:
        """Deletes them for good."""
        return self._started(services.empty)

    def _started(self, service: Callable[[QuerySet[TrashEntry]], list[Operation]]) -> Response:
        data = self.body(TrashChoiceSerializer)
        entries = TrashEntry.objects.filter(login=working_login(data["cluster"], self.actor), pk__in=data["ids"])
        if not (operations := service(entries)):
            raise Conflict(_("That is no longer in the trash."))
        return Response(FileOperationSerializer(operations, many=True).data, 202)
