"""Moves each share on by one step. The work itself runs on the cluster, and this only starts it and asks."""

from django.db import transaction
from django.db.models import Min, QuerySet
from django.utils import timezone

from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent
from clusters.connections import shell_of
from clusters.models import Cluster
from clusters.routines import routine
from clusters.shell import ClusterError
from core.background import after
from storage.models import Share
from storage.sharing import program
from storage.sharing.people import ROUTINE, follow_people
from storage.sharing.program import Answer

CHECK_SECONDS = 900
PATIENCE_SECONDS = 1
"""How long the worker waits for one person's change before it turns to the next person."""

State = Share.State
ACTIONS = {State.GIVING: "give", State.ACTIVE: "check", State.TAKING: "take"}


@routine(ROUTINE)
def see_to_shares(cluster: Cluster) -> float:
    follow_people(cluster)
    possible = Share.objects.on(cluster).changeable()
    due = possible.filter(due_at__lte=timezone.now()).order_by("due_at")
    changes = _first_of_each_owner(due.filter(state__in=Share.UNDER_WAY))
    for share in changes + _first_of_each_owner(due.filter(state=State.ACTIVE))[:1]:
        _step(share)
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
    needs_umask = action == "give" or (action == "check" and share.record and share.record["parents"])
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
        record=share.record,
        umask=program.umask_of(shell) if needs_umask else None,
    )


def _succeed(share: Share, answer: Answer) -> None:
    left = answer.get("left", share.left_alone)
    if share.state != State.TAKING:
        facts = {"record": answer["record"], "path": answer["record"]["path"], "left_alone": left}
        reason = {"cause": "shut", "paths": [answer["shut_at"]]} if answer["shut_at"] else {}
        share.move(State.ACTIVE, due_at=after(CHECK_SECONDS), reason=reason, **facts)
    elif share.reason:
        _end(share, left)
    elif left:  # The row stays to say so.
        share.move(State.ENDED, record=None, left_alone=left)
    else:
        share.if_unchanged().delete()


@transaction.atomic
def _end(share: Share, left: int) -> None:
    """The portal has taken it back, and not its owner."""
    is_paused, owner = share.reason["cause"] == "closed", share.owner.user
    state = State.PAUSED if is_paused else State.ENDED if share.record else State.REFUSED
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
    share.if_unchanged().update(problem=problem.replace("\0", ""), due_at=after(_pause(share)))


def _pause(share: Share) -> float:
    """The longer it has taken, the less often the cluster is asked."""
    return min(1 + (timezone.now() - share.changed_at).total_seconds() / 2, CHECK_SECONDS / 3)
