"""Amounts as people read them, in their language."""

from collections.abc import Callable
from datetime import datetime

from django.utils import timezone
from django.utils.formats import number_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext

UNITS = gettext_noop("%d d"), gettext_noop("%d h"), gettext_noop("%d min"), gettext_noop("%d s")


def duration(seconds: int | None) -> str:
    """The two largest units: 2 d 4 h, 5 min 3 s."""
    if seconds is None:
        return ""
    counts = seconds // 86400, seconds // 3600 % 24, seconds // 60 % 60, seconds % 60
    parts = list(zip(counts, UNITS, strict=True))
    while len(parts) > 1 and not parts[0][0]:
        del parts[0]
    return " ".join(_(unit) % number for index, (number, unit) in enumerate(parts[:2]) if number or not index)


def seconds_until(start: datetime | None, end: datetime | None = None) -> int | None:
    return max(int(((end or timezone.now()) - start).total_seconds()), 0) if start else None


def gib(mib: int) -> str:
    return number_format(round(mib / 1024) if mib % 1024 == 0 or mib > 10240 else round(mib / 1024, 1))


def amounts(limits: dict[str, int]) -> str:
    """Such as 4 GPUs, 20 cores."""
    words: dict[str, Callable[[int], str]] = {
        "gpus": lambda n: ngettext("%d GPU", "%d GPUs", n) % n,
        "cpus": lambda n: ngettext("%d core", "%d cores", n) % n,
        "memory_mib": lambda n: _("%s GiB") % gib(n),
        "nodes": lambda n: ngettext("%d chunk", "%d chunks", n) % n,
        "jobs": lambda n: ngettext("%d job", "%d jobs", n) % n,
        "array_size": lambda n: ngettext("%d task", "%d tasks", n) % n,
        "time_seconds": duration,
    }
    return ", ".join(say(limits[name]) for name, say in words.items() if name in limits)
