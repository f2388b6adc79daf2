from django.db.models import QuerySet
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import memberships
from accounts.authentication import actor_of
from accounts.models import Membership, Project


class AccessRequestSerializer(serializers.ModelSerializer[Membership]):
    project = serializers.SlugRelatedField("slug", queryset=Project.objects.all())
    user = serializers.CharField(source="user.username", read_only=True)

    class Meta:
        model = Membership
        fields = ["id", "state", "project", "user", "reason", "created_at", "decided_at", "decision_reason"]
        read_only_fields = ["state", "created_at", "decided_at", "decision_reason"]
        validators: list[object] = []  # A second request is a conflict, which the service reports.


class DecisionSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=2000, allow_blank=True, default="")


class AccessRequestViewSet(viewsets.ReadOnlyModelViewSet[Membership]):
    serializer_class = AccessRequestSerializer

    def get_queryset(self) -> QuerySet[Membership]:
        return Membership.objects.visible_to(actor_of(self.request)).select_related("project", "user")

    def create(self, request: Request) -> Response:
        form = self.get_serializer(data=request.data)
        form.is_valid(raise_exception=True)
        membership = memberships.request_access(actor=actor_of(request), **form.validated_data)
        return Response(self.get_serializer(membership).data, status.HTTP_201_CREATED)

    @action(["POST"], detail=True)
    def approve(self, request: Request, pk: str) -> Response:
        return self._decide(request)

    @action(["POST"], detail=True)
    def decline(self, request: Request, pk: str) -> Response:
        return self._decide(request)

    @action(["POST"], detail=True)
    def revoke(self, request: Request, pk: str) -> Response:
        return self._decide(request)

    @action(["POST"], detail=True)
    def withdraw(self, request: Request, pk: str) -> Response:
        return self._decide(request)

    def _decide(self, request: Request) -> Response:
        membership = self.get_object()
        form = DecisionSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        memberships.DECISIONS[self.action](membership, actor_of(request), form.validated_data["reason"])
        return Response(self.get_serializer(membership).data)
