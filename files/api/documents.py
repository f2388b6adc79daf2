from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import ApiToken
from files import logs, scripts
from files.api.places import PlaceSerializer, PlaceViewSet
from files.previews import kinds
from jobs.api.jobs import JobDetailSerializer, idempotency_key


class LogSerializer(PlaceSerializer):
    offset = serializers.IntegerField(min_value=0, max_value=2**62, default=0)
    mark = serializers.CharField(
        max_length=100, default="", allow_blank=True, help_text="The X-Mark that came with that offset."
    )


class ScriptSerializer(PlaceSerializer):
    despite_errors = serializers.BooleanField(default=False, help_text="Leave it to the scheduler to judge.")


class TableRowSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField(help_text="Of its line in the file.")
    cells = serializers.ListField(child=serializers.CharField(allow_blank=True))


class TableSerializer(serializers.Serializer[Any]):
    title = serializers.CharField(allow_blank=True, help_text="Of a workbook's sheet.")
    notes = serializers.ListField(child=serializers.CharField(), help_text="What stands above the header.")
    header = serializers.ListField(child=serializers.CharField(allow_blank=True))
    rows = TableRowSerializer(many=True)
    has_more_rows = serializers.BooleanField()
    has_more_columns = serializers.BooleanField()
    warning = serializers.CharField(allow_blank=True)


class BlockSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField(help_text="markdown, code, output, stderr, error, picture, html or interactive.")
    html = serializers.CharField(allow_blank=True, help_text="Without scripts, styles or forms.")
    prompt = serializers.CharField(allow_blank=True)


class FilePreviewSerializer(serializers.Serializer[Any]):
    tables = TableSerializer(many=True, required=False, help_text="For a CSV file or a workbook.")
    blocks = BlockSerializer(many=True, required=False, help_text="For Markdown or a notebook.")
    is_cut_short = serializers.BooleanField(required=False)
    lacks_pictures = serializers.BooleanField(required=False)


class DocumentViewSet(PlaceViewSet):
    @extend_schema(parameters=[PlaceSerializer], responses=FilePreviewSerializer)
    @action(["GET"], detail=False)
    def preview(self, request: Request) -> Response:
        """The first rows of a table or a workbook, or Markdown or a notebook as HTML. The file's name says which."""
        place = self.place(self.query(PlaceSerializer))
        with place.opened() as files:
            entry = files.describe(place.path)
        if not ((kind := kinds.kind_of(place)) and kind.interpret):
            raise ValidationError(_("Only tables, notebooks and Markdown have a preview here. Download this file."))
        return Response(FilePreviewSerializer(kind.preview(place, entry)).data)

    @extend_schema(parameters=[LogSerializer], responses={(200, "text/plain"): OpenApiTypes.STR})
    @action(["GET"], detail=False)
    def log(self, request: Request) -> HttpResponse:
        """At most 1 MiB of a file that grows. To follow it, pass X-Next-Offset and X-Mark as offset and mark.

        If it has been truncated or replaced since, the answer is its new start, and X-Restarted is true.
        """
        data = self.query(LogSerializer)
        reading = logs.read_log(self.place(data), data["offset"], data["mark"])
        chunk = reading.chunk
        headers: dict[str, Any] = {
            "X-Next-Offset": chunk.end,
            "X-Size": chunk.size,
            "X-Mark": reading.mark_at(chunk.end),
            "X-Restarted": "true" if reading.is_restarted else "false",
        }
        return HttpResponse(chunk.data, content_type="text/plain; charset=utf-8", headers=headers)

    @extend_schema(
        request=ScriptSerializer,
        responses={202: JobDetailSerializer},
        parameters=[OpenApiParameter("Idempotency-Key", location=OpenApiParameter.HEADER)],
    )
    @action(["POST"], detail=False, scope=ApiToken.Scope.JOBS)
    def submit(self, request: Request) -> Response:
        """Submits a script from its own folder, unless the composer's checks find errors. It needs the scope jobs."""
        data, key = self.body(ScriptSerializer), idempotency_key(request)
        job = scripts.submit_script(self.place(data), key=key, despite_errors=data["despite_errors"])
        return Response(JobDetailSerializer(job).data, 202)
