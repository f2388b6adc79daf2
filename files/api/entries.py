import uuid
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import ApiToken
from clusters.ssh.sftp import Entry
from files import changes, commands, listing, reading, writing
from files.api.places import PlaceSerializer, PlaceViewSet
from jobs.api.jobs import JobDetailSerializer
from jobs.submission.services import working_login

PAGE_SIZE = 5000


class EntriesQuerySerializer(PlaceSerializer):
    page = serializers.IntegerField(min_value=1, max_value=10**9, default=1)
    page_size = serializers.IntegerField(min_value=1, max_value=PAGE_SIZE, default=PAGE_SIZE)
    sort = serializers.ChoiceField(listing.SORTS[1:], required=False, help_text="By default, folders come first.")
    q = serializers.CharField(
        max_length=listing.MAX_WORDS, required=False, help_text="A part of the name, or a pattern such as *.csv."
    )
    below = serializers.BooleanField(default=False, help_text="Also in the folders below. Names are then paths.")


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
    count = serializers.IntegerField(help_text="Of these results.")
    total = serializers.IntegerField(help_text="On all pages.")
    is_cut_short = serializers.BooleanField(help_text="There is more: on later pages, or past a limit.")
    is_sorted = serializers.BooleanField(help_text="False if the disk was too slow, and the order is by name instead.")
    results = EntrySerializer(many=True)


class FileViewSet(PlaceViewSet):
    @extend_schema(parameters=[EntriesQuerySerializer], responses=ListingSerializer)
    @action(["GET"], detail=False)
    def entries(self, request: Request) -> Response:
        """A folder's entries, up to 5,000 a page, or a file's own."""
        data = self.query(EntriesQuerySerializer)
        login, path = working_login(data.pop("cluster"), self.actor), data.pop("path")
        sight = listing.look_at(login, path, listing.Query(hidden=True, stays_within=False, **data))
        if isinstance(found := sight.found(), Entry):
            reading.require_regular(sight.place, found)
            rows, facts = [_row(found) | {"stamp": writing.stamp_of(sight.place)}], {}
        else:
            rows, has_more = [_row(row.entry) for row in found.rows], found.start + data["page_size"] < found.total
            facts = {"total": found.total, "is_cut_short": has_more or not found.is_whole, "is_sorted": found.is_sorted}
        usual = {"count": len(rows), "total": 1, "is_cut_short": False, "is_sorted": True, "results": rows}
        return Response(ListingSerializer(usual | facts).data)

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


def _row(entry: Entry) -> dict[str, object]:
    kind = "link" if entry.is_link else "folder" if entry.is_folder else "file" if entry.is_file else "other"
    return {"kind": kind} | {key: getattr(entry, key) for key in ("name", "size", "changed_at", "is_executable")}
