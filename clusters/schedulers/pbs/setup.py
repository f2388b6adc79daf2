"""What root runs so that the portal can see every job, and manage the queues' lists of users."""

from collections.abc import Sequence

from clusters.schedulers.values import Restriction


def lines(operator: str, accounts: Sequence[str], restricted: Sequence[Restriction]) -> list[str]:
    """An account is a queue here."""
    return [
        f'qmgr -c "set server operators += {operator}@$(hostname -f)"',
        "qmgr -c 'set server job_history_enable = True'",
        *(f"qmgr -c 'set queue {queue} acl_user_enable = True'" for queue in accounts),
    ]
