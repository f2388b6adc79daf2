from typing import Any

from django.http import HttpResponseBase, StreamingHttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from files import changes, downloads, writing
from files.api.places import PlaceSerializer, PlaceViewSet

BYTES = "application/octet-stream"


class UploadSerializer(PlaceSerializer):
    replace = serializers.BooleanField(default=False)
    stamp = serializers.CharField(
        max_length=100, required=False, help_text="With replace: only if the file still has this stamp."
    )


class ContentViewSet(PlaceViewSet):
    @extend_schema(parameters=[PlaceSerializer], responses={(200, BYTES): OpenApiTypes.BINARY})
    @action(["GET"], detail=False)
    def content(self, request: Request) -> HttpResponseBase:
        """A file, or a folder as a zip archive."""
        sent = downloads.start_download(self.place(self.query(PlaceSerializer)))
        headers: dict[str, Any] = {"Content-Disposition": "attachment", "Content-Encoding": "identity"}
        headers |= {"Content-Length": sent.entry.size} if sent.entry.is_file else {}
        return StreamingHttpResponse(sent.pieces, BYTES, headers=headers)

    @extend_schema(parameters=[UploadSerializer], request={BYTES: OpenApiTypes.BINARY}, responses={204: None})
    @content.mapping.put
    def upload(self, request: Request) -> Response:
        """The body is the file, and the folders on its way are made.

        A file that is replaced keeps its group, mode, ACL and links. If writing it fails part of the way, the error
        says where the whole new version is.
        """
        data, length = self.query(UploadSerializer), request.headers.get("Content-Length", "")
        # Either would be stored as if it were the file.
        is_other = request.content_type.startswith("multipart/form-data") or "Content-Range" in request.headers
        if is_other or not length.isdecimal():
            raise exceptions.ParseError(_("Send the whole file as the body, with its length, and not in a form."))
        agreed = data.get("stamp", writing.ANYTHING) if data["replace"] else writing.NOTHING
        changes.upload(self.place(data), request._request.read, int(length), agreed=agreed)
        return Response(status=204)

    @extend_schema(parameters=[PlaceSerializer], responses={204: None})
    @content.mapping.delete
    def remove(self, request: Request) -> Response:
        """Deletes a file, or a folder with all that is in it."""
        changes.delete(self.place(self.query(PlaceSerializer)))
        return Response(status=204)
