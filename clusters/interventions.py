"""Staff cancel, hold or release anyone's job, and drain or resume nodes, through the operator's login."""

from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.mail.outbox import queue_mail
from accounts.models import AuditEvent, User
from clusters.connections import operator_scheduler
from clusters.models import Cluster, Intervention, Login, Routine
from clusters.routines import request_run, routine
from clusters.schedulers.protocol import Scheduler
from clusters.schedulers.values import QUEUED_STATES, JobReport, JobState, NodeState
from clusters.shell import CommandFailed
from clusters.snapshot.visibility import jobs_on
from core.errors import Conflict
from core.turns import Turns

INTERVENE = "intervene"
AT_REST_SECONDS = 300
# Carried out after a long outage, it could be the last thing that anyone still wants.
PATIENCE = timedelta(minutes=10)

Action, State = Intervention.Action, Intervention.State


@transaction.atomic
def intervene(actor: User, cluster: Cluster, action: str, target: str, reason: str) -> Intervention:
    if not actor.is_staff:
        raise PermissionDenied
    if cluster.is_read_only:
        raise Conflict(_("The portal only monitors %(cluster)s.") % {"cluster": cluster})
    intervention = Intervention(
        cluster=cluster, actor=actor, action=action, target=target, reason=" ".join(reason.split())
    )
    if intervention.is_on_node:
        exists = cluster.nodes.filter(name=target).exists()
    else:
        entry = cluster.queue.filter(job_id=target).first()
        exists = entry is not None
        intervention.owner, intervention.submitted_at = (entry.owner, entry.submitted_at) if entry else ("", None)
    if not exists:
        raise Conflict(_("%(target)s is no longer there.") % {"target": target})
    intervention.save()
    AuditEvent.record(actor, AuditEvent.Action.INTERVENTION_ASKED, intervention, f"{action}: {intervention.reason}")
    request_run(cluster, INTERVENE)
    return intervention


@routine(INTERVENE)
def carry_out(cluster: Cluster) -> float:
    # Each owner's jobs are a line, and the nodes are one, so what is asked of one target stays in order.
    turns = Turns(at_once=1, whose="owner", since="created_at")
    wanted = cluster.interventions.filter(state=State.WANTED)
    if cluster.awaits_review:
        wanted = wanted.filter(created_at__gte=cluster.restored_at)
    turns.serve(wanted.all, _carry_out_one)
    return AT_REST_SECONDS


def _carry_out_one(intervention: Intervention) -> None:
    if timezone.now() - intervention.created_at > PATIENCE:
        _settle(intervention, _("The cluster could not be reached in time."))
        return
    # Any other error is of the connection, and the routine is tried again. Each action is safe to repeat.
    try:
        (_on_node if intervention.is_on_node else _on_job)(operator_scheduler(intervention.cluster), intervention)
    except CommandFailed as refusal:
        _settle(intervention, str(refusal))
    else:
        _settle(intervention, "")


def _on_job(scheduler: Scheduler, intervention: Intervention) -> None:
    def members() -> list[JobReport]:
        found = [
            r
            for r in scheduler.queue({intervention.target})
            if r.owner == intervention.owner and r.state in QUEUED_STATES
        ]
        is_same = any(r.submitted_at == intervention.submitted_at or r.restarts for r in found)
        return found if is_same else []

    if not (before := members()):
        raise CommandFailed(_("The job had already ended."))
    if intervention.action == Action.CANCEL:
        return scheduler.cancel(intervention.target)
    is_hold = intervention.action == Action.HOLD
    if is_hold and all(report.started_at for report in before):
        raise CommandFailed(_("The job is already running."))
    (scheduler.hold if is_hold else scheduler.release)(intervention.target, as_staff=True)
    if any(report.state is JobState.HELD for report in members()) != is_hold:
        raise CommandFailed(_("The scheduler left it as it was."))
    return None


def _on_node(scheduler: Scheduler, intervention: Intervention) -> None:
    def state() -> NodeState | None:
        return next((node.state for node in scheduler.nodes() if node.name == intervention.target), None)

    drained = (NodeState.DRAINING, NodeState.DRAINED)
    if intervention.action == Action.DRAIN:
        scheduler.drain(intervention.target, intervention.reason)
    elif state() in (*drained, NodeState.DOWN):
        scheduler.resume(intervention.target)
    if (now := state()) is not NodeState.DOWN and (now in drained) != (intervention.action == Action.DRAIN):
        raise CommandFailed(_("The scheduler left it as it was."))


@transaction.atomic
def _settle(intervention: Intervention, error: str) -> None:
    Intervention.objects.filter(pk=intervention.pk).update(
        state=State.FAILED if error else State.COMPLETED, error=error
    )
    action = AuditEvent.Action.INTERVENTION_FAILED if error else AuditEvent.Action.INTERVENTION_DONE
    AuditEvent.record(
        intervention.actor, action, intervention, f"{intervention.action}: {error or intervention.reason}"
    )
    if not error:
        request_run(intervention.cluster, Routine.POLL)
        for address in _affected(intervention):
            queue_mail(
                address, "clusters/mail/intervention.txt", caused_by=intervention.actor.email, intervention=intervention
            )


def _affected(intervention: Intervention) -> set[str]:
    """A job's owner, or those with jobs on a node that is drained."""
    on_node = (
        jobs_on(intervention.cluster, [intervention.target])[intervention.target]
        if intervention.action == Action.DRAIN
        else []
    )
    names = {intervention.owner, *(entry.owner for entry in on_node)}
    logins = intervention.cluster.logins.filter(name__in=names, state=Login.State.READY, user__is_active=True)
    return set(logins.values_list("user__email", flat=True))
