from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from clusters.models import Cluster


class Import(models.Model):
    """One import of a cluster's users: first a draft that staff share, and then the record of what it made."""

    class State(models.TextChoices):
        DRAFT = "draft", _("Draft")
        APPLIED = "applied", _("Applied")
        UNDONE = "undone", _("Undone")

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="imports")
    state = models.CharField(max_length=8, choices=State, default=State.DRAFT)
    asked_at = models.DateTimeField(default=timezone.now, help_text="When staff last asked to read the cluster.")
    survey = models.JSONField(null=True, help_text="What was read. Null until then, and once it is applied.")
    error = models.TextField(blank=True, help_text="Why it could not be read.")
    corrections = models.JSONField(default=dict)
    applied_at = models.DateTimeField(null=True)
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", help_text="Null for the command.")
    made = models.JSONField(default=dict)

    class Meta:
        ordering = ["-applied_at", "-pk"]
        constraints = [
            models.UniqueConstraint(fields=["cluster"], condition=models.Q(state="draft"), name="one_draft_import")
        ]

    def __str__(self) -> str:
        return f"import {self.pk} of {self.cluster.slug}"

    @property
    def is_being_read(self) -> bool:
        return self.state == self.State.DRAFT and self.survey is None and not self.error


class Arrivals(models.Model):
    """What has been made by hand on a cluster since its last import. There is a row only while there is something."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    logins = models.JSONField(default=list)
    projects = models.JSONField(default=list)
    memberships = models.JSONField(default=list, help_text="Of those who are in the portal: a login and a project.")

    def __str__(self) -> str:
        return str(self.cluster)
