"""The associations that a new member of an account gets: what most of its members have.

A member's own setting may be tighter than the account's, or a privilege that overrides it. So each setting is compared
as it takes effect, and the newcomer gets no more than more than half of the members have. One member is no custom:
beside them the account itself counts as a second.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from clusters.schedulers.slurm import fields
from clusters.schedulers.values import Rows

Settings = Mapping[str, str]

ANY_PARTITION = ""
BANS = ("MaxSubmitJobs", "GrpSubmitJobs", "MaxJobs", "GrpJobs")
RANKS = ("Fairshare", "Priority", "MinPrioThresh")
UNITS = {unit: 1024.0**power for power, unit in enumerate("KMGTP", -1)}


def usual_rows(account: Settings, members: Collection[Rows]) -> Rows:
    """`account` has the account's settings, with those that it inherits. `members` have only their own."""
    working = [rows for rows in members if not all(map(_is_banned, rows.values()))]
    inherited = {name: value for name, value in account.items() if not name.startswith("Grp") and name not in RANKS}
    usual = {}
    for partition in _partitions(working):
        held = [rows[partition if partition in rows else ANY_PARTITION] for rows in working if _reach(rows, partition)]
        usual[partition] = _settings(inherited, [row for row in held if not _is_banned(row)])
    return usual


def _is_banned(row: Settings) -> bool:
    return any(row.get(name) == "0" for name in BANS)


def _reach(rows: Rows, partition: str) -> bool:
    return partition in rows or ANY_PARTITION in rows


def _partitions(members: list[Rows]) -> list[str]:
    named = Counter(partition for rows in members for partition in rows)
    if named[ANY_PARTITION] * 2 > len(members):
        return sorted(_of_most(named, len(members)))
    reached = Counter({name: sum(_reach(rows, name) for rows in members) for name in named})
    # Where members have no partition in common, the commonest is still less than all of them.
    return sorted(_of_most(reached, len(members))) or [_commonest(named.elements())]


def _settings(inherited: Settings, rows: list[dict[str, str]]) -> dict[str, str]:
    rows = rows if len(rows) > 1 else [*rows, {}]
    found = _qos(inherited, rows)
    for name in sorted({name for row in rows for name in row} - {"QOS", "DefaultQOS"}):
        values = [row.get(name, "") for row in rows]
        if name in RANKS:
            found[name] = next(iter(_of_most(Counter(values), len(rows))), "")
        elif "TRES" in name:
            found[name] = _resources(inherited.get(name, ""), values)
        else:
            found[name] = _limit(inherited.get(name, ""), values)
    return {name: value for name, value in found.items() if value}


def _limit(inherited: str, values: list[str]) -> str:
    """The most that more than half of them have. It is empty if the account's own limit is that."""
    in_effect = sorted((value or inherited for value in values), key=_amount)
    middle = in_effect[(len(values) - 1) // 2]
    return "" if middle == inherited else middle


def _resources(inherited: str, values: list[str]) -> str:
    """Slurm inherits the limit on each resource by itself."""
    of_account, *own = (dict(re.findall(r"([^=,]+)=([^,]+)", text)) for text in (inherited, *values))
    names = sorted({name for limits in own for name in limits})
    usual = {name: _limit(of_account.get(name, ""), [limits.get(name, "") for limits in own]) for name in names}
    return ",".join(f"{name}={value}" for name, value in usual.items() if value)


def _amount(limit: str) -> float:
    if number := re.fullmatch(rf"({fields.DECIMAL})([KMGTP]?)", limit):
        return float(number[1]) * UNITS.get(number[2], 1)
    seconds = fields.seconds(limit)
    return math.inf if seconds is None else seconds


def _qos(inherited: Settings, rows: list[dict[str, str]]) -> dict[str, str]:
    of_account, default = set(fields.names(inherited.get("QOS", ""))), inherited.get("DefaultQOS", "")
    usable = {row.get("QOS", ""): _usable(of_account, row.get("QOS", "")) for row in rows}
    held = Counter(name for row in rows for name in usable[row.get("QOS", "")])
    usual = _of_most(held, len(rows)) or of_account
    defaults = [name for row in rows if (name := row.get("DefaultQOS", default)) in usual or not name]
    chosen = _commonest(defaults) if defaults else default
    if (chosen or default) and (chosen or default) not in usual:  # Slurm would refuse the association.
        chosen = min(usual, default="")
    # In a member's own words where it can be, since "+name" follows later changes to the account.
    words = [text for text, names in usable.items() if names == usual]
    qos = "" if usual == of_account else min(words, default=",".join(sorted(usual)))
    return {"QOS": qos, "DefaultQOS": "" if chosen == default else chosen}


def _usable(of_account: set[str], own: str) -> set[str]:
    words = fields.names(own)
    listed = {word for word in words if word[0] not in "+-"} or of_account
    added, taken = ({word[1:] for word in words if word[0] == sign} for sign in "+-")
    return (listed | added) - taken


def _of_most(counts: Counter[str], total: int) -> set[str]:
    return {name for name, count in counts.items() if count * 2 > total}


def _commonest(names: Iterable[str]) -> str:
    """Of equals a name comes before "", which is also the answer for none."""
    counts = Counter(names)
    return min(counts, key=lambda name: (-counts[name], not name, name), default="")
