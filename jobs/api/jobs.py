from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db.models import Prefetch, QuerySet
from django.http import HttpResponse
from django.utils.translation import gettext as _
from django_filters.rest_framework import CharFilter, DjangoFilterBackend, FilterSet
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import exceptions, mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet, parameters
from accounts.models import ApiToken
from clusters.api.fields import ClusterField
from clusters.schedulers.values import WAITING_STATES, JobState
from clusters.words.job_states import wait_reason
from jobs.composer.checks import script_checks
from jobs.composer.checks.messages import describe
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.detail import output, wait_reasons
from jobs.models import Job, Submission
from jobs.models.job import STATE_GROUPS
from jobs.submission import script_text
from jobs.submission.services import cancel_job, hold_job, requeue_job, submit_job, working_login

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
        converted = _("Windows line endings or a byte-order mark were removed.") if job.submission.converted else ""
        parts = [job.submission.get_problem_display(), job.submission.message, converted, job.control_error]
        if job.exit_code == 126:
            parts.append(_("Exit code 126 usually means that a file is not executable. files/executable/ makes it so."))
        return " ".join(filter(None, parts))


class JobDetailSerializer(JobSerializer):
    script = serializers.CharField(source="submission.script", allow_null=True)
    members = MemberSerializer(many=True)

    class Meta(JobSerializer.Meta):
        fields = [
            *(*JobSerializer.Meta.fields, "script", "members", "submitted_at", "node_list"),
            *("time_limit", "nodes", "cpus", "gpus", "memory_mib", "cpu_seconds", "peak_memory_mib"),
        ]


class ScriptField(serializers.CharField):
    """Text, or a file as `curl -F script=@job.sh` sends it."""

    def to_internal_value(self, data: Any) -> str:
        if isinstance(data, UploadedFile):
            data = script_text.decode(data.read(script_text.MAX_BYTES + 1))
        script = super().to_internal_value(data)
        script_text.tidy(script)
        return script


class NewJobSerializer(serializers.Serializer[None]):
    cluster = ClusterField()
    script = ScriptField(trim_whitespace=False)
    directory = serializers.CharField(trim_whitespace=False, max_length=1024, allow_blank=True, default="")


class JobQuerySerializer(serializers.Serializer[None]):
    state = serializers.ChoiceField([*STATE_GROUPS, *JobState], allow_blank=True, default="")


class OutputQuerySerializer(serializers.Serializer[None]):
    stream = serializers.ChoiceField(output.STREAMS, default="stdout")
    member = serializers.CharField(default="", allow_blank=True)
    offset = serializers.IntegerField(min_value=0, max_value=2**62, default=0)


class ProblemSerializer(serializers.Serializer[Any]):
    line = serializers.IntegerField(allow_null=True)
    severity = serializers.ChoiceField(["error", "warning"])
    message = serializers.CharField()


class WaitSerializer(serializers.Serializer[Any]):
    why = serializers.CharField(allow_blank=True)
    in_the_way = serializers.ListField(child=serializers.CharField())
    starts_at = serializers.DateTimeField(allow_null=True)
    awaits_nodes = serializers.BooleanField()


class CheckSerializer(serializers.Serializer[Any]):
    problems = ProblemSerializer(many=True)


class JobFilter(FilterSet):
    cluster = CharFilter("cluster__slug")
    partition = CharFilter()
    scheduler_id = CharFilter()


@extend_schema_view(
    list=extend_schema(parameters=parameters("q", "state")),
    retrieve=extend_schema(description="One job of yours, with its script, its members and what it used."),
)
class JobViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ApiViewSet):
    """Your jobs, the newest first. `state` is one state, or unfinished, or failed for every kind of failure."""

    scope = ApiToken.Scope.JOBS
    queryset = Job.objects.none()
    filter_backends = [DjangoFilterBackend]
    filterset_class = JobFilter

    def get_queryset(self) -> QuerySet[Job]:
        jobs = Job.objects.visible_to(self.actor).prefetch_related("cluster")
        if self.action != "list":
            return jobs.select_related("submission")
        state = self.query(JobQuerySerializer)["state"]
        if state and state not in STATE_GROUPS:
            jobs = jobs.filter(state=state)
        # With a join, SQLite would sort the person's whole history.
        submissions = Prefetch("submission", Submission.objects.defer("script"))
        return jobs.matching(self.request.query_params.get("q", ""), state).prefetch_related(submissions)

    def get_serializer_class(self) -> type[JobSerializer]:
        return JobSerializer if self.action == "list" else JobDetailSerializer

    @extend_schema(
        request=NewJobSerializer,
        responses={202: JobDetailSerializer},
        parameters=[OpenApiParameter("Idempotency-Key", location=OpenApiParameter.HEADER)],
    )
    def create(self, request: Request) -> Response:
        """Submit a script as it is. Repeating an Idempotency-Key gives the same job."""
        data, key = self.body(NewJobSerializer), idempotency_key(request)
        return self.show(submit_job(self.actor, key=key, **data), 202)

    @extend_schema(request=NewJobSerializer, responses=CheckSerializer)
    @action(["POST"], detail=False)
    def check(self, request: Request) -> Response:
        """What the composer would say of a script, from the last poll. Nothing is submitted."""
        data = self.body(NewJobSerializer)
        composer = Composer(ComposerContext(working_login(data["cluster"], self.actor)))
        found = script_checks.check(composer, script_text.tidy(data["script"]), data["directory"]).problems
        problems = [{"line": one.line, "severity": one.severity.value, "message": describe(one)[0]} for one in found]
        return Response({"problems": problems})

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def cancel(self, request: Request, pk: str) -> Response:
        """Cancelling a job that has ended changes nothing."""
        cancel_job(job := self.get_object(), self.actor)
        return self.show(job)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def hold(self, request: Request, pk: str) -> Response:
        """For a job that waits. Its state follows in a moment."""
        hold_job(job := self.get_object(), self.actor, held=True)
        return self.show(job)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def release(self, request: Request, pk: str) -> Response:
        """For a job that is held. Its state follows in a moment."""
        hold_job(job := self.get_object(), self.actor, held=False)
        return self.show(job)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def requeue(self, request: Request, pk: str) -> Response:
        """Stop a running job, and queue it again."""
        requeue_job(job := self.get_object(), self.actor)
        return self.show(job)

    @extend_schema(parameters=[OutputQuerySerializer], responses={(200, "text/plain"): str})
    @action(["GET"], detail=True)
    def output(self, request: Request, pk: str) -> HttpResponse:
        """At most 1 MiB. To follow it, pass the X-Next-Offset header as the next offset."""
        try:
            chunk = output.read_output(self.get_object(), self.actor, **self.query(OutputQuerySerializer))
        except output.NoOutput as cause:
            raise exceptions.NotFound(str(cause)) from None
        headers: dict[str, Any] = {"X-Next-Offset": chunk.end, "X-Size": chunk.size}
        return HttpResponse(chunk.data, content_type="text/plain; charset=utf-8", headers=headers)

    @extend_schema(responses=WaitSerializer)
    @action(["GET"], detail=True)
    def wait(self, request: Request, pk: str) -> Response:
        """Why it waits, in words, with the jobs in its way and the scheduler's estimate."""
        job = self.get_object()
        found, why = wait_reasons.explain(job), wait_reason(job.reason) if job.state in WAITING_STATES else ""
        values = {
            "why": f"{why} {found.words}".strip(),
            "starts_at": job.starts_at,
            "awaits_nodes": wait_reasons.awaits_nodes(job),
        }
        return Response(WaitSerializer(values | {"in_the_way": [entry.scheduler_id for entry in found.jobs]}).data)


def idempotency_key(request: Request) -> str:
    if len(key := request.headers.get("Idempotency-Key", "")) > 255:
        raise exceptions.ValidationError({"Idempotency-Key": [_("Use at most 255 characters.")]})
    return key
