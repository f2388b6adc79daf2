"""Staff make projects, and give them partitions."""

from collections.abc import Collection

from django.core.exceptions import PermissionDenied

from accounts.errors import atomic_or_conflict
from accounts.models import AuditEvent, Project, User
from clusters.models import Cluster, Partition, ProjectPartition, Routine
from clusters.routines import request_run


def ways_in(partition: Partition) -> list[tuple[str, str]]:
    """The accounts and groups, or pairs of both, by which the scheduler would admit a project's members."""
    cluster = partition.cluster
    if not cluster.dialect.has_accounts:
        return [(partition.name, "")]
    accounts = [name for name in partition.allowed_accounts if name != cluster.default_account]
    pairs = [(account, group) for account in accounts or [""] for group in partition.allowed_groups or [""]]
    return [pair for pair in pairs if any(pair)]


@atomic_or_conflict()
def save_project(
    project: Project, actor: User, coordinators: Collection[User], shares: Collection[ProjectPartition]
) -> None:
    """Raises ValidationError, having changed nothing. `shares` are unsaved, and replace the project's own."""
    if not actor.is_staff:
        raise PermissionDenied
    project.save()
    project.coordinators.set(coordinators)
    project.partitions.all().delete()
    for share in shares:
        share.project = project
        share.full_clean()
        share.save()
    places = [f"{share.cluster.slug}/{share.name} ({share.account or share.group})" for share in shares]
    detail = f"coordinators: {', '.join(person.username for person in coordinators)}; partitions: {', '.join(places)}"
    AuditEvent.record(actor, AuditEvent.Action.PROJECT_SAVED, project.slug, detail)
    for cluster in Cluster.objects.connected():
        request_run(cluster, Routine.ACCESS)
        request_run(cluster, Routine.DRIFT)
