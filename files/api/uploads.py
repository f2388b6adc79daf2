from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.settings import api_settings

from files.api.content import AgreementSerializer, DigestField, agreed_in, body_length
from files.api.outcomes import ReceivedSerializer
from files.api.places import PlaceSerializer, PlaceViewSet
from files.models import Upload
from files.transfers import orders, uploads
from jobs.submission.services import working_login


class NewUploadSerializer(PlaceSerializer):
    size = serializers.IntegerField(min_value=0, help_text="Of the whole file, in bytes.")


class UnfinishedUploadSerializer(serializers.ModelSerializer[Upload]):
    cluster = serializers.CharField(source="login.cluster.slug")

    class Meta:
        model = Upload
        fields = ["id", "cluster", "path", "size", "received", "used_at"]


class NewPieceSerializer(AgreementSerializer):
    offset = serializers.IntegerField(min_value=0, help_text="0, or the end of a piece that has arrived.")
    sha256 = DigestField(help_text="Of this piece.")
    file_sha256 = DigestField(default="", help_text="With the last piece: of the whole file, which is then read back.")
    pieces_sha256 = DigestField(default="", help_text="With the last piece: of all the pieces' sha256, joined as text.")


class UploadViewSet(mixins.ListModelMixin, PlaceViewSet):
    """Your unfinished uploads in pieces. One that is left alone for a day is cleared away."""

    serializer_class = UnfinishedUploadSerializer
    pagination_class: Any = api_settings.DEFAULT_PAGINATION_CLASS
    queryset = Upload.objects.none()

    def get_queryset(self) -> QuerySet[Upload]:
        return Upload.objects.visible_to(self.actor).select_related("login__cluster")

    @extend_schema(request=NewUploadSerializer, responses={201: UnfinishedUploadSerializer})
    def create(self, request: Request) -> Response:
        """Begins an upload in pieces. Nothing happens on the cluster until the first one."""
        data = self.body(NewUploadSerializer)
        return self.show(uploads.begin(self.place(data), data["size"]), 201)

    @extend_schema(responses=ReceivedSerializer)
    def retrieve(self, request: Request, pk: str) -> HttpResponseBase:
        """Asks the cluster which pieces it has. A piece that is still on its way is cut off."""
        return orders.status(self._upload())

    @extend_schema(
        parameters=[NewPieceSerializer],
        request={orders.BYTES: OpenApiTypes.BINARY},
        responses={200: ReceivedSerializer, 204: None},
    )
    def update(self, request: Request, pk: str) -> HttpResponseBase:
        """The body is a piece, which takes the place of all from its offset on. The last one writes the file: 204."""
        upload, data, length = self._upload(), self.query(NewPieceSerializer), body_length(request)
        if data["offset"] + length > upload.size:
            raise exceptions.ParseError(_("This piece goes past the size that was given for the file."))
        uploads.note_use(upload)
        digests = {name: data[name] for name in ("sha256", "file_sha256", "pieces_sha256")}
        return orders.piece(upload, data["offset"], length, digests, agreed_in(data))

    def destroy(self, request: Request, pk: str) -> HttpResponseBase:
        """Cancels it, and removes its pieces."""
        return orders.discard(self._upload())

    def _upload(self) -> Upload:
        upload: Upload = self.get_object()
        working_login(upload.login.cluster, self.actor)
        return upload
