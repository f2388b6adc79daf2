from typing import Any

from django.http import HttpResponseBase
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from files import changes, writing
from files.api.outcomes import BatchResultSerializer
from files.api.places import PlaceSerializer, PlaceViewSet
from files.transfers import orders
from files.transfers.orders import BYTES, Reader


class DigestField(serializers.RegexField):
    def __init__(self, **options: Any) -> None:
        super().__init__(r"^[0-9a-fA-F]{64}$", **options)

    def to_internal_value(self, data: str) -> str:
        return super().to_internal_value(data).lower()


class AgreementSerializer(serializers.Serializer[None]):
    replace = serializers.BooleanField(default=False)
    stamp = serializers.CharField(
        max_length=100, required=False, help_text="With replace: only if the file still has this stamp."
    )


class UploadSerializer(AgreementSerializer, PlaceSerializer):
    sha256 = DigestField(default="", help_text="The file is written only if what arrives has this hash.")


class DownloadSerializer(PlaceSerializer):
    name = serializers.ListField(
        child=serializers.RegexField(r"^(?!\.\.?$)[^/]+$", trim_whitespace=False),
        default=list,
        help_text="For a folder: only the entries with these names.",
    )


def agreed_in(data: dict[str, Any]) -> str:
    return str(data.get("stamp", writing.ANYTHING)) if data["replace"] else writing.NOTHING


def body_length(request: Request) -> int:
    # Either would be stored as if it were the file.
    is_other = request.content_type.startswith("multipart/form-data") or "Content-Range" in request.headers
    if is_other or (length := orders.length_of(request)) is None:
        raise exceptions.ParseError(_("Send the whole file as the body, with its length, and not in a form."))
    return length


class ContentViewSet(PlaceViewSet):
    @extend_schema(
        parameters=[DownloadSerializer],
        responses={(200, BYTES): OpenApiTypes.BINARY, (206, BYTES): OpenApiTypes.BINARY},
    )
    @action(["GET"], detail=False)
    def content(self, request: Request) -> HttpResponseBase:
        """A file, or a folder as a zip archive. For a file it honours Range, with If-Range or If-Match."""
        data = self.query(DownloadSerializer)
        return orders.download(request, self.place(data), Reader.API, names=list(dict.fromkeys(data["name"])))

    @extend_schema(parameters=[UploadSerializer], request={BYTES: OpenApiTypes.BINARY}, responses={204: None})
    @content.mapping.put
    def upload(self, request: Request) -> HttpResponseBase:
        """The body is the file, and the folders on its way are made.

        A file that is replaced keeps its group, mode, ACL and links. If writing it fails part of the way, the error
        says where the whole new version is.
        """
        data, length = self.query(UploadSerializer), body_length(request)
        return orders.upload(self.place(data), Reader.API, length, agreed_in(data), data["sha256"])

    @extend_schema(parameters=[PlaceSerializer], request={BYTES: OpenApiTypes.BINARY}, responses=BatchResultSerializer)
    @action(["PUT"], detail=False)
    def batch(self, request: Request) -> HttpResponseBase:
        """Uploads up to 1,000 files and folders into a folder. Each is a line of JSON, followed by its bytes.

        The line has `name`, which is a path from the folder, and `size`. It may have `sha256`, `replace` and `stamp`.
        A name that ends with a slash makes a folder. An entry that is refused does not stop the others.
        A file that is there already with the same `sha256` counts as written.
        """
        data, _length = self.query(PlaceSerializer), body_length(request)
        return orders.batch(self.place(data))

    @extend_schema(parameters=[PlaceSerializer], responses={204: None})
    @content.mapping.delete
    def remove(self, request: Request) -> Response:
        """Deletes a file, or a folder with all that is in it."""
        changes.delete(self.place(self.query(PlaceSerializer)))
        return Response(status=204)
