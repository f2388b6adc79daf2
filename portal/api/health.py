"""The console's Health page and outbox, for programs."""

from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import StaffViewSet
from accounts.mail import retrying
from accounts.models import ApiToken, Mail
from core.errors import Conflict
from portal.models import Backup, Checkup, Worker
from portal.ops import checkups
from portal.ops.status import Status


class FindingSerializer(serializers.Serializer[Any]):
    level = serializers.CharField(help_text="ok, warning or failed.")
    subject = serializers.CharField()
    result = serializers.CharField()
    remedy = serializers.CharField()


class CheckupSerializer(serializers.ModelSerializer[Checkup]):
    findings = FindingSerializer(many=True)

    class Meta:
        model = Checkup
        fields = ["id", "asked_at", "started_at", "finished_at", "findings"]


class WorkerSerializer(serializers.ModelSerializer[Worker]):
    is_running = serializers.BooleanField()

    class Meta:
        model = Worker
        fields = ["name", "started_at", "seen_at", "is_running"]


class BackupSerializer(serializers.ModelSerializer[Backup]):
    class Meta:
        model = Backup
        fields = ["at", "path", "size", "error"]


class PollSerializer(serializers.Serializer[Any]):
    cluster = serializers.CharField(source="cluster.slug")
    routine = serializers.CharField(source="routine.name")
    state = serializers.CharField(help_text="ok, late, failing or not_run.")
    succeeded_at = serializers.DateTimeField(source="routine.succeeded_at", allow_null=True)
    error = serializers.CharField(source="routine.error")
    failures = serializers.IntegerField(source="routine.failures", help_text="In a row.")


class ConcernSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(help_text="workers, beat, poll, mail, checkup or backup.")
    detail = serializers.CharField(source="words")
    is_urgent = serializers.BooleanField()


class HealthSerializer(serializers.Serializer[Any]):
    concerns = ConcernSerializer(many=True, help_text="What needs an administrator.")
    is_beating = serializers.BooleanField()
    beat_at = serializers.DateTimeField(allow_null=True)
    workers = WorkerSerializer(many=True)
    polls = PollSerializer(many=True)
    last_backup = BackupSerializer(allow_null=True)
    failed_backup = BackupSerializer(allow_null=True, help_text="The latest try, if it failed.")
    checkup = CheckupSerializer(allow_null=True, help_text="The last that finished.")
    next_checkup = CheckupSerializer(allow_null=True, help_text="The one that is under way.")


class MailSerializer(serializers.ModelSerializer[Mail]):
    state = serializers.CharField(help_text="queued, deferred, failed or sent.")
    cause = serializers.CharField(help_text="A code for why the last try failed. It may be empty.")
    explanation = serializers.CharField(source="get_cause_display")
    reply = serializers.CharField(help_text="What the mail server or the network last said.")
    may_retry = serializers.BooleanField()

    class Meta:
        model = Mail
        fields = [
            *("id", "recipient", "subject", "state", "created_at", "sent_at", "due_at", "attempts"),
            *("cause", "explanation", "reply", "may_retry"),
        ]


class MailSearchSerializer(serializers.Serializer[None]):
    q = serializers.CharField(default="", allow_blank=True, help_text="In the recipient, the subject or the reply.")
    state = serializers.RegexField(
        f"^({'|'.join([retrying.UNSENT, *Mail.State.values])})$", default="", allow_blank=True
    )


class HealthViewSet(StaffViewSet):
    scope = ApiToken.Scope.SITE
    serializer_class = HealthSerializer

    @action(["GET"], detail=False)
    def status(self, request: Request) -> Response:
        """For administrators: the workers, the polls, the last backup and the last health check."""
        return self.show(Status())

    @extend_schema(request=None, responses={202: CheckupSerializer})
    @action(["POST"], detail=False)
    def check(self, request: Request) -> Response:
        """For administrators. A worker runs `doctor`, and the status then has what it found."""
        return Response(CheckupSerializer(checkups.ask(self.actor)).data, 202)


class OutboxViewSet(StaffViewSet):
    scope = ApiToken.Scope.SITE
    queryset = Mail.objects.none()
    serializer_class = MailSerializer

    def get_queryset(self) -> QuerySet[Mail]:
        return retrying.listed()

    @extend_schema(parameters=[MailSearchSerializer])
    def list(self, request: Request) -> Response:
        """For administrators: the mail of the last month, newest first. A mail's body is never given."""
        wanted = self.query(MailSearchSerializer)
        return self.show_page(retrying.listed(wanted["q"], wanted["state"]).order_by("-created_at", "pk"))

    def retrieve(self, request: Request, pk: str) -> Response:
        """For administrators: one mail, and what became of it."""
        return self.show(self.get_object())

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def retry(self, request: Request, pk: str) -> Response:
        """For administrators: try a deferred or failed mail again now."""
        if not retrying.retry(self.actor, [self.get_object().pk]):
            raise Conflict(_("This e-mail has been sent, is being tried now, or is too old."))
        return self.show(self.get_object())

    @extend_schema(request=None, responses={202: MailSerializer})
    @action(["POST"], detail=False)
    def test(self, request: Request) -> Response:
        """For administrators: queue a test e-mail to your own address."""
        mail = retrying.send_test(self.actor)
        return self.show(self.get_queryset().get(pk=mail.pk), 202)
