from typing import Any

from django.db import transaction
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import StaffViewSet
from accounts.models import ApiToken, Site
from clusters.models import Announcement, Cluster
from jobs.models import JobTemplate, Size, Snippet
from portal.branding import logos
from portal.console.site import changes


def cluster(**options: Any) -> serializers.SlugRelatedField[Cluster]:
    return serializers.SlugRelatedField("slug", queryset=Cluster.objects.all(), **options)


@extend_schema_field(str)
class LogoField(serializers.CharField):
    def to_representation(self, value: str) -> str:
        return logos.data_url_of(value)

    def to_internal_value(self, data: Any) -> str:
        return logos.keep_data_url(super().to_internal_value(data))


class SiteSerializer(serializers.ModelSerializer[Site]):
    logo = LogoField(required=False, allow_blank=True, help_text="A data URL, such as data:image/png;base64,...")

    class Meta:
        model = Site
        fields = [
            *("name", "logo", "accent", "instructions", "acknowledgement", "usage_policy", "account_days"),
            *("staff_decide_too", "remind_days", "escalate_days"),
        ]


class SiteAnnouncementSerializer(serializers.ModelSerializer[Announcement]):
    cluster = cluster(required=False, allow_null=True)

    class Meta:
        model = Announcement
        fields = ["id", "cluster", "text", "is_maintenance", "is_public", "starts_at", "ends_at"]


class SizeSerializer(serializers.ModelSerializer[Size]):
    cluster = cluster()
    # A column's own bounds differ between databases, and the schema must not.
    gpus = serializers.IntegerField(min_value=0, required=False)
    cpus = serializers.IntegerField(min_value=1)
    memory_mib = serializers.IntegerField(min_value=1)

    class Meta:
        model = Size
        fields = [
            *("id", "cluster", "name", "partition", "gpu_type", "gpus", "cpus", "memory_mib"),
            *("is_offered", "is_proposed"),
        ]


class SnippetSerializer(serializers.ModelSerializer[Snippet]):
    cluster = cluster()
    parameters = serializers.ListField(child=serializers.DictField(), required=False, help_text="As in a site file.")

    class Meta:
        model = Snippet
        fields = ["id", "cluster", "slug", "title", "description", "apply", "restore", "parameters"]


class SiteTemplateSerializer(serializers.ModelSerializer[JobTemplate]):
    cluster = cluster()
    script = serializers.CharField(trim_whitespace=False)

    class Meta:
        model = JobTemplate
        fields = ["id", "cluster", "name", "description", "script"]


class SavingViewSet(StaffViewSet):
    scope = ApiToken.Scope.SITE

    def save(self, row: Site | changes.Record, *, is_new: bool = False) -> Response:
        given = self.body(self.get_serializer_class(), instance=None if is_new else row, partial=not is_new)  # type: ignore[arg-type]
        for name, value in given.items():
            setattr(row, name, value)
        changes.save(row, self.actor)
        return self.show(row, 201 if is_new else 200)


class SiteViewSet(SavingViewSet):
    serializer_class = SiteSerializer

    def retrieve(self, request: Request) -> Response:
        """For administrators: the site's look, texts and rules. An empty name or logo leaves it to the settings."""
        return self.show(Site.current())

    @transaction.atomic
    def update(self, request: Request) -> Response:
        """For administrators. What is left out stays as it is."""
        return self.save(changes.locked_site())


@extend_schema_view(retrieve=extend_schema(description="For administrators."))
class RecordViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, SavingViewSet):
    lookup_value_regex = "[0-9]+"

    def new_row(self) -> Any:
        return self.get_queryset().model()

    def get_queryset(self) -> Any:
        rows = super().get_queryset().order_by("pk")
        return rows.select_for_update() if self.action == "update" else rows.select_related("cluster")

    def create(self, request: Request) -> Response:
        """For administrators."""
        return self.save(self.new_row(), is_new=True)

    @transaction.atomic
    def update(self, request: Request, pk: str) -> Response:
        """For administrators. What is left out stays as it is."""
        return self.save(self.get_object())

    def destroy(self, request: Request, pk: str) -> Response:
        """For administrators."""
        changes.delete(self.get_object(), self.actor)
        return Response(status=204)


class SiteAnnouncementViewSet(RecordViewSet):
    """For administrators: the announcements that staff wrote, past and future ones too."""

    queryset = changes.announcements()
    serializer_class = SiteAnnouncementSerializer


class SizeViewSet(RecordViewSet):
    """For administrators: named sizes. A proposed one follows the nodes until it is changed, and cannot be deleted."""

    queryset = Size.objects.all()
    serializer_class = SizeSerializer


class SnippetViewSet(RecordViewSet):
    """For administrators: the site's snippets."""

    queryset = Snippet.objects.all()
    serializer_class = SnippetSerializer


class SiteTemplateViewSet(RecordViewSet):
    """For administrators: the templates that are offered to everyone."""

    queryset = changes.templates()
    serializer_class = SiteTemplateSerializer

    def new_row(self) -> JobTemplate:
        return JobTemplate(site_wide=True)
