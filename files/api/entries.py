import uuid
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import ApiToken
from clusters.ssh.sftp import Entry
from files import changes, commands, reading, writing
from files.api.places import PlaceSerializer, PlaceViewSet
from jobs.api.jobs import JobDetailSerializer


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


class FileViewSet(PlaceViewSet):
    @extend_schema(parameters=[PlaceSerializer], responses=ListingSerializer)
    @action(["GET"], detail=False)
    def entries(self, request: Request) -> Response:
        """A folder's entries, up to 5,000, or a file's own."""
        found = reading.look_at(place := self.place(self.query(PlaceSerializer)))
        if isinstance(found, Entry):
            reading.require_regular(place, found)
            rows, is_cut_short = [_row(found.name, found) | {"stamp": writing.stamp_of(place)}], False
        else:
            rows, is_cut_short = [_row(row.name, row.entry) for row in found.rows], found.is_cut_short
        return Response(ListingSerializer({"count": len(rows), "is_cut_short": is_cut_short, "results": rows}).data)

    @extend_schema(request=PlaceSerializer, responses={204: None})
    @action(["POST"], detail=False)
    def folder(self, request: Request) -> Response:
        """Makes a folder, and those on its way."""
        changes.make_folder(self.place(self.body(PlaceSerializer)))
        return Response(status=204)

    @extend_schema(request=RenamingSerializer, responses={204: None})
    @action(["POST"], detail=False)
    def rename(self, request: Request) -> Response:
        """Also moves, within one disk. It never replaces anything."""
        place = self.place(data := self.body(RenamingSerializer))
        changes.rename(place, place.parent.named(data["to"]))
        return Response(status=204)

    @extend_schema(request=ExecutableSerializer, responses={204: None})
    @action(["POST"], detail=False)
    def executable(self, request: Request) -> Response:
        """Lets a file be run as a program, by whoever may read it. Without that, running it ends with exit code 126."""
        data = self.body(ExecutableSerializer)
        changes.set_executable(self.place(data), is_executable=not data["remove"])
        return Response(status=204)

    @extend_schema(request=CommandSerializer, responses={202: JobDetailSerializer})
    @action(["POST"], detail=False, scope=ApiToken.Scope.JOBS)
    def run(self, request: Request) -> Response:
        """Runs one line in a folder, as a job of at most 15 minutes. It needs the scope jobs."""
        data = self.body(CommandSerializer)
        return Response(
            JobDetailSerializer(commands.run_here(self.place(data), data["command"], uuid.uuid4())).data, 202
        )


def _row(name: str, entry: Entry) -> dict[str, object]:
    kind = "link" if entry.is_link else "folder" if entry.is_folder else "file" if entry.is_file else "other"
    return {"name": name, "kind": kind} | {key: getattr(entry, key) for key in ("size", "changed_at", "is_executable")}
