from datetime import timedelta

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.models import Project
from clusters.models import Login
from storage.models.settings import MAX_NAME_LENGTH, Holder
from storage.quotas.figures import Allowance, Figures

# A whole disk is large, and the people who are warned can free only their own part of it.
FULL_DISK_PERCENT = 98
KEPT_AFTER_FAILURE = timedelta(days=1)


class QuotaCheck(models.Model):
    """The reading of all of one person's quotas on a cluster. There is none for someone who has never looked."""

    login = models.OneToOneField(Login, models.CASCADE, related_name="quota_check")
    asked_at = models.DateTimeField(null=True, help_text="Null unless it waits to be done.")
    tried_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True, help_text="Why the cluster could not be reached.")

    def __str__(self) -> str:
        return str(self.login)


class Reading(models.Model):
    """What one person was told of one folder. Null is never 0: it was not said."""

    login = models.ForeignKey(Login, models.CASCADE, related_name="quota_readings")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="quota_readings")
    name = models.CharField(max_length=MAX_NAME_LENGTH, blank=True, help_text="Empty where no site has named it.")
    path = models.TextField()
    quota_of = models.CharField(max_length=8, choices=Holder)
    read_at = models.DateTimeField()
    problem = models.TextField(blank=True, help_text="What the cluster said in place of figures, the last time.")

    used_bytes = models.BigIntegerField(null=True)
    soft_bytes = models.BigIntegerField(null=True)
    hard_bytes = models.BigIntegerField(null=True)
    bytes_grace_ends_at = models.DateTimeField(null=True)
    used_files = models.BigIntegerField(null=True)
    soft_files = models.BigIntegerField(null=True)
    hard_files = models.BigIntegerField(null=True)
    files_grace_ends_at = models.DateTimeField(null=True)
    is_partial = models.BooleanField(default=False, help_text="Some servers did not answer, so more may be in use.")

    disk_bytes = models.BigIntegerField(null=True, help_text="The whole disk, which is everybody's.")
    disk_free_bytes = models.BigIntegerField(null=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("files", query={"cluster": self.login.cluster.slug, "path": self.path})

    def take(self, figures: Figures) -> None:
        if space := figures.space:
            self.used_bytes, self.soft_bytes, self.hard_bytes, self.bytes_grace_ends_at = space
        if files := figures.files:
            self.used_files, self.soft_files, self.hard_files, self.files_grace_ends_at = files
        self.is_partial = figures.is_partial

    @property
    def title(self) -> str:
        if self.project:
            return f"{self.name}: {self.project}" if self.name else str(self.project)
        return self.name or _("Home directory")

    @property
    def space(self) -> Allowance | None:
        if self.used_bytes is None:
            return None
        return Allowance(self.used_bytes, self.soft_bytes, self.hard_bytes, self.bytes_grace_ends_at)

    @property
    def files(self) -> Allowance | None:
        if self.used_files is None:
            return None
        return Allowance(self.used_files, self.soft_files, self.hard_files, self.files_grace_ends_at)

    @property
    def has_quota(self) -> bool:
        return any(allowance and allowance.limit for allowance in (self.space, self.files))

    @property
    def is_disk_full(self) -> bool:
        if not self.disk_bytes or self.disk_free_bytes is None:
            return False
        return 100 * self.disk_free_bytes <= (100 - FULL_DISK_PERCENT) * self.disk_bytes

    @property
    def needs_warning(self) -> bool:
        return self.is_disk_full or any(allowance and allowance.is_tight for allowance in (self.space, self.files))
