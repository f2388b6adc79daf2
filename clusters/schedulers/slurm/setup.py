"""What root runs so that the portal can manage associations."""

from collections.abc import Iterator, Sequence

from clusters.schedulers.values import Restriction


def lines(operator: str, accounts: Sequence[str], restricted: Sequence[Restriction]) -> list[str]:
    return [*_sacctmgr(operator, accounts), *_slurm_conf(restricted)]


def _sacctmgr(operator: str, accounts: Sequence[str]) -> Iterator[str]:
    for account in accounts:
        yield f'[ -n "$(sacctmgr -nP show account {account})" ] || sacctmgr -i add account {account}'
    if accounts:
        yield f'[ -n "$(sacctmgr -nP show user {operator})" ] || sacctmgr -i add user {operator} account={accounts[0]}'
        yield f"sacctmgr -nP show user {operator} format=AdminLevel | grep -qv None ||"
        yield f"    sacctmgr -i modify user {operator} set AdminLevel=Operator"


def _slurm_conf(restricted: Sequence[Restriction]) -> Iterator[str]:
    if any(one.account for one in restricted):
        yield "# In slurm.conf: AccountingStorageEnforce=associations,limits and EnforcePartLimits=ALL"
    for one in restricted:
        rule = f"AllowGroups={one.group}" if one.group else f"AllowAccounts={one.account}"
        yield f"# In slurm.conf, on the partition {one.partition!r}: {rule}"
