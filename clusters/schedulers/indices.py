"""The indices of an array, which both schedulers write such as 1-9:2,12%3."""

import re


def runs(indices: str) -> list[range]:
    found = re.findall(r"(\d{1,9})(?:-(\d{1,9}))?(?::([1-9]\d{0,8}))?", indices.partition("%")[0])
    return [range(int(first), int(last or first) + 1, int(step or 1)) for first, last, step in found]
