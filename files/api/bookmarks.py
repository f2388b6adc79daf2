from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clusters.api.fields import ClusterField
from files import bookmarks
from files.api.places import PlaceSerializer, PlaceViewSet
from jobs.submission.services import working_login


class BookmarksQuerySerializer(serializers.Serializer[None]):
    cluster = ClusterField()


class NewBookmarkSerializer(PlaceSerializer):
    name = serializers.CharField(max_length=100, default="")


class BookmarkSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    path = serializers.CharField()
    is_own = serializers.BooleanField(help_text="False for one of the site's, or a project's folder.")


class BookmarksSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    results = BookmarkSerializer(many=True)


class BookmarkViewSet(PlaceViewSet):
    @extend_schema(parameters=[BookmarksQuerySerializer], responses=BookmarksSerializer)
    @action(["GET"], detail=False)
    def bookmarks(self, request: Request) -> Response:
        """The site's, your projects' folders, and then your own."""
        found = bookmarks.shortcuts_of(working_login(self.query(BookmarksQuerySerializer)["cluster"], self.actor))
        return Response(BookmarksSerializer({"count": len(found), "results": found}).data)

    @extend_schema(request=NewBookmarkSerializer, responses={201: BookmarkSerializer})
    @bookmarks.mapping.post
    def add(self, request: Request) -> Response:
        """A folder that has one already is given the new name."""
        data = self.body(NewBookmarkSerializer)
        added = bookmarks.add_bookmark(working_login(data["cluster"], self.actor), data["path"], data["name"])
        return Response(BookmarkSerializer(added).data, 201)

    @extend_schema(parameters=[PlaceSerializer], responses={204: None})
    @bookmarks.mapping.delete
    def remove(self, request: Request) -> Response:
        data = self.query(PlaceSerializer)
        bookmarks.remove_bookmark(working_login(data["cluster"], self.actor), data["path"])
        return Response(status=204)
