"""Reads what the scheduler keeps private, and says what of it each person may see. See docs/privacy.md."""

from collections.abc import Collection
from dataclasses import asdict
from functools import cached_property

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from accounts.models import Membership, Project, User
from clusters.models import Cluster, Login
from clusters.schedulers.protocol import Scheduler
from clusters.schedulers.site import Privacy
from clusters.schedulers.values import JobReport
from clusters.shell import CommandFailed
from clusters.snapshot.capacity import PartitionAccess

BLIND = (
    "The operator cannot see the queue: the scheduler keeps jobs private, and %s is not one of its operators. "
    "Check on the cluster's connection page gives the line that mends it."
)


def refresh_privacy(cluster: Cluster, scheduler: Scheduler) -> None:
    """It is stored even when this raises, since the last good snapshot is still shown."""
    found = scheduler.privacy(cluster.operator)
    if (values := asdict(found)) != cluster.privacy:
        cluster.privacy = values
        Cluster.objects.filter(pk=cluster.pk).update(privacy=values)
    # Under one login for everyone, the operator's own jobs are all that the portal has to follow.
    if found.blinds_operator and not cluster.is_shared:
        raise CommandFailed(BLIND % cluster.operator)


def read_queue(cluster: Cluster, scheduler: Scheduler, job_ids: Collection[str] | None = None) -> list[JobReport]:
    """A job that the operator may not see looks just like one that has left, so each absence is checked."""
    if job_ids is None or privacy_of(cluster).blinds_operator:
        refresh_privacy(cluster, scheduler)
    reports = scheduler.queue(job_ids)
    if job_ids is None:
        is_doubtful = privacy_of(cluster).jobs and all(report.owner == cluster.operator for report in reports)
    else:
        is_doubtful = not {report.job_id for report in reports}.issuperset(job_ids)
    if is_doubtful:
        refresh_privacy(cluster, scheduler)
    return reports


def privacy_of(cluster: Cluster) -> Privacy:
    return Privacy(**cluster.privacy)


class Sight:
    """What one person may see of one cluster."""

    def __init__(self, cluster: Cluster, user: User) -> None:
        self.cluster, self.user, self.privacy = cluster, user, privacy_of(cluster)

    @cached_property
    def me(self) -> str | None:
        """Their name on the cluster, once it is proven theirs."""
        login = self.user.login_on.get(self.cluster.pk)
        if not (login and login.exists):
            return None
        if self.cluster.is_shared:
            return self.cluster.operator
        return login.name if login.is_proven else None

    @property
    def is_exempt(self) -> bool:
        return self.user.is_staff or (self.me or "").lower() in self.privacy.administrators

    @property
    def all_jobs(self) -> bool:
        return not self.privacy.jobs or self.is_exempt

    @property
    def nodes(self) -> bool:
        return not self.privacy.nodes or self.is_exempt

    @property
    def partitions(self) -> bool:
        return not self.privacy.partitions or self.is_exempt

    def among(self, offers: list[PartitionAccess]) -> list[PartitionAccess]:
        """Where partitions are private, those that they may use."""
        return [offer for offer in offers if self.partitions or offer.accounts]

    def require_nodes(self) -> None:
        if not self.nodes:
            raise PermissionDenied(_("This site keeps its nodes private."))

    @cached_property
    def jobs(self) -> Q:
        """Which entries of the queue."""
        if self.all_jobs:
            return Q()
        seen = Q(owner__in=[self.me] if self.me else [])
        seen |= Q(account__in=self.privacy.coordinators.get((self.me or "").lower(), []))
        logins = self.cluster.logins.exclude(state__in=[Login.State.WANTED, Login.State.TAKEN])
        logins = logins.exclude(pk__in=self.cluster.logins.unproven())
        if self.user.is_supervisor:
            seen |= Q(owner__in=logins.filter(user__supervisor=self.user).values("name"))
        return seen | self._of_projects(logins) if self.user.is_approver else seen

    def _of_projects(self, proven: QuerySet[Login]) -> Q:
        """Their members' jobs: under a project's account, or in its partition and under no other project's account."""
        coordinated, accounts = Project.objects.coordinated_by(self.user), self.cluster.project_accounts.all()
        seen = Q(pk__in=[])
        for account in accounts.filter(project__in=coordinated):
            members = Membership.objects.granted().filter(project=account.project_id)
            # The scheduler itself showed that an adopted member's login is in the account.
            adopted = self.cluster.logins.filter(user__in=members.filter(is_adopted=True).values("user"))
            logins = proven.filter(user__in=members.values("user")) | adopted
            seen |= Q(account=account.name, owner__in=logins.values("name"))
        for row in self.cluster.project_partitions.filter(project__in=coordinated):
            members = Membership.objects.granted().filter(project=row.project_id)
            for_project = Q(partition=row.name) & ~Q(
                account__in=accounts.exclude(project=row.project_id).values("name")
            )
            seen |= Q(owner__in=proven.filter(user__in=members.values("user")).values("name")) & for_project
        return seen
