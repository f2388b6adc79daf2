from typing import Any

from django.utils.translation import gettext as _
from django_filters.rest_framework import CharFilter, ChoiceFilter, DjangoFilterBackend, FilterSet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import StaffViewSet
from accounts.models import ApiToken, User
from clusters.access import login_editing
from clusters.models import Cluster, Login


class LoginSerializer(serializers.ModelSerializer[Login]):
    user = serializers.CharField(source="user.username")
    cluster = serializers.CharField(source="cluster.slug")
    state = serializers.CharField(help_text="wanted, taken, exists, ready or closed.")
    is_proven = serializers.BooleanField(help_text="If not, the portal waits for the proof of its owner.")

    class Meta:
        model = Login
        fields = ["id", "user", "cluster", "name", "origin", "uses_key", "state", "is_proven", "uid", "problem"]


class LoginValuesSerializer(serializers.Serializer[None]):
    name = serializers.CharField(max_length=64)
    origin = serializers.ChoiceField(Login.Origin.choices, required=False)
    uses_key = serializers.BooleanField(required=False)


class LoginChangeSerializer(LoginValuesSerializer):
    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        if others := {"user", "cluster"} & set(self.initial_data):
            raise serializers.ValidationError(dict.fromkeys(others, _("A login is never reassigned.")))
        return data


class NewLoginSerializer(LoginValuesSerializer):
    user = serializers.SlugRelatedField("username", queryset=User.objects.all())
    cluster = serializers.SlugRelatedField("slug", queryset=Cluster.objects.connected())


class LoginFilter(FilterSet):
    user = CharFilter("user__username")
    cluster = CharFilter("cluster__slug")
    state = ChoiceFilter(choices=Login.State.choices)


@extend_schema_view(retrieve=extend_schema(description="For administrators. One person's login on one cluster."))
class LoginViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, StaffViewSet):
    """For administrators. Everyone's Unix accounts on the clusters."""

    http_method_names = [*StaffViewSet.http_method_names, "patch"]
    scope = ApiToken.Scope.PEOPLE
    serializer_class = LoginSerializer
    queryset = Login.objects.select_related("user", "cluster")
    filter_backends = [DjangoFilterBackend]
    filterset_class = LoginFilter

    @extend_schema(request=NewLoginSerializer, responses={201: LoginSerializer})
    def create(self, request: Request) -> Response:
        """Give a person a login. The `origin` `linked` records an existing account, which its owner must prove."""
        return self.show(login_editing.give_login(actor=self.actor, **self.body(NewLoginSerializer)), 201)

    @extend_schema(request=LoginChangeSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """`name` and `origin` can change only until the login has stood for an account."""
        login = self.get_object()
        return self.show(
            login_editing.change_login(login, self.actor, **self.body(LoginChangeSerializer, partial=True))
        )

    def destroy(self, request: Request, pk: str) -> Response:
        """Undo a link that has no proof, or delete a login whose account was never made."""
        login_editing.remove_login(self.get_object(), self.actor)
        return Response(status=204)
