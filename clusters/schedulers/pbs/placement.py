"""exec_vnode and resv_nodes, which say how much of each vnode a job or a reservation was given."""

import re
from collections import Counter
from functools import lru_cache

from clusters.schedulers.pbs import units

PIECE = re.compile(r"[(+]([^:()+]+)([^()+]*)")
OF_A_VNODE = ("ncpus", "ngpus", "mem")


def by_vnode(text: str) -> dict[str, Counter[str]]:
    """From such as (a:ncpus=2:ngpus=1+b:ngpus=3)+(c). A vnode with no amounts is held because its host is."""
    given: dict[str, Counter[str]] = {}
    for vnode, pairs in PIECE.findall(text):
        own = given.setdefault(vnode, Counter())
        for resource, _, value in (pair.partition("=") for pair in pairs.split(":")):
            if resource in OF_A_VNODE:
                amount, read = units.AMOUNTS[resource]
                own[amount] += units.or_none(read, value) or 0
    return given


@lru_cache(maxsize=4096)
def in_all(text: str) -> tuple[int, int, str]:
    """Cores, GPUs, and the list of vnodes."""
    given = by_vnode(text)
    total = sum(given.values(), Counter[str]())
    return total["cpus"], total["gpus"], ",".join(given)


def is_exclusive(place: str, sharing: str = "default_shared") -> bool:
    """Whether a job has a vnode to itself, by its own `place` and that vnode's `sharing`."""
    words = place.lower().split(":")
    if not sharing.startswith("default"):
        return sharing.startswith("force")
    return "excl" in words or "exclhost" in words or ("excl" in sharing and "shared" not in words)


def takes_host(place: str, sharing: str = "default_shared") -> bool:
    """Whether it has every other vnode of that host too."""
    words = place.lower().split(":")
    is_usual = sharing == "default_exclhost" and "excl" not in words
    return is_exclusive(place, sharing) and (sharing == "force_exclhost" or "exclhost" in words or is_usual)
