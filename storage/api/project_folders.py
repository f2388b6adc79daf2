from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import ApiViewSet
from accounts.api.requests import ProjectField
from accounts.models import ApiToken, Project
from clusters.api.fields import ClusterField
from storage.models import ProjectFolder
from storage.project_folders.asking import ask_for_folder


class NewProjectFolderSerializer(serializers.Serializer[None]):
    project = ProjectField("slug", queryset=Project.objects.all())
    cluster = ClusterField()
    name = serializers.CharField(max_length=50, default="", help_text="By default the project's short name.")
    group = serializers.CharField(
        max_length=64, default="", help_text="For staff. By default the project's own Unix group, or a new one."
    )


class ProjectFolderSerializer(serializers.ModelSerializer[ProjectFolder]):
    project = serializers.CharField(source="project.slug")
    cluster = serializers.CharField(source="cluster.slug")
    group = serializers.CharField(source="group.name", allow_null=True)
    problem = serializers.CharField(source="problem_words")

    class Meta:
        model = ProjectFolder
        fields = ["id", "project", "cluster", "name", "state", "problem", "path", "group", "has_default_acl"]


class ProjectFolderViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ApiViewSet):
    """The shared folders of your projects. Staff see all."""

    scope = ApiToken.Scope.FILES
    serializer_class = ProjectFolderSerializer
    queryset = ProjectFolder.objects.none()

    def get_queryset(self) -> Any:
        return ProjectFolder.objects.visible_to(self.actor).select_related("project", "cluster", "group")

    @extend_schema(request=NewProjectFolderSerializer, responses={202: ProjectFolderSerializer})
    def create(self, request: Request) -> Response:
        """For staff and the project's coordinators. Asking again for one that has failed tries again."""
        return self.show(ask_for_folder(actor=self.actor, **self.body(NewProjectFolderSerializer)), 202)
