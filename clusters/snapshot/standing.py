"""Where one person stands with the projects of a cluster: which accounts they hold, and which partitions are theirs."""

from collections import defaultdict
from functools import cached_property

from accounts.models import Membership, Project, User
from clusters.access.entitlements import accounts_under
from clusters.models import Cluster, Login, ProjectPartition


class Standing:
    def __init__(self, cluster: Cluster, user: User) -> None:
        self.cluster = cluster
        self.owners: dict[str, list[ProjectPartition]] = defaultdict(list)
        for row in cluster.project_partitions.select_related("project"):
            self.owners[row.name].append(row)
        self.own_accounts = dict(cluster.project_accounts.own().values_list("name", "project"))
        rows = user.memberships.open() if self.owners or self.own_accounts else []
        self.memberships = {membership.project_id: membership for membership in rows}
        self.active = {pk for pk, row in self.memberships.items() if row.state == Membership.State.ACTIVE}

    @cached_property
    def _of_projects(self) -> dict[str, bool]:
        """For each account that a project gives, whether a membership gives it to them."""
        given = [(row.account, row.project_id) for rows in self.owners.values() for row in rows if row.account]
        given += self.own_accounts.items()
        theirs = {name for name, project_id in given if project_id in self.active}
        return {name: name in theirs for name, _project_id in given}

    @property
    def granted(self) -> list[str]:
        """By the decisions, which the scheduler's list may not yet reflect."""
        return [name for name, is_theirs in self._of_projects.items() if is_theirs]

    def accounts_held(self, login: Login) -> list[str]:
        """One that only opens a partition goes by the decision alone. A project's own may be all that someone has."""
        everyones = self.cluster.default_account
        has_others = login.needs_default_account is False or (login.origin == Login.Origin.LINKED and login.accounts)
        candidates = dict.fromkeys([everyones] if everyones in login.accounts or not has_others else [])
        candidates |= dict.fromkeys([*sorted(login.accounts), *self.granted])
        return [name for name in candidates if self._of_projects.get(name, True) or name in self.own_accounts]

    def admitted(self, partition: str, usable: list[str]) -> list[str]:
        """Of the accounts that the scheduler would take in a project's partition, those that are meant for it."""
        rows = self.owners[partition]
        if any(row.project_id in self.active for row in rows if not row.account):
            return usable
        meant = {row.account for row in rows if row.account}
        if any(name not in meant and name in self._of_projects for name in usable):
            meant.update(*(self._under[row.project_id] for row in rows if row.account))
        return [name for name in usable if name in meant]

    @cached_property
    def _under(self) -> dict[int, set[str]]:
        return accounts_under(self.cluster)

    def projects_of(self, partition: str) -> list[Project]:
        """The one that concerns this person most comes first."""
        projects = [row.project for row in self.owners.get(partition, [])]
        return sorted(
            projects, key=lambda one: (one.pk not in self.active, one.pk not in self.memberships, one.is_archived)
        )
