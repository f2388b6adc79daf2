import uuid
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.models import ApiToken
from clusters.api.fields import ClusterField
from clusters.words.job_states import wait_reason
from interactive import catalog, sessions, words
from interactive.forms import LaunchForm
from interactive.launching import Environment
from interactive.models import Session
from jobs.composer.context import ComposerContext
from jobs.composer.fields import show_memory
from jobs.models import JobSettings
from jobs.submission.services import working_login

A_YEAR_IN_MINUTES = 365 * 24 * 60


class SessionSerializer(serializers.ModelSerializer[Session]):
    cluster = serializers.CharField(source="job.cluster.slug")
    state = serializers.ChoiceField(Session.State.values)
    is_ending = serializers.BooleanField()
    url = serializers.CharField(allow_blank=True)
    ends_at = serializers.DateTimeField(allow_null=True)
    message = serializers.SerializerMethodField()

    class Meta:
        model = Session
        fields = ["id", "cluster", "app", "state", "is_ending", "url", "job", "message", "created_at", "ends_at"]

    def get_message(self, session: Session) -> str:
        job = session.job
        if job.submission.problem:
            return f"{job.submission.get_problem_display()} {job.submission.message}".strip()
        if session.state == Session.State.ENDED:
            apps = self.context.setdefault("apps", {})
            if job.cluster_id not in apps:
                apps[job.cluster_id] = JobSettings.of(job.cluster)
            return words.why_it_ended(session, catalog.app_named(session.app, apps[job.cluster_id]))
        if session.state == Session.State.PENDING:
            return str(wait_reason(job.reason)) if job.reason else ""
        return f"{words.troubles_for(job.login).get(session.trouble, '')} {session.detail}".strip()


class SessionDetailSerializer(SessionSerializer):
    class Meta(SessionSerializer.Meta):
        fields = [*SessionSerializer.Meta.fields, "log"]


class NewSessionSerializer(serializers.Serializer[None]):
    cluster = ClusterField()
    app = serializers.SlugField()
    minutes = serializers.IntegerField(min_value=1, max_value=A_YEAR_IN_MINUTES)
    size = serializers.CharField(required=False)
    partition = serializers.CharField(required=False)
    account = serializers.CharField(required=False)
    cpus = serializers.IntegerField(min_value=1, required=False)
    memory_mib = serializers.IntegerField(min_value=1, max_value=10**9 - 1, required=False)
    gpus = serializers.IntegerField(min_value=0, required=False)
    folder = serializers.CharField(trim_whitespace=False, default="~")
    environment = serializers.ChoiceField(Environment.values, required=False)
    environment_name = serializers.CharField(required=False)


class SessionViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ApiViewSet):
    """Your sessions, the newest first. A web app's `url` also takes your token."""

    scope = ApiToken.Scope.JOBS
    queryset = Session.objects.none()

    def get_queryset(self) -> QuerySet[Session]:
        own = Session.objects.visible_to(self.actor).select_related("job__submission", "job__login__cluster")
        return own.defer("job__submission__script")

    def get_serializer_class(self) -> type[SessionSerializer]:
        return SessionSerializer if self.action == "list" else SessionDetailSerializer

    @extend_schema(
        request=NewSessionSerializer,
        responses={202: SessionDetailSerializer},
        parameters=[OpenApiParameter("Idempotency-Key", location=OpenApiParameter.HEADER)],
    )
    def create(self, request: Request) -> Response:
        """Start an app in a job. Repeating an Idempotency-Key with the same choices gives the same session."""
        data = self.body(NewSessionSerializer)
        form = self._form_for(data)
        if not form.is_valid():
            raise ValidationError(form.errors.as_data())
        key = request.headers.get("Idempotency-Key") or str(uuid.uuid4())
        return self.show(sessions.start_session(self.actor, data["cluster"], form.launch(), key=key), 202)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def end(self, request: Request, pk: str) -> Response:
        """End it. It is `is_ending` until the scheduler has stopped its job."""
        sessions.end_session(self.get_object().job, self.actor)
        return self.show(self.get_object())

    def _form_for(self, data: dict[str, Any]) -> LaunchForm:
        """The page's own form checks the choices against what the person may use."""
        login, site = working_login(data["cluster"], self.actor), JobSettings.of(data["cluster"])
        offered = catalog.offered_apps(site)
        if data["app"] not in offered:
            raise ValidationError({"app": _("This cluster offers: %s.") % (", ".join(offered) or "\N{EN DASH}")})
        memory = show_memory(data["memory_mib"]) if "memory_mib" in data else ""
        typed = data | {"key": uuid.uuid4(), "seconds": f"{data['minutes']}m", "memory_mib": memory}
        return LaunchForm(typed, ComposerContext(login), offered[data["app"]], site)
