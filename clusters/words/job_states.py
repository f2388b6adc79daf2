"""Plain words for the scheduler's terms."""

import re

from django.utils.translation import gettext_lazy as _

from clusters.schedulers.values import JobState, NodeState
from clusters.words import slurm_reasons

JOB_STATES = {
    JobState.SUBMITTING.value: _("Submitting"),
    JobState.UNCONFIRMED.value: _("Unconfirmed"),
    JobState.REJECTED.value: _("Rejected"),
    JobState.PENDING.value: _("Pending"),
    JobState.HELD.value: _("Held"),
    JobState.STARTING.value: _("Starting"),
    JobState.RUNNING.value: _("Running"),
    JobState.SUSPENDED.value: _("Suspended"),
    JobState.COMPLETED.value: _("Completed"),
    JobState.FAILED.value: _("Failed"),
    JobState.CANCELLED.value: _("Cancelled"),
    JobState.TIMEOUT.value: _("Timed out"),
    JobState.OUT_OF_MEMORY.value: _("Out of memory"),
    JobState.PREEMPTED.value: _("Preempted"),
    JobState.NODE_FAILURE.value: _("Node failed"),
    JobState.UNKNOWN.value: _("Outcome unknown"),
}

NODE_STATES = {
    NodeState.IDLE.value: _("Idle"),
    NodeState.MIXED.value: _("Mixed"),
    NodeState.ALLOCATED.value: _("Allocated"),
    NodeState.RESERVED.value: _("Reserved"),
    NodeState.DRAINING.value: _("Draining"),
    NodeState.DRAINED.value: _("Drained"),
    NodeState.POWERED_OFF.value: _("Powered down"),
    NodeState.BOOTING.value: _("Booting"),
    NodeState.DOWN.value: _("Down"),
}

NODE_MEANINGS = {
    NodeState.IDLE.value: _("No jobs are running on it."),
    NodeState.MIXED.value: _("It is running jobs, and has room for more."),
    NodeState.ALLOCATED.value: _("It is fully in use by jobs."),
    NodeState.RESERVED.value: _("It is set aside for a reservation, and takes no other jobs."),
    NodeState.DRAINING.value: _("It takes no new jobs. Those that are running will finish."),
    NodeState.DRAINED.value: _("It takes no jobs until an administrator resumes it."),
    NodeState.POWERED_OFF.value: _("It is not broken: it starts when a job needs it, which takes a few minutes."),
    NodeState.BOOTING.value: _("It is starting, and its jobs begin when it is up."),
    NodeState.DOWN.value: _("It is not answering, or has been found faulty."),
}

# By a pattern for the start of PBS's comment. The first match counts.
WAIT_REASONS = {
    "max_run_subjobs": _("The array has reached its limit of tasks running at once"),
    "Can Never Run": _("It can never run: it requests more than its queue's nodes have"),
    ".*Insufficient amount of resource: ngpus": _("Waiting for free GPUs"),
    ".*Insufficient amount of resource: ncpus": _("Waiting for free cores"),
    ".*Insufficient amount of resource: v?mem": _("Waiting for free memory"),
    ".*Insufficient amount of (queue|server) resource": _("Waiting for a queue or server resource, such as a licence"),
    ".*(Insufficient amount|Not enough|No available resources)": _("Waiting for suitable nodes to become free"),
    ".*(per-user|User has reached|limit reached for user|would exceed user)": _(
        "Starting it would exceed the per-user limit"
    ),
    ".*(per-group|per-project|(Group|Project) has reached|for (group|project)|would exceed (group|project))": _(
        "Starting it would exceed the limit of its group or project"
    ),
    ".*(overall limit|job limit)": _("Starting it would exceed the overall limit for all users"),
    ".*(reservation|top job|strict sorted order)": _("It would delay a reservation, or a job that is ahead of it"),
    ".*[Dd]edicated time": _("It would overlap dedicated time, such as maintenance"),
    ".*(primetime|Job will cross into)": _("Its queue runs jobs only at certain hours"),
    ".*Queue not started": _("Its queue is not starting jobs"),
    ".*Node is in an ineligible state": _("Nodes it needs are down or reserved"),
    ".*too many failed attempts": _("Held after failing to start many times. Check that its output's folder exists"),
    "depend = ": _("Waiting for a job that it depends on"),
    "Execution_Time = ": _("Its start time has not come"),
    "Hold_Types = u$": _("Held by its owner"),
    "Hold_Types = ": _("Held by an administrator, or by the server"),
}

# The portal's own reasons, for the jobs of a retired cluster.
NOT_SENT, NOT_FOLLOWED = "RetiredBeforeSending", "RetiredWhileQueued"

ENDINGS = {
    NOT_SENT: _("It never ran: its cluster was retired before the portal had sent it."),
    NOT_FOLLOWED: _("Its cluster was retired before it ended. It may have run on, but the portal did not follow it."),
    "depend = |DependencyNeverSatisfied": _("It never ran: a job that it depends on did not end as required."),
    "Stageout_status = 0": _(
        "Its output could not be copied back, most likely because the folder does not exist. PBS keeps it in the "
        "folder “undelivered” on the node, where an administrator can reach it."
    ),
    "Exit_status = -2[45]$": _("It used more cores than it requested, and was stopped."),
    "Exit_status = -28$": _("It reached its CPU time limit (cput)."),
    "Exit_status = -(1|2|3|10|13)$": _("PBS could not start it. Check that its output's folder exists."),
}


def wait_reason(reason: str) -> str:
    of_pbs = (str(words) for pattern, words in WAIT_REASONS.items() if re.match(pattern, reason))
    return slurm_reasons.meaning(reason) or next(of_pbs, "")


def ending(reason: str) -> str:
    return next((str(words) for pattern, words in ENDINGS.items() if re.match(pattern, reason)), "")
