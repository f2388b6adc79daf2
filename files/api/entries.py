import uuid
from typing import Any

from django.http import HttpResponseBase, StreamingHttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.models import ApiToken
from clusters.api.fields import ClusterField
from clusters.ssh.sftp import Entry
from files import changes, commands, downloads, reading, writing
from files.paths import RemotePath
from jobs.api.jobs import JobDetailSerializer
from jobs.submission.services import working_login

BYTES = "application/octet-stream"


class PlaceSerializer(serializers.Serializer[None]):
    cluster = ClusterField()
    path = serializers.CharField(trim_whitespace=False, help_text="Absolute, or from your home, which is ~.")


class UploadSerializer(PlaceSerializer):
    replace = serializers.BooleanField(default=False)
    stamp = serializers.CharField(
        max_length=100, required=False, help_text="With replace: only if the file still has this stamp."
    )


class ExecutableSerializer(PlaceSerializer):
    remove = serializers.BooleanField(default=False, help_text="Make it not executable instead.")


class RenamingSerializer(PlaceSerializer):
    to = serializers.CharField(trim_whitespace=False, help_text="A name, or a path from the same folder.")


class CommandSerializer(PlaceSerializer):
    command = serializers.CharField(max_length=10000)


class EntrySerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    kind = serializers.ChoiceField(["file", "folder", "link", "other"])
    size = serializers.IntegerField()
    changed_at = serializers.DateTimeField()
    is_executable = serializers.BooleanField()
    stamp = serializers.CharField(
        required=False, help_text="Only in a file's own entry. It changes when the file does."
    )


class ListingSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    is_cut_short = serializers.BooleanField()
    results = EntrySerializer(many=True)


class FileViewSet(ApiViewSet):
    scope = ApiToken.Scope.FILES
    pagination_class = None

    @extend_schema(parameters=[PlaceSerializer], responses=ListingSerializer)
    @action(["GET"], detail=False)
    def entries(self, request: Request) -> Response:
        """A folder's entries, up to 5,000, or a file's own."""
        found = reading.look_at(place := self._place(self.query(PlaceSerializer)))
        if isinstance(found, reading.Document):
            rows, is_cut_short = [_row(found.entry.name, found.entry) | {"stamp": writing.stamp_of(place)}], False
        else:
            rows, is_cut_short = [_row(row.name, row.entry) for row in found.rows], found.is_cut_short
        return Response(ListingSerializer({"count": len(rows), "is_cut_short": is_cut_short, "results": rows}).data)

    @extend_schema(parameters=[PlaceSerializer], responses={(200, BYTES): OpenApiTypes.BINARY})
    @action(["GET"], detail=False)
    def content(self, request: Request) -> HttpResponseBase:
        """A file, or a folder as a zip archive."""
        sent = downloads.start_download(self._place(self.query(PlaceSerializer)))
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
        changes.upload(self._place(data), request._request.read, int(length), agreed=agreed)
        return Response(status=204)

    @extend_schema(parameters=[PlaceSerializer], responses={204: None})
    @content.mapping.delete
    def remove(self, request: Request) -> Response:
        """Deletes a file, or a folder with all that is in it."""
        changes.delete(self._place(self.query(PlaceSerializer)))
        return Response(status=204)

    @extend_schema(request=PlaceSerializer, responses={204: None})
    @action(["POST"], detail=False)
    def folder(self, request: Request) -> Response:
        """Makes a folder, and those on its way."""
        changes.make_folder(self._place(self.body(PlaceSerializer)))
        return Response(status=204)

    @extend_schema(request=RenamingSerializer, responses={204: None})
    @action(["POST"], detail=False)
    def rename(self, request: Request) -> Response:
        """Also moves, within one disk. It never replaces anything."""
        place = self._place(data := self.body(RenamingSerializer))
        changes.rename(place, place.parent.named(data["to"]))
        return Response(status=204)

    @extend_schema(request=ExecutableSerializer, responses={204: None})
    @action(["POST"], detail=False)
    def executable(self, request: Request) -> Response:
        """Lets a file be run as a program, by whoever may read it. Without that, running it ends with exit code 126."""
        data = self.body(ExecutableSerializer)
        changes.set_executable(self._place(data), is_executable=not data["remove"])
        return Response(status=204)

    @extend_schema(request=CommandSerializer, responses={202: JobDetailSerializer})
    @action(["POST"], detail=False, scope=ApiToken.Scope.JOBS)
    def run(self, request: Request) -> Response:
        """Runs one line in a folder, as a job of at most 15 minutes. It needs the scope jobs."""
        data = self.body(CommandSerializer)
        return Response(
            JobDetailSerializer(commands.run_here(self._place(data), data["command"], uuid.uuid4())).data, 202
        )

    def _place(self, data: dict[str, Any]) -> RemotePath:
        return RemotePath.typed(working_login(data["cluster"], self.actor), data["path"])


def _row(name: str, entry: Entry) -> dict[str, object]:
    kind = "link" if entry.is_link else "folder" if entry.is_folder else "file" if entry.is_file else "other"
    return {"name": name, "kind": kind} | {key: getattr(entry, key) for key in ("size", "changed_at", "is_executable")}
