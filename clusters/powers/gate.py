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
        if is_cleared(self.login):
            return
        began = timezone.now()
        finder = Finder(self.login.cluster, replace(self.operator(), max_seconds=seconds))
        self._judge(lambda: finder.of_one(self.login.name, replace(self.own_shell, max_seconds=seconds)))
        note(self.login, "", began)

    @contextmanager
    def checking(self, since: datetime) -> Iterator[None]:
        """Looks again while the block runs, and raises NotSent after it, unless the last check began after `since`."""
        self(None)
        if is_cleared(self.login, since):
            yield
            return
        finder = Finder(self.login.cluster, self.operator())
        with ThreadPoolExecutor(1) as thread:
            finding = thread.submit(finder.of_one_again, self.login.name, self.own_shell)
            yield
            self._judge(finding.result)

    def _judge(self, find: Callable[[], str]) -> None:
        name = self.login.name
        try:
            power = find()
        except NotSent:
            raise
        except ClusterError as error:
            raise NotSent(f"The portal could not check the rights of {name}, so it did not log in: {error}") from error
        if power:
            note(self.login, power, timezone.now())
            raise HasPower(
                f"The account {name} has elevated privileges, so the portal now needs a key from you. See your profile."
            )
