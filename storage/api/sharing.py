from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.api.requests import ProjectField
from accounts.models import ApiToken, Project
from files.api.places import PlaceSerializer, place_in
from storage.models import Share
from storage.sharing import services
from storage.sharing.reach import Access, read_reach


class NewShareSerializer(PlaceSerializer):
    colleague = serializers.CharField(max_length=64, default="", help_text="Their login on that cluster.")
    project = ProjectField("slug", queryset=Project.objects.all(), default=None, help_text="In place of a colleague.")
    can_write = serializers.BooleanField(default=False)


class ReceivedShareSerializer(serializers.ModelSerializer[Share]):
    cluster = serializers.CharField(source="owner.cluster.slug")
    owner = serializers.CharField(source="owner.name")
    colleague = serializers.CharField(source="colleague.name", allow_null=True)
    project = serializers.CharField(source="project.slug", allow_null=True)

    class Meta:
        model = Share
        fields = ["id", "cluster", "path", "owner", "colleague", "project", "can_write", "created_at"]


class GivenShareSerializer(ReceivedShareSerializer):
    cause = serializers.CharField(
        source="reason.cause", default="", help_text="Why it was refused, is shut, or has ended."
    )
    reason = serializers.CharField(source="reason_words", help_text="The same in words.")

    class Meta:
        model = Share
        fields = [*ReceivedShareSerializer.Meta.fields, "state", "cause", "reason", "problem", "left_alone"]


class ReacherSerializer(serializers.Serializer[Any]):
    who = serializers.ChoiceField(["owner", "user", "group", "other"], source="kind")
    name = serializers.CharField()
    access = serializers.ChoiceField(Access.values)
    blocked_at = serializers.CharField(help_text="The folder above that keeps them from what this one would allow.")
    members = serializers.ListField(child=serializers.CharField(), help_text="Empty where the site hides people.")


class ReachSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    acls = serializers.ChoiceField(["posix", "nfs4", "none"])
    obstacle = serializers.CharField(help_text="Why it cannot be shared, if that shows without a walk through it.")
    people = ReacherSerializer(many=True)
    is_whole = serializers.BooleanField(help_text="False if a group was too large to look at each member.")


class ShareViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ApiViewSet):
    """The folders that you share."""

    scope = ApiToken.Scope.FILES
    serializer_class = GivenShareSerializer
    queryset = Share.objects.none()

    def get_queryset(self) -> Any:
        return Share.objects.given_by(self.actor)

    @extend_schema(request=NewShareSerializer, responses={202: GivenShareSerializer})
    def create(self, request: Request) -> Response:
        """Its state is giving, and then active or refused. Sharing with the same people again changes can_write."""
        data = self.body(NewShareSerializer)
        asked = {name: data[name] for name in ("colleague", "project", "can_write")}
        return self.show(services.share_folder(place_in(data, self.actor), **asked), 202)

    @extend_schema(responses={202: None})
    def destroy(self, request: Request, pk: str) -> Response:
        """Takes it back. It is then gone, or ended if others own files there. One that has ended is forgotten."""
        services.take_back(self.get_object(), self.actor)
        return Response(status=202)

    @extend_schema(responses=ReceivedShareSerializer(many=True))
    @action(["GET"], detail=False, serializer_class=ReceivedShareSerializer)
    def received(self, request: Request) -> Response:
        """The folders that are shared with you, or with your projects."""
        return self.show_page(Share.objects.received_by(self.actor))

    @extend_schema(parameters=[PlaceSerializer], responses=ReachSerializer)
    @action(["GET"], detail=False)
    def reach(self, request: Request) -> Response:
        """Who can really reach a folder, read now from it and from every folder above it."""
        return Response(ReachSerializer(read_reach(place_in(self.query(PlaceSerializer), self.actor))).data)
