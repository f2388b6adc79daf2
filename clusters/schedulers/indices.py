"""The indices of an array, which both schedulers write such as 1-9:2,12%3."""

import re
from itertools import groupby

MAX_TASKS = 100_000


def runs(indices: str) -> list[range]:
    found = re.findall(r"(\d{1,9})(?:-(\d{1,9}))?(?::([1-9]\d{0,8}))?", indices.partition("%")[0])
    return [range(int(first), int(last or first) + 1, int(step or 1)) for first, last, step in found]


def each(indices: str) -> set[int]:
    """At most MAX_TASKS of them."""
    found: set[int] = set()
    for run in runs(indices):
        found.update(run[: MAX_TASKS - len(found)])
    return found


def folded(tasks: list[int]) -> str:
    """Such as 1-3,7, from indices in order."""
    in_a_row = ([task for _at, task in row] for _key, row in groupby(enumerate(tasks), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{row[0]}-{row[-1]}" if len(row) > 1 else str(row[0]) for row in in_a_row)
