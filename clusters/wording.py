"""Plain words for the scheduler's terms."""

from django.utils.translation import gettext_lazy as _

from clusters.schedulers.values import JobState, NodeState

JOB_STATES = {
    JobState.SUBMITTING.value: _("Sending"),
    JobState.UNCONFIRMED.value: _("Unconfirmed"),
    JobState.REJECTED.value: _("Rejected"),
    JobState.PENDING.value: _("Waiting"),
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
    NodeState.IDLE.value: _("Free"),
    NodeState.MIXED.value: _("Partly used"),
    NodeState.ALLOCATED.value: _("Full"),
    NodeState.RESERVED.value: _("Reserved"),
    NodeState.DRAINING.value: _("Finishing its jobs"),
    NodeState.DRAINED.value: _("Out of service"),
    NodeState.POWERED_OFF.value: _("Off until needed"),
    NodeState.BOOTING.value: _("Booting"),
    NodeState.DOWN.value: _("Down"),
}

# By how the scheduler's reason starts; the first match counts.
WAIT_REASONS = {
    "Resources": _("Next in line, for resources to come free"),
    "Priority": _("Other jobs are ahead"),
    "DependencyNeverSatisfied": _("A job it depends on did not end as required"),
    "Dependency": _("Another job must end first"),
    "BeginTime": _("Its start time has not come"),
    "JobHeldUser": _("Held by its owner"),
    "JobHeldAdmin": _("Held by an administrator"),
    "JobArrayTaskLimit": _("The array is running as many tasks as it may"),
    "PartitionDown": _("The partition is down"),
    "Partition": _("It is outside the partition's limits"),
    "ReqNodeNotAvail": _("Nodes it needs are down or reserved"),
    "Nodes required": _("Nodes it needs are down or reserved"),
    "Reservation": _("Its reservation has not begun"),
    "Assoc": _("An account limit is reached"),
    "QOS": _("A usage limit is reached"),
}


def wait_reason(reason: str) -> str:
    return next((str(words) for start, words in WAIT_REASONS.items() if reason.startswith(start)), "")
