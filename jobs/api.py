from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils.translation import gettext as _
from rest_framework import exceptions, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.authentication import actor_of
from clusters.models import Cluster
from jobs import output, script_text
from jobs.models import Job
from jobs.submission import cancel_job, hold_job, requeue_job, submit_job

STATE_FIELDS = ["state", "scheduler_id", "exit_code", "signal", "raw_state", "reason", "started_at", "ended_at"]


class MemberSerializer(serializers.ModelSerializer[Job]):
    class Meta:
        model = Job
        fields = ["member", "kind", *STATE_FIELDS]


class JobSerializer(serializers.ModelSerializer[Job]):
    cluster = serializers.CharField(source="cluster.slug")
    name = serializers.CharField(source="__str__")
    scheduler_name = serializers.CharField(source="name")
    scheduler_id = serializers.SerializerMethodField()
    message = serializers.SerializerMethodField()

    class Meta:
        model = Job
        fields = [
            *("id", "name", "scheduler_name", "cluster", *STATE_FIELDS, "message"),
            *("partition", "account", "directory", "output_is_live", "created_at"),
        ]

    def get_scheduler_id(self, job: Job) -> str | None:
        return job.scheduler_id or None

    def get_message(self, job: Job) -> str:
        if not job.from_portal:
            return job.control_error
        converted = _("Windows line ends or a byte-order mark were removed.") if job.submission.converted else ""
        parts = [job.submission.get_problem_display(), job.submission.message, converted, job.control_error]
        return " ".join(filter(None, parts))


class JobDetailSerializer(JobSerializer):
    script = serializers.CharField(source="submission.script")
    members = MemberSerializer(many=True)

    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "script", "members"]


class ScriptField(serializers.CharField):
    """Text, or a file as `curl -F script=@job.sh` sends it."""

    def to_internal_value(self, data: Any) -> str:
        if isinstance(data, UploadedFile):
            data = script_text.decode(data.read(script_text.MAX_BYTES + 1))
        script = super().to_internal_value(data)
        script_text.tidy(script)
        return script


class NewJobSerializer(serializers.Serializer[None]):
    cluster = serializers.SlugRelatedField("slug", queryset=Cluster.objects.all())
    script = ScriptField(trim_whitespace=False)
    directory = serializers.CharField(trim_whitespace=False, max_length=1024, allow_blank=True, default="")


class OutputQuerySerializer(serializers.Serializer[None]):
    stream = serializers.ChoiceField(output.STREAMS, default="stdout")
    member = serializers.CharField(default="", allow_blank=True)
    offset = serializers.IntegerField(min_value=0, max_value=2**62, default=0)


class JobViewSet(viewsets.ReadOnlyModelViewSet[Job]):
    def get_queryset(self) -> QuerySet[Job]:
        jobs = Job.objects.visible_to(actor_of(self.request)).select_related("submission").prefetch_related("cluster")
        if self.action != "list":
            return jobs
        query = self.request.query_params
        return jobs.matching(query.get("q", ""), query.get("state", "")).defer("submission__script")

    def get_serializer_class(self) -> type[JobSerializer]:
        return JobSerializer if self.action == "list" else JobDetailSerializer

    def create(self, request: Request) -> Response:
        form = NewJobSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        key = request.headers.get("Idempotency-Key", "")
        if len(key) > 255:
            raise exceptions.ValidationError({"Idempotency-Key": [_("Use at most 255 characters.")]})
        job = submit_job(actor_of(request), key=key, **form.validated_data)
        return Response(self.get_serializer(job).data, status.HTTP_202_ACCEPTED)

    @action(["POST"], detail=True)
    def cancel(self, request: Request, pk: str) -> Response:
        job = self.get_object()
        cancel_job(job, actor_of(request))
        return Response(self.get_serializer(job).data)

    @action(["POST"], detail=True)
    def hold(self, request: Request, pk: str) -> Response:
        return self._hold(held=True)

    @action(["POST"], detail=True)
    def release(self, request: Request, pk: str) -> Response:
        return self._hold(held=False)

    @action(["POST"], detail=True)
    def requeue(self, request: Request, pk: str) -> Response:
        job = self.get_object()
        requeue_job(job, actor_of(request))
        return Response(self.get_serializer(job).data)

    def _hold(self, *, held: bool) -> Response:
        job = self.get_object()
        hold_job(job, actor_of(self.request), held=held)
        return Response(self.get_serializer(job).data)

    @action(["GET"], detail=True)
    def output(self, request: Request, pk: str) -> HttpResponse:
        job = self.get_object()
        query = OutputQuerySerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        try:
            chunk = output.read_output(job, actor_of(request), **query.validated_data)
        except output.NoOutput as cause:
            raise exceptions.NotFound(str(cause)) from None
        headers: dict[str, Any] = {"X-Next-Offset": chunk.end, "X-Size": chunk.size}
        return HttpResponse(chunk.data, content_type="text/plain; charset=utf-8", headers=headers)
