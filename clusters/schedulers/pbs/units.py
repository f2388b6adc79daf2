"""How PBS spells times, sizes and counts. Each reader raises ValueError for what PBS refuses."""

import re
from collections.abc import Callable

from clusters.schedulers.values import MAX_AMOUNT

TIME = re.compile(r"(?:(?:(\d{1,9}):)?(\d{1,9}):)?(\d{1,12})(?:\.(\d+))?", re.ASCII)
SIZE = re.compile(r"(\d{1,18})([kmgtp]?)([bw]?)", re.ASCII | re.IGNORECASE)
MIB = 1024 * 1024


def read_time(text: str) -> int:
    """Seconds. A bare 1:30 is minutes and seconds, and there are no days."""
    if not (match := TIME.fullmatch(text)):
        raise ValueError(text)
    hours, minutes, seconds = (int(part or 0) for part in match.groups()[:3])
    return (hours * 60 + minutes) * 60 + seconds + ((match[4] or "0")[0] >= "5")


def write_time(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def read_memory(text: str) -> int:
    """MiB, rounded up. A bare number is bytes, and w is a word of eight."""
    if not (match := SIZE.fullmatch(text)):
        raise ValueError(text)
    size: int = int(match[1]) * 1024 ** " kmgtp".index(match[2].lower() or " ") * (8 if match[3] in ("w", "W") else 1)
    return min(-(-size // MIB), MAX_AMOUNT)


def write_memory(mib: int) -> str:
    return f"{mib}mb" if mib % 1024 else f"{mib // 1024}gb"


def read_count(text: str) -> int:
    if not re.fullmatch(r"\+?[0-9]{1,9}", text):
        raise ValueError(text)
    return int(text)


def or_none(read: Callable[[str], int], text: str | None) -> int | None:
    try:
        return read(text) if text else None
    except ValueError:
        return None


# The resources that limits are set on: the portal's name for each, and how it is read.
AMOUNTS = {
    "walltime": ("time_seconds", read_time),
    "ncpus": ("cpus", read_count),
    "ngpus": ("gpus", read_count),
    "mem": ("memory_mib", read_memory),
    "nodect": ("nodes", read_count),
}


def amounts_in(record: dict[str, str], attribute: str) -> dict[str, int]:
    """Such as resources_max.ncpus and its fellows, by the portal's names."""
    found = {amount: or_none(read, record.get(f"{attribute}.{name}")) for name, (amount, read) in AMOUNTS.items()}
    return {amount: value for amount, value in found.items() if value is not None}
