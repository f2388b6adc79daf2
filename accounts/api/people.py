from typing import Any

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.approvals import lifecycle
from accounts.auth import credentials
from accounts.models import ApiToken, User


class PersonSerializer(serializers.ModelSerializer[User]):
    class Meta:
        model = User
        fields = ["username", "name", "email", "is_active", "is_suspended", "ends_on"]


class SuspensionSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=300, help_text="It is audited, and mailed to the person.")
    cancel_jobs = serializers.BooleanField(default=False)


class ReinstatementSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=300, allow_blank=True, default="", help_text="It is audited.")


class RevocationSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=300, help_text="It is audited, and mailed to the person.")
    kinds = serializers.ListField(
        child=serializers.ChoiceField(credentials.Credential.values),
        allow_empty=False,
        required=False,
        help_text="Without it: sessions, tokens and keys.",
    )


class PeopleViewSet(ApiViewSet):
    scope = ApiToken.Scope.PEOPLE
    serializer_class = PersonSerializer
    queryset = User.objects.all()
    lookup_field = "username"
    lookup_value_regex = "[^/]+"  # The usual one stops at a dot.

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Before the name is looked up, so that nobody else learns who has an account."""
        super().initial(request, *args, **kwargs)
        if not self.actor.is_staff:
            raise PermissionDenied(_("Only an administrator may do this."))

    @extend_schema(request=SuspensionSerializer)
    @action(["POST"], detail=True)
    def suspend(self, request: Request, username: str) -> Response:
        """For administrators. It closes the account, and ends its sessions, tokens and mailed links for good."""
        person = self.get_object()
        lifecycle.suspend(person, self.actor, **self.body(SuspensionSerializer))
        return self.show(person)

    @extend_schema(request=ReinstatementSerializer)
    @action(["POST"], detail=True)
    def reinstate(self, request: Request, username: str) -> Response:
        """For administrators. It lifts a suspension, unless the account's last day has passed."""
        person = self.get_object()
        lifecycle.reinstate(person, self.actor, **self.body(ReinstatementSerializer))
        return self.show(person)

    @extend_schema(request=RevocationSerializer)
    @action(["POST"], detail=True)
    def revoke(self, request: Request, username: str) -> Response:
        """For administrators. It ends a person's credentials, and leaves their account open."""
        person = self.get_object()
        credentials.revoke(person, self.actor, **self.body(RevocationSerializer))
        return self.show(person)
