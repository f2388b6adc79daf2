"""Reads what each quota tool prints. Each function gives None where it finds no figures.

None of them goes by the exit status: `quota` gives 1 for a person who is over, and `mmlsquota` 0 for some failures.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from django.utils import timezone

from storage.quotas.figures import Allowance, Figures

KIB = 1024
# What a database holds. Some tools give a larger limit to mean none.
LARGEST = 2**63 - 1
NUMBER = re.compile(r"[0-9]{1,20}")
MARKED_NUMBER = re.compile(r"\[?([0-9]{1,20})\*?\]?\*?")
HEADING = re.compile(r"Disk quotas for .* \([ugp]id ([0-9]+)\):")
SPAN = re.compile(r"([0-9]{1,5}) ?([wdhms])")
SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}


def from_quota(text: str, holder_id: str) -> Figures | None:
    """Of `quota --verbose --raw-grace`. For groups it prints a table for each that the person is in."""

    def allowance(cells: list[str], unit: int = 1) -> Allowance:
        used, soft, hard, grace = cells
        return _allowance(used, soft, hard, _moment(grace), unit)

    is_theirs = False
    for line in text.splitlines():
        if heading := HEADING.match(line):
            is_theirs = heading[1] == holder_id
        elif is_theirs and (cells := _cells(line)):
            return Figures(allowance(cells[:4], KIB), allowance(cells[4:]))
    return None


def from_lustre(text: str) -> Figures | None:
    """A figure is in brackets if a server did not answer. A limit in brackets, or [0], says nothing at all."""

    def allowance(cells: list[str], unit: int = 1) -> Allowance | None:
        used, soft, hard, grace = cells
        if used.startswith("[0]") or "[" in soft + hard:
            return None
        return _allowance(used, soft, hard, _from_now(grace, passed=("none", "expired")), unit)

    for cells in filter(None, map(_cells, text.splitlines())):
        space, files = allowance(cells[:4], KIB), allowance(cells[4:])
        return Figures(space, files, is_partial="[" in "".join(cells)) if space or files else None
    return None


def from_gpfs(text: str, fileset: str) -> Figures | None:
    """Of `mmlsquota -Y`. Where quotas are set for each fileset, it has a row for each."""

    def allowance(row: dict[str, str], kind: str, unit: int = 1) -> Allowance | None:
        used, soft, hard, grace = (row.get(kind + column, "") for column in ("usage", "quota", "limit", "grace"))
        if not all(map(NUMBER.fullmatch, (used, soft, hard))):
            return None
        return _allowance(used, soft, hard, _from_now(grace, passed=("expired",)), unit)

    by_fileset = {row.get("filesetname", ""): row for row in _gpfs_rows(text)}
    row = by_fileset.get(fileset) or by_fileset.get("", {})
    space, files = allowance(row, "block", KIB), allowance(row, "files")
    return Figures(space, files) if space or files else None


def from_df(text: str) -> Figures | None:
    """Of `df --block-size=1 --output=used,avail,iused,iavail`. What is kept for root is no part of the limit."""

    def allowance(used: str, free: str) -> Allowance | None:
        if not (NUMBER.fullmatch(used) and NUMBER.fullmatch(free) and int(used) + int(free)):
            return None
        return _allowance(used, "0", str(int(used) + int(free)), None)

    cells = text.split()
    if len(cells) != 4 or not (space := allowance(*cells[:2])):
        return None
    return Figures(space, allowance(*cells[2:]))


def from_command(text: str) -> Figures | None:
    """Of a site's own, which prints words such as used_bytes=1024. Raises ValueError for one that is no number."""

    def allowance(unit: str) -> Allowance | None:
        used, soft, hard, grace = (said.get(f"{key}_{unit}", "") for key in ("used", "soft", "hard", "grace"))
        return _allowance(used, soft or "0", hard or "0", _moment(grace)) if used else None

    said = dict(re.findall(r"(?<!\S)((?:used|soft|hard|grace)_(?:bytes|files))=(\S*)", text))
    for key, value in said.items():
        if value and not NUMBER.fullmatch(value):
            raise ValueError(f"The site's command printed {key}={value[:30]}, which is not a whole number.")
    space, files = allowance("bytes"), allowance("files")
    return Figures(space, files) if space or files else None


def _cells(line: str) -> list[str] | None:
    """A row's last eight. The device comes before them, or on a line of its own if its name is long."""
    cells = line.split()[-8:]
    return cells if len(cells) == 8 and all(map(MARKED_NUMBER.fullmatch, cells[:3] + cells[4:7])) else None


def _gpfs_rows(text: str) -> Iterator[dict[str, str]]:
    """The columns differ between releases, and so does the case of their names."""
    columns: list[str] = []
    for cells in (line.split(":") for line in text.splitlines() if line.startswith("mmlsquota:")):
        if cells[2:3] == ["HEADER"]:
            columns = [cell.lower() for cell in cells]
        elif cells[2:3] == ["0"]:
            yield dict(zip(columns, map(unquote, cells), strict=False))


def _allowance(used: str, soft: str, hard: str, grace_ends_at: datetime | None, unit: int = 1) -> Allowance:
    """A limit of 0 is no limit."""
    amount, *limits = (int(cell.strip("[]*")) * unit for cell in (used, soft, hard))
    soft_limit, hard_limit = (limit if 0 < limit < LARGEST else None for limit in limits)
    return Allowance(min(amount, LARGEST), soft_limit, hard_limit, grace_ends_at)


def _moment(seconds: str) -> datetime | None:
    return datetime.fromtimestamp(int(seconds), UTC) if re.fullmatch(r"[1-9][0-9]{0,10}", seconds) else None


def _from_now(grace: str, *, passed: tuple[str, ...]) -> datetime | None:
    """Such as 6d23h59m or "6 days". To Lustre "none" means that none is left, and to GPFS that none has begun."""
    if grace in passed:
        return timezone.now()
    spans = [int(count) * SECONDS[unit] for count, unit in SPAN.findall(grace)[: len(SECONDS)] if int(count) < 1000]
    return timezone.now() + timedelta(seconds=sum(spans)) if spans else None
