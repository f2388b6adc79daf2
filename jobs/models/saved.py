"""Scripts that have not been submitted: drafts and templates."""

import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Project, User
from clusters.models import Cluster


class Draft(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    user = models.ForeignKey(User, models.CASCADE, related_name="drafts")
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    title = models.TextField(blank=True)
    script = models.TextField(blank=True)
    script_name = models.TextField(default="job.sh")
    directory = models.TextField(default="~")
    opened_at = models.DateTimeField(default=timezone.now, help_text="When the page that saved it last was loaded.")
    saved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-saved_at"]

    def __str__(self) -> str:
        return self.title or self.script_name


class JobTemplateQuerySet(models.QuerySet["JobTemplate"]):
    def visible_to(self, user: User) -> "JobTemplateQuerySet":
        offered = Q(owner=user) | Q(site_wide=True) | Q(project__in=Project.objects.joined_by(user))
        return self.filter(offered, cluster__in=Cluster.objects.visible_to(user))


class JobTemplate(models.Model):
    """Personal, unless it has a project or is site-wide. One from the site file has no owner."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="templates")
    owner = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="+")
    project = models.ForeignKey(Project, models.PROTECT, null=True, blank=True, related_name="+")
    site_wide = models.BooleanField(default=False)
    name = models.CharField(_("Template name"), max_length=100)
    description = models.CharField(_("Description"), max_length=300, blank=True)
    script = models.TextField()

    objects = JobTemplateQuerySet.as_manager()

    class Meta:
        ordering = ["site_wide", "project_id", "name"]
        constraints = [models.CheckConstraint(condition=Q(site_wide=False) | Q(project=None), name="one_audience")]

    def __str__(self) -> str:
        return self.name
