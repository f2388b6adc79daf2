from typing import Any

from django.http import Http404
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.models import ApiToken
from clusters.api.fields import ClusterField
from storage.models import Scan
from storage.scans import services
from storage.scans.findings import open_folder
from storage.scans.purposes import Purpose


class NewScanSerializer(serializers.Serializer[None]):
    cluster = ClusterField()
    path = serializers.CharField(default="~", trim_whitespace=False, help_text="Absolute, or from your home.")


class LeftOutSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    paths = serializers.ListField(child=serializers.CharField(), help_text="The first few, from the scanned folder.")


class FindingsSerializer(serializers.Serializer[Any]):
    is_whole = serializers.BooleanField(help_text="False if the scan ran out of time.")
    unreadable = LeftOutSerializer(help_text="Folders that you may not read.")
    mounts = LeftOutSerializer(help_text="Other disks, and snapshots.")
    extra_names = serializers.IntegerField(help_text="Hard links to files that were counted under another name.")
    shares_links = serializers.BooleanField(help_text="There were so many that some share their file's size.")


class ScanSerializer(serializers.ModelSerializer[Scan]):
    cluster = serializers.CharField(source="login.cluster.slug")
    used_bytes = serializers.IntegerField(help_text="So far, while it is running.")
    used_files = serializers.IntegerField(help_text="Folders and links count, as they do in a quota.")
    findings = FindingsSerializer(allow_null=True)

    class Meta:
        model = Scan
        fields = [
            *("id", "cluster", "path", "state", "started_at", "ended_at", "problem"),
            *("used_bytes", "used_files", "findings"),
        ]


class OpeningScanSerializer(serializers.Serializer[None]):
    below = serializers.CharField(default="", allow_blank=True, trim_whitespace=False, help_text="An entry's below.")
    by_files = serializers.BooleanField(default=False, help_text="Order by the number of files, and not by bytes.")


class ScanEntrySerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    below = serializers.CharField(help_text="Its path from the scanned folder.")
    is_folder = serializers.BooleanField()
    purpose = serializers.ChoiceField(Purpose.values, allow_null=True, help_text="Of a folder that the portal made.")
    used_bytes = serializers.IntegerField()
    used_files = serializers.IntegerField()
    can_be_opened = serializers.BooleanField(help_text="Whether the scan kept anything that is in it.")


class OpenedSerializer(serializers.Serializer[Any]):
    folder = ScanEntrySerializer()
    entries = ScanEntrySerializer(many=True)
    other_bytes = serializers.IntegerField(help_text="Of what is in the folder and not among the entries.")
    other_files = serializers.IntegerField()
    trash_bytes = serializers.IntegerField(help_text="What your trash takes in the folder, however deep it lies.")


@extend_schema_view(retrieve=extend_schema(description="One of your scans, and how far it has come."))
class ScanViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ApiViewSet):
    """Your scans for what takes your space, the latest first."""

    scope = ApiToken.Scope.FILES
    serializer_class = ScanSerializer
    queryset = Scan.objects.none()

    def get_queryset(self) -> Any:
        return Scan.objects.visible_to(self.actor).select_related("login__cluster").defer("checkpoint")

    @extend_schema(request=NewScanSerializer, responses={202: ScanSerializer})
    def create(self, request: Request) -> Response:
        """Starts one. It gives 409 while you have another folder's running."""
        data = self.body(NewScanSerializer)
        return self.show(services.start_scan(data["cluster"], self.actor, data["path"]), 202)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def cancel(self, request: Request, pk: str) -> Response:
        """Stops it, if it is still running."""
        services.cancel_scan(scan := self.get_object(), self.actor)
        return self.show(scan)

    @extend_schema(parameters=[OpeningScanSerializer], responses=OpenedSerializer)
    @action(["GET"], detail=True)
    def largest(self, request: Request, pk: str) -> Response:
        """The largest folders and files in one folder of a completed scan."""
        if not (opened := open_folder(self.get_object(), **self.query(OpeningScanSerializer))):
            raise Http404
        return Response(OpenedSerializer(opened).data)
