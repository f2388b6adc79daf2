from typing import Any

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _
from django_filters.rest_framework import CharFilter, DjangoFilterBackend, FilterSet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.api.requests import AccessRequestSerializer, last_day
from accounts.approvals import memberships
from accounts.models import ApiToken, Project, User
from accounts.models.project import validate_new_slug
from clusters.access.projects import save_project
from clusters.models import Cluster, ProjectPartition


def person(**options: Any) -> serializers.SlugRelatedField[User]:
    return serializers.SlugRelatedField("username", queryset=User.objects.filter(is_active=True), **options)


class ShareSerializer(serializers.ModelSerializer[ProjectPartition]):
    cluster = serializers.SlugRelatedField("slug", queryset=Cluster.objects.connected())

    class Meta:
        model = ProjectPartition
        fields = ["cluster", "name", "account", "group"]
        validators: list[object] = []  # A project's own are replaced, so only the service can tell.


class ProjectSerializer(serializers.ModelSerializer[Project]):
    coordinators = person(many=True)
    partitions = ShareSerializer(many=True)

    class Meta:
        model = Project
        fields = ["slug", "name", "description", "acknowledgement", "coordinators", "partitions"]

    def validate_slug(self, slug: str) -> str:
        """As on the page: addresses and site files know a project by it."""
        if isinstance(self.instance, Project) and slug != self.instance.slug:
            raise serializers.ValidationError(_("A project's short name cannot be changed."))
        if not self.instance:
            validate_new_slug(slug)
        return slug


class NewMemberSerializer(serializers.Serializer[None]):
    user = person()
    ends_on = last_day(required=False, allow_null=True)


class ProjectFilter(FilterSet):
    coordinator = CharFilter("coordinators__username")


@extend_schema_view(retrieve=extend_schema(description="One project, with its coordinators and partitions."))
class ProjectViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ApiViewSet):
    """Projects, with their coordinators and partitions."""

    scope = ApiToken.Scope.REQUESTS
    queryset = Project.objects.prefetch_related("coordinators", "partitions__cluster")
    serializer_class = ProjectSerializer
    lookup_field = "slug"
    filter_backends = [DjangoFilterBackend]
    filterset_class = ProjectFilter

    @extend_schema(responses={201: ProjectSerializer})
    def create(self, request: Request) -> Response:
        """For administrators."""
        return self.show(self._save(None), 201)

    def update(self, request: Request, slug: str) -> Response:
        """For administrators. Taking a partition away ends its members' access to it."""
        return self.show(self._save(self.get_object()))

    @extend_schema(request=NewMemberSerializer, responses={201: AccessRequestSerializer})
    @action(["POST"], detail=True)
    def members(self, request: Request, slug: str) -> Response:
        """For its coordinators: add someone who has not asked."""
        project = self.get_object()
        if not project.is_managed_by(self.actor):
            raise PermissionDenied
        membership = memberships.add_member(project, self.actor, **self.body(NewMemberSerializer))
        return Response(AccessRequestSerializer(membership).data, 201)

    def _save(self, project: Project | None) -> Project:
        if not self.actor.is_staff:  # Before the body is checked, which would tell who has an account.
            raise PermissionDenied
        data = self.body(ProjectSerializer, instance=project)
        coordinators, project_partitions = (
            data.pop("coordinators"),
            [ProjectPartition(**row) for row in data.pop("partitions")],
        )
        project = Project(pk=project.pk if project else None, **data)
        save_project(project, self.actor, coordinators, project_partitions)
        return project
