"""The ways to divide a report. A group is known by any one of its consumers, which also gives its name."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import Q
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from allocations.models import Consumer


@dataclass(frozen=True)
class Grouping:
    title: Promise
    keys: tuple[str, ...]
    """Consumers that agree in these fields are one group."""
    searched: tuple[str, ...]
    name_of: Callable[[Consumer], object]

    @property
    def related(self) -> list[str]:
        """What a name is read from."""
        return [key.removesuffix("_id") for key in self.keys if key.endswith("_id")] or ["cluster"]

    def like(self, consumer: Consumer) -> Q:
        return Q(**{key: getattr(consumer, key) for key in self.keys})

    def matching(self, words: str) -> Q:
        return Q(*((f"{field}__icontains", words) for field in self.searched), _connector=Q.OR)


def _person(consumer: Consumer) -> object:
    """Two people may have one name."""
    return f"{consumer.user} ({consumer.user.username})" if consumer.user else consumer.owner


def _supervisor(consumer: Consumer) -> object:
    return f"{consumer.supervisor} ({consumer.supervisor.username})" if consumer.supervisor else _("No supervisor")


def _project(consumer: Consumer) -> object:
    if not (project := consumer.project):
        return _("No project")
    return project.name if project.name == project.slug else f"{project} ({project.slug})"


GROUPS = {
    "person": Grouping(
        _("Person"), ("user_id", "unlinked_name"), ("user__name", "user__username", "unlinked_name"), _person
    ),
    "supervisor": Grouping(
        _("Supervisor"), ("supervisor_id",), ("supervisor__name", "supervisor__username"), _supervisor
    ),
    "project": Grouping(_("Project"), ("project_id",), ("project__name", "project__slug"), _project),
    "account": Grouping(
        _("Scheduler account"),
        ("account", "cluster_id"),
        ("account", "cluster__slug"),
        lambda consumer: f"{consumer.account or _('No account recorded')} ({consumer.cluster.slug})",
    ),
    "partition": Grouping(
        _("Partition"),
        ("partition", "cluster_id"),
        ("partition", "cluster__slug"),
        lambda consumer: f"{consumer.partition} ({consumer.cluster.slug})",
    ),
    "gpu_model": Grouping(
        _("GPU model"),
        ("gpu_model",),
        ("gpu_model",),
        lambda consumer: consumer.gpu_model or _("None, or not recorded"),
    ),
    # Everyone is one group, which the report divides by time.
    "month": Grouping(_("Month"), (), ("owner", "account", "partition"), lambda consumer: _("All")),
}
