"""Moves each share on by one step. The work itself runs on the cluster, and this only starts it and asks."""

import time
from datetime import datetime

from django.db import transaction
from django.db.models import Min, QuerySet
from django.utils import timezone

from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent
from clusters.connections import shell_of
from clusters.models import Cluster, Login
from clusters.routines import routine
from clusters.shell import ClusterError
from core.background import after
from files.models import Operation
from storage.models import Share, StorageSettings
from storage.sharing import program
from storage.sharing.people import ROUTINE, follow_people
from storage.sharing.program import Answer

CHECK_SECONDS = 900
SELDOM_SECONDS = 3600
"""For a share that opened no way through a private folder, and so can expose nothing later."""
CHECKING_SECONDS = 2
"""How long one run may spend on checks, for which nobody waits."""
MOST_CHECKS = 50
PATIENCE_SECONDS = 1
"""How long the worker waits for one person's change before it turns to the next person."""

State = Share.State
ACTIONS = {State.GIVING: "give", State.ACTIVE: "check", State.TAKING: "take"}


@routine(ROUTINE)
def see_to_shares(cluster: Cluster) -> float:
    follow_people(cluster)
    possible = Share.objects.on(cluster).changeable()
    due = possible.filter(due_at__lte=timezone.now()).order_by("due_at")
    for share in _first_of_each_owner(due.filter(state__in=Share.UNDER_WAY)):
        _step(share)
    until = time.monotonic() + CHECKING_SECONDS
    for share in due.filter(state=State.ACTIVE)[:MOST_CHECKS]:
        _step(share)
        if time.monotonic() > until:
            break
    soonest = possible.aggregate(at=Min("due_at"))["at"] or after(CHECK_SECONDS)
    return max((soonest - timezone.now()).total_seconds(), 1)


def _first_of_each_owner(shares: QuerySet[Share]) -> list[Share]:
    first: dict[object, Share] = {}
    for share in shares:
        first.setdefault(share.owner_id, share)
    return list(first.values())


def _step(share: Share) -> None:
    try:
        answer = _ask(share)
    except ClusterError as error:
        _try_later(share, str(error))
        return
    if answer["status"] == "busy":
        share.if_unchanged().update(problem="", due_at=after(_pause(share) / 10))
    elif answer["status"] == "ok":
        _succeed(share, answer)
    else:
        _fail(share, program.reason_in(answer))


def _ask(share: Share) -> Answer:
    shell, action = shell_of(share.owner), ACTIONS[State(share.state)]
    return program.ask(
        shell,
        action,
        id=str(share.pk),
        ticket=share.changed_at.isoformat(),
        patience=PATIENCE_SECONDS,
        path=share.path,
        user=share.colleague and share.colleague.name,
        group=share.group,
        can_write=share.can_write,
        may_pass=StorageSettings.of(share.owner.cluster).shares_from_private_folders,
        record=share.record,
        umask=program.umask_of(shell) if action == "give" else None,
        trash=[] if action == "check" else _trash_of(share.owner),
    )


def _trash_of(owner: Login) -> list[tuple[str, str]]:
    """Each folder that something was deleted from, with the folder in a trash that now holds it."""
    deletions = Operation.objects.filter(pk__in=owner.trash.values("operation"))
    return [(one.target_folder or one.folder, one.report["batch"]) for one in deletions]


def _succeed(share: Share, answer: Answer) -> None:
    left = answer.get("left", share.left_alone)
    if share.state != State.TAKING:
        record = answer["record"]  # A portal that was restored from a backup may remember other rights.
        facts = {"record": record, "path": record["path"], "can_write": record["can_write"], "left_alone": left}
        reason = {"cause": "shut", "paths": [answer["shut_at"]]} if answer["shut_at"] else {}
        share.move(State.ACTIVE, due_at=_next_check(share, record), reason=reason, **facts)
    elif share.reason:
        _end(share, left)
    elif left:  # The row stays to say so.
        share.move(State.ENDED, record=None, left_alone=left)
    else:
        share.if_unchanged().delete()


@transaction.atomic
def _end(share: Share, left: int) -> None:
    """The portal has taken it back, and not its owner."""
    state, owner = State.ENDED if share.record else State.REFUSED, share.owner.user
    if share.move(state, record=None, left_alone=left) and state == State.ENDED:
        AuditEvent.record(None, AuditEvent.Action.SHARE_ENDED, share, share.reason["cause"], people=[owner])
        queue_mail(owner.email, "storage/mail/share_ended.txt", share=share)


def _fail(share: Share, reason: Answer) -> None:
    has_run = reason["cause"] not in ("failed", "no_python")
    if share.state == State.GIVING and (has_run or (reason["cause"] == "no_python" and not share.record)):
        share.move(State.REFUSED, reason=reason, record=None)
    elif share.state == State.GIVING or (share.state == State.ACTIVE and has_run):
        share.move(State.TAKING, reason=reason)
    else:
        _try_later(share, reason.get("message", "python3 is missing"))


def _try_later(share: Share, problem: str) -> None:
    due_at = after(_pause(share)) if share.is_under_way else _next_check(share, share.record)
    share.if_unchanged().update(problem=problem.replace("\0", ""), due_at=due_at)


def _next_check(share: Share, record: Answer | None) -> datetime:
    """Each owner has a moment of their own, so one SSH login serves all their shares, and owners are spread evenly."""
    period = CHECK_SECONDS if record and record["parents"] else SELDOM_SECONDS
    return after(period - (timezone.now().timestamp() + share.owner_id.int % period) % period)


def _pause(share: Share) -> float:
    """The longer it has taken, the less often the cluster is asked."""
    return min(1 + (timezone.now() - share.changed_at).total_seconds() / 2, CHECK_SECONDS / 3)
