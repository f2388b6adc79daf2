"""What the routes of files share."""

from typing import Any

from rest_framework import serializers

from accounts.api.base import ApiViewSet
from accounts.models import ApiToken, User
from clusters.api.fields import ClusterField
from files.paths import RemotePath
from jobs.submission.services import working_login


class PlaceSerializer(serializers.Serializer[None]):
    cluster = ClusterField()
    path = serializers.CharField(trim_whitespace=False, help_text="Absolute, or from your home, which is ~.")


def place_in(data: dict[str, Any], actor: User) -> RemotePath:
    return RemotePath.typed(working_login(data["cluster"], actor), data["path"])


class PlaceViewSet(ApiViewSet):
    scope = ApiToken.Scope.FILES
    pagination_class = None

    def place(self, data: dict[str, Any]) -> RemotePath:
        return place_in(data, self.actor)
