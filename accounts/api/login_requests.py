from django.db.models import QuerySet
from django_filters.rest_framework import CharFilter, DjangoFilterBackend, FilterSet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.requests import ReasonSerializer, RemarkSerializer, RequestViewSet
from accounts.approvals import login_requests
from accounts.models import LoginRequest


class LoginRequestSerializer(serializers.ModelSerializer[LoginRequest]):
    user = serializers.CharField(source="user.username")
    state = serializers.CharField(help_text="pending, approved, declined, or taken if a cluster had the name already.")
    remarks = RemarkSerializer(many=True)

    class Meta:
        model = LoginRequest
        fields = ["id", "state", "user", "name", "reason", "created_at", "decided_at", "decision_reason", "remarks"]


class NewLoginRequestSerializer(serializers.Serializer[None]):
    name = serializers.CharField(max_length=64)
    reason = serializers.CharField(max_length=2000)


class LoginRequestFilter(FilterSet):
    state = CharFilter()


@extend_schema_view(
    retrieve=extend_schema(description="One request for a login."),
    approve=extend_schema(request=ReasonSerializer, description="The login is made on each cluster that takes logins."),
)
class LoginRequestViewSet(RequestViewSet):
    """Your requests for a login. Administrators see everyone's."""

    queryset = LoginRequest.objects.none()
    serializer_class = LoginRequestSerializer
    filter_backends = [DjangoFilterBackend]
    filterset_class = LoginRequestFilter

    def get_queryset(self) -> QuerySet[LoginRequest]:
        visible = LoginRequest.objects.all() if self.actor.is_staff else self.actor.login_requests.all()
        return visible.select_related("user").prefetch_related("remarks")

    @extend_schema(request=NewLoginRequestSerializer, responses={201: LoginRequestSerializer})
    def create(self, request: Request) -> Response:
        """Ask for a login, if you have none."""
        return self.show(login_requests.request_login(self.actor, **self.body(NewLoginRequestSerializer)), 201)
