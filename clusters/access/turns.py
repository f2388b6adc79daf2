"""Whose access is reconciled when. A class of 200 takes most of a minute, and nobody else should wait for that.

A run goes through all the steps once for each turn. The first turn is for everyone who is not in a long line,
and gives way only to a suspension. The long lines then take turns, and give way as soon as anything else is decided.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import TypeVar

from django.db.models import Q, Value

from accounts.models import Membership
from clusters.models import Closure, Cluster, Grant, Login, Routine, SavedAssociation
from clusters.routines import is_requested
from core.turns import CALENDAR, rounds

SHORT_LINE = 5
PEOPLE_A_TURN = 50

Row = TypeVar("Row", Login, Grant, Membership, SavedAssociation, Closure)


@dataclass
class Turn:
    includes: Callable[[int], bool] = lambda _user_id: True
    must_give_way: Callable[[], bool] = lambda: False
    is_cut_short: bool = False

    def among(self, rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if self.includes(_person_of(row))]

    def slices(self, rows: list[Row], size: int) -> Iterator[list[Row]]:
        """After each, the turn may be cut short. What is left, of this step and the later ones, is for the next run."""
        for start in range(0, len(rows), size):
            if self.is_cut_short:
                return
            yield rows[start : start + size]
            self.is_cut_short = self.must_give_way()


def turns(cluster: Cluster) -> Iterator[Turn]:
    long_lines = [sorted(line) for line in _lines(cluster) if len(line) > SHORT_LINE]
    crowd = set(chain.from_iterable(long_lines))
    parties = [
        (number, set(line[start : start + PEOPLE_A_TURN]))
        for number, line in enumerate(long_lines)
        for start in range(0, len(line), PEOPLE_A_TURN)
    ]
    suspended = cluster.logins.filter(user__is_suspended=True)
    known = suspended.count()
    first = Turn(includes=lambda user_id: user_id not in crowd, must_give_way=lambda: suspended.count() > known)
    later = [
        Turn(includes=party.__contains__, must_give_way=lambda: is_requested(cluster, Routine.ACCESS))
        for _line, party in chain.from_iterable(rounds(parties, itemgetter(0)))
    ]
    for turn in [first, *later]:
        yield turn
        if turn.is_cut_short:
            return


def _person_of(row: Row) -> int:
    return row.user_id if isinstance(row, Login | Membership) else row.login.user_id


def _lines(cluster: Cluster) -> list[set[int]]:
    """The people for whom there is work: a line for each approver, each project, and those whose last day has passed.

    A suspension waits in none.
    """
    logins = cluster.logins.filter(user__is_suspended=False)
    grants = Grant.objects.filter(login__in=logins).under_way()
    # An import leaves thousands that only wait for their owners.
    to_open = Q(state__in=[Login.State.WANTED, Login.State.EXISTS]) & ~Q(pk__in=logins.unproven())
    to_open |= Q(pk__in=grants.filter(account=cluster.default_account).values("login"))
    to_close = Q(state__in=[Login.State.EXISTS, Login.State.READY]) | Q(pk__in=grants.values("login"))
    lines: dict[object, set[int]] = defaultdict(set)
    for user_id, line in [
        *logins.filter(to_open, user__is_active=True).values_list("user", "user__account_request__decider"),
        *logins.filter(to_close, user__is_active=False).values_list("user", Value(CALENDAR)),
        *grants.exclude(account=cluster.default_account).values_list("login__user", "account"),
    ]:
        lines[line].add(user_id)
    return list(lines.values())
