"""sacctmgr's associations, accounts and QOS with their limits, and what the controller has counted against budgets."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from clusters.schedulers.associations import Account, Amounts, Association, Limits, Qos
from clusters.schedulers.slurm import fields
from clusters.schedulers.slurm.commands import call, output_of, sacctmgr_rows
from clusters.schedulers.values import MAX_AMOUNT
from clusters.shell import CommandFailed, Shell

SHARED = ("GrpJobs", "GrpSubmit", "GrpWall", "GrpTRES", "GrpTRESMins", "GrpTRESRunMins")
PER_JOB = ("MaxWall", "MaxTRES", "MaxTRESPerNode", "MaxTRESMins")
OF_ASSOCIATIONS = (*SHARED, *PER_JOB, "MaxJobs", "MaxSubmit")
OF_QOS = (
    *SHARED,
    *PER_JOB,
    "MinTRES",
    "MaxTRESPU",
    "MaxTRESPA",
    "MaxJobsPU",
    "MaxJobsPA",
    "MaxSubmitPU",
    "MaxSubmitPA",
)
# The columns that later versions added, or began to enforce.
OF_QOS_SINCE = {(21, 8): ("LimitFactor",), (24, 11): ("MaxTRESRunMinsPU", "MaxTRESRunMinsPA")}
COUNTED = re.compile(r"cpu|mem|node|billing|gres/gpu(:.*)?")


def list_associations(shell: Shell, cluster: str) -> list[Association]:
    """sacctmgr fills in what each inherits: its QOS, and every limit but those that a group shares."""
    columns = ("User", "Account", "Partition", "QOS", "DefaultQOS", "DefaultAccount", *OF_ASSOCIATIONS)
    with _readable():
        return [
            Association(
                user=row["User"],
                account=row["Account"],
                partition=row["Partition"],
                qos=fields.names(row["QOS"]),
                default_qos=row["DefaultQOS"],
                is_default=row["Account"] == row["DefaultAccount"],
                limits=_limits(row),
            )
            for row in _rows(shell, ["user", "withassoc", f"cluster={cluster}"], columns)
            if row["Account"]
        ]


def list_accounts(shell: Shell, cluster: str) -> list[Account]:
    rows = _rows(shell, ["association", f"cluster={cluster}"], ("Account", "User", "ParentName", *SHARED))
    with _readable():
        return [Account(row["Account"], row["ParentName"], _limits(row)) for row in rows if not row["User"]]


def list_qos(shell: Shell, version: str) -> list[Qos]:
    release = tuple(int(part) for part in re.findall(r"\d{1,4}", version)[:2])
    newer = [column for since, columns in OF_QOS_SINCE.items() if release >= since for column in columns]
    with _readable():
        return [
            Qos(
                name=row["Name"],
                limits=_limits(row),
                flags=fields.names(row["Flags"]),
                usage_factor=_factor(row["UsageFactor"]) if row["UsageFactor"] else 1,
                limit_factor=_factor(row["LimitFactor"]) if row.get("LimitFactor") else None,
            )
            for row in _rows(shell, ["qos"], ("Name", "Flags", "UsageFactor", *OF_QOS, *newer))
        ]


def with_spending(
    shell: Shell, associations: list[Association], accounts: list[Account], qos: list[Qos]
) -> tuple[list[Association], list[Account], list[Qos]]:
    """Only the controller knows what is spent, since it lets old use decay. It is asked only if there is a budget."""
    every: list[Association | Account | Qos] = [*associations, *accounts, *qos]
    if not any("GrpTRESMins" in own.limits or "GrpWall" in own.limits for own in every):
        return associations, accounts, qos
    listing = output_of("scontrol", call(shell, "scontrol", "--oneliner", "show", "assoc_mgr", "flags=assoc,qos"))
    spent = dict(_spending(listing))
    return (
        [replace(own, spent=spent.get((own.account, own.user.lower(), own.partition), {})) for own in associations],
        [replace(own, spent=spent.get((own.name, "", ""), {})) for own in accounts],
        [replace(own, spent=spent.get((own.name,), {})) for own in qos],
    )


def _spending(listing: str) -> Iterator[tuple[tuple[str, ...], Amounts]]:
    """A limit is printed with its use, as in cpu=600(12), and N stands for no limit."""
    for line in listing.splitlines():
        budgets = re.search(r" GrpWall=(\S*) .*?GrpTRESMins=(\S*)", line)
        used = re.findall(r"([^=,]+)=\d+\((\d{1,18})", f"wall={budgets[1]},{budgets[2]}") if budgets else []
        if not used:
            continue
        values, amounts = fields.key_values(line), {name: int(minutes) for name, minutes in used}
        if line.startswith("QOS="):
            yield (values["QOS"].partition("(")[0],), amounts
        else:
            user = values.get("UserName", "").partition("(")[0].lower()
            yield (values.get("Account", ""), user, values.get("Partition", "")), amounts


def _rows(shell: Shell, query: Sequence[str], columns: Sequence[str]) -> Iterator[dict[str, str]]:
    return (dict(zip(columns, row, strict=True)) for row in sacctmgr_rows(shell, query, columns))


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise CommandFailed(f"sacctmgr printed a value that the portal cannot read: {error}") from error


def _limits(row: Mapping[str, str]) -> Limits:
    limits = {rule: _amounts(rule, value) for rule, value in row.items() if value and rule[:3] in ("Grp", "Max", "Min")}
    return {rule: amounts for rule, amounts in limits.items() if amounts}


def _amounts(rule: str, value: str) -> Amounts:
    if "Wall" in rule:
        seconds = fields.seconds(value)
        return {} if seconds is None else {"wall": seconds // 60}
    if "TRES" not in rule:
        return {"jobs": fields.count(value)}
    entries = (entry.partition("=") for entry in value.split(","))
    return {name: _number(name, number) for name, _sign, number in entries if COUNTED.fullmatch(name)}


def _number(name: str, value: str) -> int:
    if not (number := re.fullmatch(rf"({fields.DECIMAL})([KMGTP]?)", value)):
        raise ValueError(f"{name[:80]}={value[:80]}")
    if name == "mem":
        return fields.memory_in_tres(f"mem={value}")
    return min(round(float(number[1]) * 1024.0 ** " KMGTP".index(number[2] or " ")), MAX_AMOUNT)


def _factor(value: str) -> float:
    if not re.fullmatch(fields.DECIMAL, value):
        raise ValueError(f"factor {value[:80]!r}")
    return float(value)
