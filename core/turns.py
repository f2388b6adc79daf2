"""People take turns: every queue of work is one line for each person, and a long line holds up only itself.

`Turns` serves a table's rows one by one, as they come. `rounds` and `first_in_turn` order a routine's batch.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import Min, Model, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

CALENDAR = "calendar"
"""The line for the work that a date brings, as when a whole class reaches its last day."""

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Model)


class Turns:
    """Lets `at_once` of this process's threads work on one queue, each on a different person's line.

    So a person's rows go in order, and neither their number nor one that hangs can take another thread.
    The fields `whose` and `since` say which line a row is in, and when it began to wait.
    """

    def __init__(self, *, at_once: int, whose: str, since: str) -> None:
        self.at_once, self.whose, self.since = at_once, whose, since
        self._lock = threading.Lock()
        self._in_hand: set[Hashable] = set()
        self._served_at: dict[Hashable, datetime] = {}

    def serve(self, waiting: Callable[[], QuerySet[Row]], work: Callable[[Row], None]) -> None:
        """Returns as soon as all that is left is for other threads. `work` must take its row out of `waiting`."""
        while (line := self._take_line(waiting())) is not None:
            try:
                if row := waiting().filter(**{self.whose: line}).order_by(self.since).first():
                    work(row)
            finally:
                with self._lock:
                    self._in_hand.remove(line)
                    self._served_at[line] = timezone.now()

    def _take_line(self, rows: QuerySet[Any]) -> Hashable | None:
        """The one that has waited longest. A line that has had its turn begins to wait anew."""
        with self._lock:
            if len(self._in_hand) >= self.at_once:
                return None
            oldest = dict(rows.order_by().values_list(self.whose).annotate(Min(self.since)))
            self._served_at = {line: at for line, at in self._served_at.items() if line in oldest}
            free = {line: max(at, self._served_at.get(line, at)) for line, at in oldest.items()}
            line: Hashable | None = min(free.keys() - self._in_hand, key=free.__getitem__, default=None)
            if line is not None:
                self._in_hand.add(line)
            return line


def rounds(items: Iterable[Item], whose: Callable[[Item], Hashable]) -> list[list[Item]]:
    """Everybody's first item, then everybody's second, and so on. In each round, shorter lines come first."""
    lines, by_place = defaultdict(list), defaultdict(list)
    for item in items:
        lines[whose(item)].append(item)
    for line in sorted(lines.values(), key=len):
        for place, item in enumerate(line):
            by_place[place].append(item)
    return list(by_place.values())


def first_in_turn(rows: QuerySet[Row], count: int, *, whose: str, since: str) -> QuerySet[Row]:
    """The first `count` rows of the same rounds, chosen by the database."""
    return rows.order_by(Window(RowNumber(), partition_by=whose, order_by=since), since)[:count]
