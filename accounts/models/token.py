from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models.user import User


class ApiToken(models.Model):
    """Only a digest is kept, so a copy of the database opens nothing."""

    class Scope(models.TextChoices):
        STATUS = "status", _("The queue, nodes and usage")
        JOBS = "jobs", _("Jobs and their output")
        FILES = "files", _("Files")
        REQUESTS = "requests", _("Requests and projects")
        PEOPLE = "people", _("Managing people: their details, roles, logins and credentials")
        SITE = "site", _("Running the site: its texts, rules, clusters and health")

    user = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = models.CharField(_("Token name"), max_length=80)
    digest = models.CharField(max_length=64, unique=True)
    scopes = models.JSONField(default=list)
    is_read_only = models.BooleanField(default=False)
    ends_on = models.DateField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.name

    @property
    def scope_names(self) -> list[str]:
        return [str(self.Scope(scope).label) for scope in self.scopes]
