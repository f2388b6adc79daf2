from typing import Any

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import StaffViewSet
from accounts.api.requests import last_day
from accounts.approvals import lifecycle
from accounts.auth import addresses, credentials, single_sign_on
from accounts.models import ApiToken, ExternalIdentity, Site, User
from accounts.people import editing, listing


class IdentitySerializer(serializers.ModelSerializer[ExternalIdentity]):
    class Meta:
        model = ExternalIdentity
        fields = ["id", "issuer", "subject"]


class PersonSerializer(serializers.ModelSerializer[User]):
    supervisor = serializers.CharField(source="supervisor.username", allow_null=True)
    identities = IdentitySerializer(many=True)

    class Meta:
        model = User
        fields = [
            *("username", "name", "email", "affiliation", "supervisor", "is_supervisor", "is_staff"),
            *("is_active", "is_suspended", "ends_on", "identities"),
        ]


class PeopleFilterSerializer(serializers.Serializer[None]):
    q = serializers.CharField(default="", allow_blank=True, help_text="Part of a name, username, address or login.")
    role = serializers.ChoiceField(listing.Role.values, default="", allow_blank=True)
    state = serializers.ChoiceField(listing.Standing.values, default="", allow_blank=True)


class DetailsSerializer(serializers.Serializer[None]):
    name = serializers.CharField(max_length=150)
    username = serializers.CharField(max_length=64)
    affiliation = serializers.CharField(max_length=200, allow_blank=True, required=False)
    supervisor = serializers.SlugRelatedField("username", queryset=User.objects.all(), allow_null=True, required=False)
    is_supervisor = serializers.BooleanField(required=False, help_text="A professor, who decides students' requests.")
    is_staff = serializers.BooleanField(required=False, help_text="An administrator.")


class PersonChangeSerializer(DetailsSerializer):
    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        """Or a client would take the answer for a change of its address or standing."""
        if others := set(self.initial_data) & set(PersonSerializer.Meta.fields) - set(self.fields):
            raise serializers.ValidationError(dict.fromkeys(others, _("This route does not change it.")))
        return data


class NewPersonSerializer(DetailsSerializer):
    email = serializers.EmailField(max_length=254)
    ends_on = last_day(required=False, allow_null=True, help_text="Without it, the site's usual term.")


class AddressSerializer(serializers.Serializer[None]):
    email = serializers.EmailField(max_length=254)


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


@extend_schema_view(retrieve=extend_schema(description="For administrators. One person."))
class PeopleViewSet(mixins.RetrieveModelMixin, StaffViewSet):
    http_method_names = [*StaffViewSet.http_method_names, "patch"]
    scope = ApiToken.Scope.PEOPLE
    serializer_class = PersonSerializer
    queryset = User.objects.select_related("supervisor").prefetch_related("identities").order_by("name", "pk")
    lookup_field = "username"
    lookup_value_regex = "[^/]+"  # The usual one stops at a dot.

    @extend_schema(parameters=[PeopleFilterSerializer])
    def list(self, request: Request) -> Response:
        """For administrators. Everyone who has an account in the portal."""
        return self.show_page(listing.narrow(self.get_queryset(), **self.query(PeopleFilterSerializer)))

    @extend_schema(request=NewPersonSerializer, responses={201: PersonSerializer})
    def create(self, request: Request) -> Response:
        """For administrators. Add a person, who is mailed a link to set their password."""
        values = {"ends_on": Site.current().usual_end} | self.body(NewPersonSerializer)
        return self.show(editing.add_person(self.actor, **values), 201)

    @extend_schema(request=PersonChangeSerializer)
    def partial_update(self, request: Request, username: str) -> Response:
        """For administrators. Change the fields that you send. The last administrator stays one."""
        person = self.get_object()
        return self.show(editing.change_person(person, self.actor, **self.body(PersonChangeSerializer, partial=True)))

    @extend_schema(request=AddressSerializer, responses={202: PersonSerializer})
    @action(["POST"], detail=True)
    def address(self, request: Request, username: str) -> Response:
        """For administrators. Propose an address, which takes effect once its owner has confirmed it."""
        person = self.get_object()
        addresses.propose(person, self.actor, self.body(AddressSerializer)["email"])
        return self.show(person, 202)

    @extend_schema(request=None, responses={204: None})
    @address.mapping.delete
    def withdraw_address(self, request: Request, username: str) -> Response:
        """For administrators. Withdraw the address that was proposed."""
        addresses.withdraw(self.get_object(), self.actor)
        return Response(status=204)

    @extend_schema(parameters=[OpenApiParameter("identity", int, OpenApiParameter.PATH)])
    @action(["DELETE"], detail=True, url_path=r"identities/(?P<identity>[0-9]{1,18})")
    def unlink(self, request: Request, username: str, identity: str) -> Response:
        """For administrators. Unlink a sign-on identity, which signs the person out everywhere."""
        single_sign_on.unlink(get_object_or_404(self.get_object().identities, pk=identity), self.actor)
        return Response(status=204)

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
        """For administrators. It lifts a suspension, unless the account's expiry date has passed."""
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
