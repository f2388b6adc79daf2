from django.core.validators import RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.models import Project, User
from clusters.models import Cluster, ProjectGroup
from clusters.models.cluster import validate_account

validate_folder_name = RegexValidator(
    r"\A[A-Za-z0-9_][A-Za-z0-9_-]*\Z", _("Use letters, digits, hyphens and underscores.")
)


class ProjectFolderQuerySet(models.QuerySet["ProjectFolder"]):
    def ready(self) -> "ProjectFolderQuerySet":
        return self.filter(state=ProjectFolder.State.READY)

    def open_to(self, user: User) -> "ProjectFolderQuerySet":
        """Those of the projects of which they are a member. Being a coordinator puts nobody in the group."""
        return self.ready().filter(project__in=user.memberships.granted().values("project"))

    def visible_to(self, user: User) -> "ProjectFolderQuerySet":
        rows = self.filter(cluster__in=Cluster.objects.visible_to(user))
        return rows if user.is_staff else rows.filter(project__in=Project.objects.joined_by(user))


class ProjectFolder(models.Model):
    """A project's shared folder on one cluster. The portal never deletes it."""

    class State(models.TextChoices):
        WANTED = "wanted", _("Being created")
        READY = "ready", _("Ready")
        FAILED = "failed", _("Needs attention")

    project = models.ForeignKey(Project, models.PROTECT, related_name="folders")
    # Once it has been made, its group keeps the cluster from being removed.
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="project_folders")
    name = models.CharField(max_length=50, validators=[validate_folder_name])
    asked_group = models.CharField(
        max_length=64, blank=True, validators=[validate_account], help_text="If empty, the helper makes one."
    )
    tag = models.UUIDField(help_text="By this the helper knows whose folder it is.")

    state = models.CharField(max_length=8, choices=State, default=State.WANTED)
    problem = models.TextField(blank=True)
    changed_at = models.DateTimeField(default=timezone.now)
    path = models.TextField(blank=True, help_text="Empty until the helper has made it.")
    group = models.OneToOneField(ProjectGroup, models.PROTECT, null=True, related_name="folder")
    has_default_acl = models.BooleanField(default=False)

    objects = ProjectFolderQuerySet.as_manager()

    class Meta:
        ordering = ["cluster_id", "name"]
        constraints = [
            models.UniqueConstraint(fields=["cluster", "project"], name="one_folder_for_each_project"),
            models.UniqueConstraint(fields=["cluster", "name"], name="one_project_for_each_folder"),
        ]

    def __str__(self) -> str:
        return f"{self.name} on {self.cluster.slug}"

    def get_absolute_url(self) -> str:
        return reverse("files", query={"cluster": self.cluster.slug, "path": self.path})

    @property
    def problem_words(self) -> str:
        """The portal's own reasons are stored in English. What the helper said stays as it was said."""
        return gettext(self.problem) if self.problem else ""
