"""A suspension that was made after the restore is certainly wanted, so it does not wait for the review."""

from accounts.models import AuditedPerson, AuditEvent
from clusters.access import closures, taking
from clusters.access.associations import Associations
from clusters.access.grants import plan_grants
from clusters.access.restored import saved_limits
from clusters.access.turns import Turn
from clusters.access.unix_accounts import provision
from clusters.connections import operator_scheduler
from clusters.models import Cluster, Login
from clusters.shell import ClusterError, CommandFailed

Action = AuditEvent.Action


def closed_since(cluster: Cluster) -> set[int]:
    """The ids of the people whose accounts were closed after the restore, and still are."""
    events = AuditedPerson.objects.filter(
        event__action__in=[Action.ACCOUNT_SUSPENDED, Action.ACCOUNT_EXPIRED],
        event__at__gte=cluster.restored_at,
        person__is_active=False,
    )
    return set(events.values_list("person", flat=True))


def close_new(cluster: Cluster) -> bool:
    """Gives whether any of it is still to be seen through."""
    return close(cluster, closed_since(cluster))


def close(cluster: Cluster, people: set[int]) -> bool:
    """Closes these people's accounts, and changes nobody else's. A retired cluster gets no more than this either."""
    if not people:
        return False
    turn = Turn(includes=people.__contains__)
    pending = turn.among(closures.pending(cluster))
    try:
        closures.follow_up(cluster, pending, _block_and_lock(cluster, turn))
    except ClusterError as error:
        closures.follow_up_after_failure(cluster, pending, error)
        raise
    # One that staff must finish by hand is looked at again when they tick it.
    return any(not closure.login.for_staff for closure in turn.among(closures.pending(cluster)))


def _block_and_lock(cluster: Cluster, turn: Turn) -> Associations | None:
    if cluster.is_shared:
        provision(cluster, turn, scheduler_users=())
        return None
    logins = turn.among(cluster.logins.closed().exclude(state__in=[Login.State.WANTED, Login.State.TAKEN]))
    grants = turn.among(plan_grants(cluster))
    try:
        associations = Associations(cluster, operator_scheduler(cluster), {login.name for login in logins})
        if cluster.awaits_review:
            saved_limits.save_lost(associations, logins)
        doomed = taking.block(associations, grants, logins)
    except CommandFailed:
        provision(cluster, turn, scheduler_users=None)  # A lock must not wait for the scheduler.
        raise
    provision(cluster, turn, associations.users)
    taking.remove(associations, doomed, grants, turn)
    return associations
