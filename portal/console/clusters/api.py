"""A cluster's settings for programs, with the keys and tables that it has in a site file."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import StaffViewSet
from accounts.models import ApiToken
from clusters.models import Cluster, Identity
from clusters.models.cluster import SCHEDULER_TITLES
from clusters.setup import retirement
from jobs.models import Autoscaling, ComposerSettings, JobSettings
from portal.console.clusters import keys
from portal.console.clusters.retiring import Preview
from portal.console.clusters.services import save_settings, why_not_editable
from portal.site_file import export
from portal.site_file.schema import AutoscalingKeys
from storage.models.settings import Holder, Method


def texts() -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), required=False)


def shown_keys(table: str | None) -> list[str]:
    return [key for key in keys.ALL if keys.TABLE_OF.get(key) == table and key not in keys.SET_ELSEWHERE]


class OnlyWritableKeys(serializers.Serializer[Any]):
    """DRF would pass over a key that is mistyped or read-only, and the caller would think that it had been set."""

    def to_internal_value(self, data: Any) -> Any:
        writable = {name for name, field in self.fields.items() if not field.read_only}
        if isinstance(data, Mapping) and (refused := [key for key in data if key not in writable]):
            # A key may hold half a character, which no answer could carry.
            names = [key.encode(errors="replace").decode() for key in refused]
            raise serializers.ValidationError({name: [why_not_editable(name)] for name in names})
        return super().to_internal_value(data)


class AutoscalingSerializer(OnlyWritableKeys, serializers.ModelSerializer[Any]):
    max_nodes = serializers.IntegerField(required=False)
    max_nodes_per_job = serializers.IntegerField(required=False)

    class Meta:
        model = Autoscaling
        fields = list(AutoscalingKeys.model_fields)


class ChartSettingSerializer(OnlyWritableKeys):
    title = serializers.CharField()
    unit = serializers.CharField(required=False, allow_blank=True)
    query = serializers.CharField()


class BookmarkSettingSerializer(OnlyWritableKeys):
    name = serializers.CharField()
    path = serializers.CharField()


class ComposerSettingsSerializer(OnlyWritableKeys, serializers.ModelSerializer[Any]):
    site_options = texts()
    gpu_memory_gb = serializers.DictField(child=serializers.IntegerField(), required=False)
    autoscaling = AutoscalingSerializer(many=True, required=False)

    class Meta:
        model = ComposerSettings
        fields = shown_keys("composer")
        read_only_fields = keys.FILE_ONLY


class JobSettingsSerializer(OnlyWritableKeys, serializers.ModelSerializer[Any]):
    charts = ChartSettingSerializer(many=True, required=False)
    session_apps = texts()
    session_partitions = texts()
    apps = serializers.ListField(child=serializers.DictField(), read_only=True)

    class Meta:
        model = JobSettings
        fields = shown_keys("jobs")


class FileSystemSerializer(OnlyWritableKeys):
    name = serializers.CharField()
    path = serializers.CharField()
    method = serializers.ChoiceField(Method.choices, required=False)
    quota_of = serializers.ChoiceField(Holder.choices, required=False)
    project = serializers.CharField(required=False, allow_blank=True)
    command = serializers.CharField(required=False, allow_blank=True, help_text="A name among quota_commands.")


class StorageSettingsSerializer(OnlyWritableKeys):
    file_systems = FileSystemSerializer(many=True, required=False)
    quota_commands = serializers.DictField(child=serializers.CharField(), read_only=True)
    shares_from_private_folders = serializers.BooleanField(required=False)


class ClusterSettingsSerializer(OnlyWritableKeys, serializers.ModelSerializer[Any]):
    slug = serializers.SlugField()
    scheduler = serializers.ChoiceField(
        SCHEDULER_TITLES, required=False, allow_blank=True, help_text="Empty until it has been detected."
    )
    identity = serializers.ChoiceField(Identity.choices, required=False)
    host_keys, jump_host_keys, preemptible_partitions = texts(), texts(), texts()
    bookmarks = BookmarkSettingSerializer(many=True, required=False)
    composer = ComposerSettingsSerializer(required=False)
    jobs = JobSettingsSerializer(required=False)
    storage = StorageSettingsSerializer(required=False)
    makes_accounts = serializers.BooleanField(required=False, help_text="Turns the portal's own helper on or off.")
    is_hidden = serializers.BooleanField(read_only=True, help_text="It is new, and has not yet been found to work.")

    class Meta:
        model = Cluster
        fields = [*shown_keys(None), *keys.INNER_TABLES, "makes_accounts", "is_hidden", "is_retired", "is_switched_off"]
        read_only_fields = [*keys.FILE_ONLY, "is_retired", "is_switched_off"]

    def to_representation(self, cluster: Cluster) -> dict[str, Any]:
        state = {"makes_accounts": bool(cluster.helper), "is_hidden": bool(cluster.hidden_since)}
        return super().to_representation(export.settings_of(cluster) | state)


class RetirementSerializer(serializers.Serializer[None]):
    is_switched_off = serializers.BooleanField(default=False, help_text="Then not even a suspension is sent to it.")


class RetirementPreviewSerializer(serializers.Serializer[None]):
    unsent_jobs = serializers.IntegerField(help_text="They would be cancelled.")
    queued_jobs = serializers.IntegerField(help_text="They would stay on the cluster, with an unknown outcome.")
    open_accounts = serializers.IntegerField(help_text="They would stay open.")
    unfinished_closures = serializers.IntegerField(help_text="Suspensions and expiries that have yet to hold there.")
    projects = serializers.ListField(child=serializers.CharField(), help_text="Those that own a partition there.")
    can_be_removed = serializers.BooleanField()


@extend_schema_view(retrieve=extend_schema(description="One cluster's settings. For administrators."))
class ClusterSettingsViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, StaffViewSet):
    """Every cluster's settings, also of new and retired ones. For administrators."""

    scope = ApiToken.Scope.SITE
    http_method_names = ["get", "head", "post", "patch", "delete"]
    queryset = Cluster.objects.managed()
    serializer_class = ClusterSettingsSerializer
    lookup_field = "slug"

    @extend_schema(responses={201: ClusterSettingsSerializer})
    def create(self, request: Request) -> Response:
        """Adds a cluster, which only administrators see until it works."""
        return self.show(self._save(Cluster(detects_scheduler=True)), 201)

    def partial_update(self, request: Request, slug: str) -> Response:
        """Changes the keys that the body has, and no others. A list is replaced whole."""
        return self.show(self._save(self.get_object()))

    def destroy(self, request: Request, slug: str) -> Response:
        """Removes a cluster that was never used. Any other gives 409."""
        retirement.remove(self.get_object(), self.actor)
        return Response(status=204)

    @extend_schema(responses=RetirementPreviewSerializer)
    @action(["GET"], detail=True)
    def retirement(self, request: Request, slug: str) -> Response:
        """What retiring it would touch."""
        return Response(asdict(Preview.of(self.get_object())))

    @extend_schema(request=RetirementSerializer)
    @action(["POST"], detail=True)
    def retire(self, request: Request, slug: str) -> Response:
        """Hides it, and stops polling it and sending it jobs. Suspensions and expiries still reach it."""
        cluster = self.get_object()
        retirement.retire(cluster, self.actor, **self.body(RetirementSerializer))
        return self.show(cluster)

    @extend_schema(request=None)
    @action(["POST"], detail=True, url_path="bring-back")
    def bring_back(self, request: Request, slug: str) -> Response:
        """Puts a retired cluster back in use."""
        cluster = self.get_object()
        retirement.bring_back(cluster, self.actor)
        return self.show(cluster)

    def _save(self, cluster: Cluster) -> Cluster:
        values = keys.flattened(self.body(ClusterSettingsSerializer, partial=bool(cluster.pk)))
        makes_accounts = values.pop("makes_accounts", None)
        save_settings(cluster, self.actor, values, makes_accounts)
        return cluster
