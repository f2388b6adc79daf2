from functools import cached_property
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django_filters.rest_framework import BooleanFilter, CharFilter, DjangoFilterBackend, FilterSet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.api.requests import AccessRequestSerializer, ProjectField, last_day
from accounts.approvals import memberships
from accounts.models import ApiToken, Project, User
from accounts.models.project import validate_new_slug
from clusters.access import archiving
from clusters.access.projects import hand_over, rename, save_project
from clusters.api.project_previews import ArchivePreviewSerializer, RestorePreviewSerializer
from clusters.models import Cluster, ProjectAccount, ProjectPartition
from core.staff import require_staff


def person(**options: Any) -> serializers.SlugRelatedField[User]:
    return serializers.SlugRelatedField("username", queryset=User.objects.filter(is_active=True), **options)


def version() -> serializers.CharField:
    return serializers.CharField(required=False, help_text="The preview's. If that no longer holds, the answer is 409.")


class CoordinatorField(serializers.SlugRelatedField[User]):
    def get_queryset(self) -> QuerySet[User]:
        """A present coordinator may stay while their account is closed."""
        project = self.root.instance
        present = project.coordinators.all() if isinstance(project, Project) else []
        return User.objects.filter(Q(is_active=True) | Q(pk__in=present))


class ShareSerializer(serializers.ModelSerializer[ProjectPartition]):
    cluster = serializers.SlugRelatedField("slug", queryset=Cluster.objects.managed())

    class Meta:
        model = ProjectPartition
        fields = ["cluster", "name", "account", "group"]
        validators: list[object] = []  # A project's own are replaced, so only the service can tell.


class ProjectAccountSerializer(serializers.ModelSerializer[ProjectAccount]):
    cluster = serializers.SlugRelatedField("slug", queryset=Cluster.objects.managed())

    class Meta:
        model = ProjectAccount
        fields = ["cluster", "name"]
        validators: list[object] = []


class ProjectSerializer(serializers.ModelSerializer[Project]):
    coordinators = CoordinatorField("username", queryset=User.objects.all(), many=True)
    parent = ProjectField(  # type: ignore[assignment]
        "slug", queryset=Project.objects.all(), required=False, allow_null=True, help_text="It stays if left out."
    )
    accounts = ProjectAccountSerializer(
        many=True, required=False, help_text="Its own, and none that only opens a partition. They stay if left out."
    )
    partitions = ShareSerializer(many=True)
    former_slugs: serializers.SlugRelatedField[Any] = serializers.SlugRelatedField("slug", many=True, read_only=True)

    class Meta:
        model = Project
        fields = [
            *("slug", "name", "description", "acknowledgement", "coordinators", "partitions"),
            *("parent", "accounts", "former_slugs", "archived_at", "archive_reason"),
        ]

    def to_representation(self, project: Project) -> dict[str, Any]:
        """Staff get every account and partition, since what they send back replaces them all."""
        shown, reader = super().to_representation(project), self.context["request"].user
        own = [account for account in project.accounts.all() if not account.is_for_partition]
        shown["accounts"] = ProjectAccountSerializer(own, many=True).data
        for name in () if reader.is_staff else ("accounts", "partitions"):
            shown[name] = [row for row in shown[name] if row["cluster"] in self.visible_clusters]
        return shown

    @cached_property
    def visible_clusters(self) -> set[str]:
        return set(Cluster.objects.visible_to(self.context["request"].user).values_list("slug", flat=True))

    def validate_slug(self, slug: str) -> str:
        """A program that still sends a former short name must not rename the project back."""
        if not isinstance(self.instance, Project):
            validate_new_slug(slug)
            return slug
        if slug not in self.instance.slugs:
            raise serializers.ValidationError(_("To change a project's short name, use its rename route."))
        return self.instance.slug


class NewMemberSerializer(serializers.Serializer[None]):
    user = person()
    ends_on = last_day(required=False, allow_null=True)


class ProjectNamesSerializer(serializers.Serializer[None]):
    name = serializers.CharField(max_length=150, required=False)
    slug = serializers.SlugField(max_length=50, required=False)


class ProjectHandoverSerializer(serializers.Serializer[None]):
    coordinators = person(many=True, allow_empty=False, help_text="They replace the present ones.")


class ProjectArchiveSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=300, help_text="It is mailed, and shown on the project's page.")
    version = version()


class ProjectRestoreSerializer(serializers.Serializer[None]):
    leave_out = serializers.SlugRelatedField("username", queryset=User.objects.all(), many=True, required=False)
    version = version()


class ProjectFilter(FilterSet):
    coordinator = CharFilter("coordinators__username")
    archived = BooleanFilter(method="by_archiving", help_text="With true, the archived projects instead of the others.")

    def by_archiving(self, projects: QuerySet[Project], _name: str, is_archived: bool) -> QuerySet[Project]:
        return projects.filter(archived_at__isnull=not is_archived)

    def filter_queryset(self, queryset: QuerySet[Project]) -> QuerySet[Project]:
        self.form.cleaned_data["archived"] = bool(self.form.cleaned_data.get("archived"))
        return super().filter_queryset(queryset)


@extend_schema_view(retrieve=extend_schema(description="One project, by its short name or by one that it had."))
class ProjectViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ApiViewSet):
    """Projects, with their coordinators, accounts and partitions."""

    scope = ApiToken.Scope.REQUESTS
    queryset = Project.objects.prefetch_related(
        "coordinators", "parent", "accounts__cluster", "partitions__cluster", "former_slugs"
    )
    serializer_class = ProjectSerializer
    lookup_field = "slug"
    filter_backends = [DjangoFilterBackend]
    filterset_class = ProjectFilter

    def get_object(self) -> Project:
        return get_object_or_404(Project.objects.known_as(self.kwargs["slug"]))

    @extend_schema(responses={201: ProjectSerializer})
    def create(self, request: Request) -> Response:
        """For administrators."""
        return self.show(self._save(None), 201)

    @transaction.atomic
    def update(self, request: Request, slug: str) -> Response:
        """For administrators. Taking an account or a partition away ends the access that the portal gave for it."""
        project = self._for_staff()
        project.lock()
        return self.show(self._save(project))

    @extend_schema(request=NewMemberSerializer, responses={201: AccessRequestSerializer})
    @action(["POST"], detail=True)
    def members(self, request: Request, slug: str) -> Response:
        """For its coordinators: add someone who has not asked."""
        project = self.get_object()
        if not project.is_managed_by(self.actor):
            raise PermissionDenied
        membership = memberships.add_member(project, self.actor, **self.body(NewMemberSerializer))
        return Response(AccessRequestSerializer(membership).data, 201)

    @extend_schema(request=ProjectNamesSerializer)
    @action(["POST"], detail=True)
    def rename(self, request: Request, slug: str) -> Response:
        """For administrators. The old short name keeps working, and nothing is renamed on a cluster."""
        project = self._for_staff()
        rename(project, self.actor, **self.body(ProjectNamesSerializer))
        return self.show(project)

    @extend_schema(request=ProjectHandoverSerializer)
    @action(["POST"], detail=True, url_path="hand-over")
    def hand_over(self, request: Request, slug: str) -> Response:
        """For administrators. Open requests go to the new coordinators."""
        project = self._for_staff()
        hand_over(project, self.actor, **self.body(ProjectHandoverSerializer))
        return self.show(project)

    @extend_schema(responses=ArchivePreviewSerializer)
    @action(["GET"], detail=True, url_path="archive-preview")
    def archive_preview(self, request: Request, slug: str) -> Response:
        """For administrators: who would lose what."""
        return Response(ArchivePreviewSerializer(archiving.preview_archive(self._for_staff())).data)

    @extend_schema(request=ProjectArchiveSerializer)
    @action(["POST"], detail=True)
    def archive(self, request: Request, slug: str) -> Response:
        """For administrators. It revokes every membership, withdraws open requests, and keeps the history."""
        project = self._for_staff()
        archiving.archive(project, self.actor, **self.body(ProjectArchiveSerializer))
        return self.show(project)

    @extend_schema(responses=RestorePreviewSerializer)
    @action(["GET"], detail=True, url_path="restore-preview")
    def restore_preview(self, request: Request, slug: str) -> Response:
        """For administrators: what would come back."""
        return Response(RestorePreviewSerializer(archiving.preview_restore(self._for_staff())).data)

    @extend_schema(request=ProjectRestoreSerializer)
    @action(["POST"], detail=True)
    def restore(self, request: Request, slug: str) -> Response:
        """For administrators. It brings back the memberships that archiving ended, unless they have expired."""
        project = self._for_staff()
        archiving.restore(project, self.actor, **self.body(ProjectRestoreSerializer))
        return self.show(project)

    def _for_staff(self) -> Project:
        require_staff(self.actor)
        return self.get_object()

    def _save(self, project: Project | None) -> Project:
        require_staff(self.actor)  # Before the body is checked, which would tell who has an account.
        data = self.body(ProjectSerializer, instance=project)
        coordinators = data.pop("coordinators")
        project_partitions = [ProjectPartition(**row) for row in data.pop("partitions")]
        accounts = [ProjectAccount(**row) for row in data.pop("accounts")] if "accounts" in data else None
        project = Project(**({"pk": project.pk, "parent": project.parent} if project else {}) | data)
        save_project(project, self.actor, coordinators, project_partitions, accounts)
        return project
