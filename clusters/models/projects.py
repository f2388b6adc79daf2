"""What a project is on a cluster, and what it owns there.

The account that opens a project's partition is always one of that project's accounts. If staff have not listed it as
the project's own, it comes with the partition and goes with it.
"""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.models import Project
from clusters.models.cluster import Cluster, validate_account


class ProjectAccountQuerySet(models.QuerySet["ProjectAccount"]):
    def own(self) -> "ProjectAccountQuerySet":
        return self.filter(is_for_partition=False)


class ProjectAccount(models.Model):
    """A Slurm account that is a project's. Members work under the project's own accounts, in any partition."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="accounts")
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="project_accounts")
    name = models.CharField(_("account"), max_length=64, validators=[validate_account])
    is_for_partition = models.BooleanField(
        default=False, help_text="It came with a partition, and is not the project's own: no newcomer starts in it."
    )

    objects = ProjectAccountQuerySet.as_manager()

    class Meta:
        ordering = ["cluster_id", "name"]
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="one_project_for_each_account")]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if not self.cluster.dialect.has_accounts:
            raise ValidationError({"name": _("PBS has no accounts that grant access. Give the project a queue.")})
        _check_account(self, "name", self.name)


class ProjectPartition(models.Model):
    """A partition that a project owns, and the account or Unix group that opens it. On PBS the account is the queue.

    It is known by name, so that it can be declared before the first poll and outlives the snapshot. Projects that
    share a partition have a row each.
    """

    project = models.ForeignKey(Project, models.PROTECT, related_name="partitions")
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="project_partitions")
    name = models.CharField(max_length=100)
    account = models.CharField(max_length=64, blank=True, validators=[validate_account])
    group = models.CharField(max_length=64, blank=True, validators=[validate_account])

    class Meta:
        ordering = ["cluster_id", "name", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["cluster", "name", "project"], name="one_way_into_a_partition"),
        ]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.account and self.cluster.dialect.has_accounts:
            self.project.accounts.get_or_create(
                cluster=self.cluster, name=self.account, defaults={"is_for_partition": True}
            )
        super().save(*args, **kwargs)

    def clean(self) -> None:
        if not self.cluster.dialect.has_accounts and (self.account != self.name or self.group):
            field = "group" if self.group else "account"
            raise ValidationError({field: _("Leave it out: on PBS, access goes by the queue's own list of users.")})
        if not (self.account or self.group):
            raise ValidationError({"account": _("Give the account or the group that opens it.")})
        if self.account:
            _check_account(self, "account", self.account)
        if self.group:
            check_group(self.cluster, self.project_id, self.group)


class ProjectGroup(models.Model):
    """A Unix group that a project's members are in, whatever partitions it has. It opens the project's folder.

    The helper refuses a whole account for a group that it may not fill, so a row is made only once it has agreed.
    """

    project = models.ForeignKey(Project, models.PROTECT, related_name="unix_groups")
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="project_groups")
    name = models.CharField(max_length=64, validators=[validate_account])

    class Meta:
        ordering = ["cluster_id", "name"]
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="one_project_for_each_group")]

    def __str__(self) -> str:
        return self.name


def groups_by_project(cluster: Cluster) -> list[tuple[int, str]]:
    """Each project's id with each of its Unix groups. Its folder's comes before its partitions'."""
    of_partitions = cluster.project_partitions.exclude(group="").values_list("project", "group")
    return [*cluster.project_groups.values_list("project", "name"), *of_partitions]


def check_group(cluster: Cluster, project_id: int | None, name: str) -> None:
    for other_id, group in groups_by_project(cluster):
        if group == name and other_id != project_id:
            raise _serves_another("group", name, Project.objects.get(pk=other_id))


def _check_account(row: ProjectAccount | ProjectPartition, field: str, name: str) -> None:
    """One that two projects share, or that everyone has, would admit people who are not members."""
    row.cluster.check_account(field, name)
    if other := row.cluster.project_accounts.exclude(project=row.project_id).filter(name=name).first():
        raise _serves_another(field, name, other.project)
    if name == row.cluster.default_account:
        raise ValidationError({field: _("%(name)s already serves everyone.") % {"name": name}})


def _serves_another(field: str, name: str, project: Project) -> ValidationError:
    words = _("%(name)s already serves the project %(slug)s.")
    return ValidationError({field: words % {"name": name, "slug": project.slug}})
