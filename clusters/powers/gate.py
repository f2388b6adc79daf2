"""Stands before each use of a person's shell, whether its connection is new or pooled."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from uuid import UUID

from django.utils import timezone

from clusters.models import Login
from clusters.powers.finding import Finder
from clusters.powers.leaving import leave
from clusters.shell import ClusterError, NotSent
from clusters.ssh import LoginRefused, SshShell

TRUSTED_FOR = timedelta(seconds=15)

# In this process, when the last check began that found each login ordinary.
_ordinary_at: dict[UUID, datetime] = {}


class HasPower(LoginRefused):
    """The portal itself refused to log in."""


def note(login: Login, power: str, began: datetime) -> None:
    if power:
        _ordinary_at.pop(login.pk, None)
        leave(login, power)
    else:
        _ordinary_at[login.pk] = began


def is_cleared(login: Login, since: datetime | None = None) -> bool:
    """By a check that is recent, and that began after `since`."""
    began, oldest = _ordinary_at.get(login.pk), timezone.now() - TRUSTED_FOR
    return began is not None and began >= max(oldest, since or oldest)


@dataclass(frozen=True)
class Gate:
    login: Login
    operator: Callable[[], SshShell]
    own_shell: SshShell
    """Unguarded, for asking sudo itself where no helper can."""

    def __call__(self, seconds: float | None) -> None:
        if not is_cleared(self.login):
            self._judge(timezone.now(), lambda: self._find(seconds))

    @contextmanager
    def checking(self, since: datetime) -> Iterator[None]:
        """Checks afresh while the block runs, and raises NotSent after it. One check serves all that came before it."""
        if is_cleared(self.login, since):
            yield
            return
        with ThreadPoolExecutor(1) as thread:
            began, finding = timezone.now(), thread.submit(self._find, None)
            yield
            self._judge(began, finding.result)

    def _find(self, seconds: float | None) -> str:
        finder = Finder(self.login.cluster, replace(self.operator(), max_seconds=seconds))
        return finder.of_one(self.login.name, lambda: replace(self.own_shell, max_seconds=seconds))

    def _judge(self, began: datetime, find: Callable[[], str]) -> None:
        name = self.login.name
        try:
            power = find()
        except NotSent:
            raise
        except ClusterError as error:
            raise NotSent(f"The portal could not check the rights of {name}, so it did not log in: {error}") from error
        note(self.login, power, began)
        if power:
            words = f"The account {name} has special rights, so the portal now needs a key from you. See your profile."
            raise HasPower(words)
