from datetime import date
from functools import cached_property
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django_filters.rest_framework import CharFilter, DjangoFilterBackend, FilterSet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.approvals import decisions, first_project, inbox, memberships, renewals, supervision
from accounts.forms.fields import LastDayField
from accounts.models import AccountRequest, ApiToken, Membership, Project, Remark, Renewal, User

SHARED_FIELDS = ["id", "state", "reason", "ends_on", "created_at", "decided_at", "decision_reason", "remarks"]


def last_day(**options: Any) -> serializers.DateField:
    def validate(day: date) -> None:
        LastDayField().validate(day)

    return serializers.DateField(validators=[validate], **options)


class RemarkSerializer(serializers.ModelSerializer[Remark]):
    is_question = serializers.SerializerMethodField()

    class Meta:
        model = Remark
        fields = ["is_question", "text", "created_at"]

    def get_is_question(self, remark: Remark) -> bool:
        return remark.asker_id is not None


class AccessRequestSerializer(serializers.ModelSerializer[Membership]):
    project = serializers.CharField(source="project.slug")
    user = serializers.CharField(source="user.username")
    remarks = RemarkSerializer(many=True)

    class Meta:
        model = Membership
        fields = [*SHARED_FIELDS, "project", "user"]


class AccountRequestSerializer(serializers.ModelSerializer[AccountRequest]):
    reason = serializers.CharField()
    supervisor = serializers.CharField(source="supervisor.username", allow_null=True)
    project = serializers.SerializerMethodField(help_text="The one that approval makes them join.")
    remarks = RemarkSerializer(many=True)

    class Meta:
        model = AccountRequest
        fields = [
            *(*SHARED_FIELDS, "name", "email", "login", "affiliation", "supervisor", "is_professor"),
            *("unlisted_name", "unlisted_email", "project"),
        ]

    @cached_property
    def _proposals(self) -> dict[AccountRequest, Project | None]:
        shown = self.root.instance
        return first_project.proposals([shown] if isinstance(shown, AccountRequest) else list(shown or []))

    def get_project(self, request: AccountRequest) -> str | None:
        project = self._proposals[request]
        return project.slug if project else None


class RenewalSerializer(serializers.ModelSerializer[Renewal]):
    user = serializers.CharField(source="user.username")
    access_request = serializers.IntegerField(source="membership_id", allow_null=True)
    remarks = RemarkSerializer(many=True)

    class Meta:
        model = Renewal
        fields = [*SHARED_FIELDS, "user", "access_request"]


class ProjectField(serializers.SlugRelatedField[Project]):
    def to_internal_value(self, data: Any) -> Project:
        """A short name that it had will do too."""
        return Project.objects.known_as(str(data)).first() or super().to_internal_value(data)


class NewAccessSerializer(serializers.Serializer[None]):
    project = ProjectField("slug", queryset=Project.objects.all())
    reason = serializers.CharField(max_length=2000)


class NewRenewalSerializer(serializers.Serializer[None]):
    access_request = serializers.IntegerField(required=False, allow_null=True, help_text="Without it, the account.")
    ends_on = last_day()
    reason = serializers.CharField(max_length=2000)


class ReasonSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=2000, allow_blank=True, default="")


class ApprovalSerializer(ReasonSerializer):
    ends_on = last_day(required=False, allow_null=True)


class AccountApprovalSerializer(ApprovalSerializer):
    project = ProjectField("slug", queryset=Project.objects.all(), required=False, allow_null=True)


class EndSerializer(serializers.Serializer[None]):
    ends_on = last_day(allow_null=True)


class MessageSerializer(serializers.Serializer[None]):
    text = serializers.CharField(max_length=2000)


class ProfessorSerializer(serializers.Serializer[None]):
    supervisor = serializers.SlugRelatedField(
        "username", queryset=User.objects.supervisors(), allow_null=True, default=None
    )


class RequestViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ApiViewSet):
    scope = ApiToken.Scope.REQUESTS

    @extend_schema(request=ApprovalSerializer)
    @action(["POST"], detail=True)
    def approve(self, request: Request, pk: str) -> Response:
        """`ends_on` replaces the expiry date that was proposed."""
        decisions.decide(self.get_object(), self.actor, "approve", **self.body(ApprovalSerializer))
        return self.show(self.get_object())

    @extend_schema(request=ReasonSerializer)
    @action(["POST"], detail=True)
    def decline(self, request: Request, pk: str) -> Response:
        """The applicant reads the reason. An account cannot be declined without one."""
        decisions.decide(self.get_object(), self.actor, "decline", **self.body(ReasonSerializer))
        return self.show(self.get_object())

    @extend_schema(request=MessageSerializer)
    @action(["POST"], detail=True)
    def remark(self, request: Request, pk: str) -> Response:
        """From an approver, a question. From the person who asked, the answer."""
        subject, text = self.get_object(), self.body(MessageSerializer)["text"]
        if subject.user == self.actor:
            inbox.answer(subject, text)
        else:
            inbox.ask(subject, self.actor, text)
        return self.show(self.get_object())


class AccountRequestFilter(FilterSet):
    state = CharFilter()


@extend_schema_view(retrieve=extend_schema(description="One request for an account, with its questions and answers."))
class AccountRequestViewSet(RequestViewSet):
    """The requests for accounts that you may decide."""

    queryset = AccountRequest.objects.none()
    serializer_class = AccountRequestSerializer
    filter_backends = [DjangoFilterBackend]
    filterset_class = AccountRequestFilter

    def get_queryset(self) -> QuerySet[AccountRequest]:
        return (
            AccountRequest.objects.decided_by(self.actor)
            .select_related("supervisor", "project")
            .prefetch_related("remarks")
        )

    @extend_schema(request=AccountApprovalSerializer)
    @action(["POST"], detail=True)
    def approve(self, request: Request, pk: str) -> Response:  # type: ignore[override]
        """`ends_on` and `project` replace those that were proposed. With a null `project` they join none."""
        decisions.decide(self.get_object(), self.actor, "approve", **self.body(AccountApprovalSerializer))
        return self.show(self.get_object())

    @extend_schema(request=ProfessorSerializer)
    @action(["POST"], detail=True)
    def professor(self, request: Request, pk: str) -> Response:
        """Staff list the professor whom the applicant named or, with `supervisor`, choose one who is listed."""
        supervision.settle_professor(self.get_object(), self.actor, **self.body(ProfessorSerializer))
        return self.show(self.get_object())


class AccessRequestFilter(FilterSet):
    state = CharFilter()
    project = CharFilter(method="of_project")
    user = CharFilter("user__username")

    def of_project(self, rows: QuerySet[Membership], _name: str, slug: str) -> QuerySet[Membership]:
        return rows.filter(project__in=Project.objects.known_as(slug))


@extend_schema_view(retrieve=extend_schema(description="One membership of a project, or the request for it."))
class AccessRequestViewSet(RequestViewSet):
    """Your memberships, and those of the projects that you coordinate."""

    queryset = Membership.objects.none()
    serializer_class = AccessRequestSerializer
    filter_backends = [DjangoFilterBackend]
    filterset_class = AccessRequestFilter

    def get_queryset(self) -> QuerySet[Membership]:
        return Membership.objects.visible_to(self.actor).select_related("project", "user").prefetch_related("remarks")

    @extend_schema(request=NewAccessSerializer, responses={201: AccessRequestSerializer})
    def create(self, request: Request) -> Response:
        """Ask to join a project."""
        return self.show(memberships.request_access(actor=self.actor, **self.body(NewAccessSerializer)), 201)

    @extend_schema(request=ReasonSerializer)
    @action(["POST"], detail=True)
    def revoke(self, request: Request, pk: str) -> Response:
        """End a member's access. Their jobs finish."""
        memberships.revoke(self.get_object(), self.actor, **self.body(ReasonSerializer))
        return self.show(self.get_object())

    @extend_schema(request=ReasonSerializer)
    @action(["POST"], detail=True)
    def withdraw(self, request: Request, pk: str) -> Response:
        """Take back your request, or leave the project."""
        memberships.withdraw(self.get_object(), self.actor, **self.body(ReasonSerializer))
        return self.show(self.get_object())

    @extend_schema(request=EndSerializer)
    @action(["POST"], detail=True)
    def end(self, request: Request, pk: str) -> Response:
        """Set a membership's expiry date, or with null none."""
        memberships.set_end(self.get_object(), self.actor, **self.body(EndSerializer))
        return self.show(self.get_object())


class RenewalFilter(FilterSet):
    state = CharFilter()
    user = CharFilter("user__username")


@extend_schema_view(retrieve=extend_schema(description="One request for a later expiry date."))
class RenewalViewSet(RequestViewSet):
    """Your requests for a later expiry date, and those that you may decide."""

    queryset = Renewal.objects.none()
    serializer_class = RenewalSerializer
    filter_backends = [DjangoFilterBackend]
    filterset_class = RenewalFilter

    def get_queryset(self) -> QuerySet[Renewal]:
        visible = Q(user=self.actor) | Q(pk__in=Renewal.objects.decided_by(self.actor).values("pk"))
        return Renewal.objects.filter(visible).select_related("user").prefetch_related("remarks")

    @extend_schema(request=NewRenewalSerializer, responses={201: RenewalSerializer})
    def create(self, request: Request) -> Response:
        """Ask for a later expiry date."""
        data = self.body(NewRenewalSerializer)
        pk = data.pop("access_request", None)
        membership = None if pk is None else self.actor.memberships.filter(pk=pk).first()
        if pk is not None and membership is None:
            raise PermissionDenied
        return self.show(renewals.request_renewal(self.actor, membership, **data), 201)
