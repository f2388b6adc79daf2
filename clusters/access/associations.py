"""The scheduler's own list of who may submit, read again after every change: an exit status proves nothing."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from clusters.access.progress import note_problem
from clusters.models import Cluster, Grant, SavedAssociation
from clusters.schedulers.protocol import Scheduler
from clusters.schedulers.values import AssociationSet
from clusters.shell import CommandFailed

Row = TypeVar("Row", Grant, SavedAssociation)


class Associations:
    def __init__(self, cluster: Cluster, scheduler: Scheduler, closed: Collection[str]) -> None:
        """`closed` names the logins that are closed, or have yet to get back what closing took."""
        self.cluster, self.scheduler, self.closed = cluster, scheduler, closed
        self.read()

    def read(self) -> None:
        self._by_user: dict[str, dict[str, AssociationSet]] = defaultdict(dict)
        for association in self.scheduler.associations(self.closed):
            # Slurm stores user names in lower case unless it is told otherwise.
            self._by_user[association.user.lower()][association.account] = association

    @property
    def users(self) -> set[str]:
        return set(self._by_user)

    def of_user(self, name: str) -> list[AssociationSet]:
        return list(self._by_user.get(name.lower(), {}).values())

    def of_account(self, account: str) -> list[AssociationSet]:
        return [own[account] for own in self._by_user.values() if account in own]

    def of(self, row: Grant | SavedAssociation) -> AssociationSet | None:
        return self._by_user.get(row.login.name.lower(), {}).get(row.account)

    def change(self, batches: Iterable[list[Row]], command: Callable[[list[Row]], None]) -> None:
        """Runs the command for each batch, and notes a refusal on its rows."""
        is_changed = False
        for batch in batches:
            is_changed = True
            try:
                command(batch)
            except CommandFailed as error:
                for row in batch:
                    note_problem(row, error)
        if is_changed:
            self.read()

    def change_by_account(self, rows: list[Row], command: Callable[[str, list[str]], None]) -> None:
        """One command for each account. The default account goes first: a new user's first becomes their default."""
        accounts = sorted({row.account for row in rows}, key=lambda name: (name != self.cluster.default_account, name))
        batches = ([row for row in rows if row.account == account] for account in accounts)
        self.change(batches, lambda batch: command(batch[0].account, [row.login.name for row in batch]))
