"""Plain words for each reason that Slurm gives for a job's state."""

import re

from django.utils.translation import gettext_lazy as _

UNAVAILABLE = _("Nodes it needs are down or reserved")
ACCOUNT_NOT_ALLOWED = _("Its account is not allowed in this partition")
QOS_NOT_ALLOWED = _("Its QOS is not allowed in this partition")

REASONS = {
    "None": _("The scheduler has not looked at it yet"),
    "Resources": _("Next in line, waiting for free resources"),
    "Priority": _("Other jobs have higher priority"),
    "SchedDefer": _("The scheduler has put off starting new jobs for a moment"),
    "Dependency": _("Waiting for a job that it depends on"),
    "DependencyNeverSatisfied": _("A job it depends on did not end as required"),
    "BeginTime": _("Its start time has not come"),
    "DeadLine": _("It could not end before its deadline"),
    "JobHeldUser": _("Held by its owner"),
    "JobHeldAdmin": _("Held by an administrator"),
    "JobHoldMaxRequeue": _("Held after being requeued too many times"),
    "JobArrayTaskLimit": _("The array has reached its limit of tasks running at once"),
    "Prolog": _("The site's prolog (set-up script) is still running for it"),
    "Cleaning": _("Its last run is still being cleaned up"),
    "FedJobLock": _("Another cluster of the federation is trying to start it"),
    # Partitions and nodes
    "PartitionDown": _("The partition is down"),
    "PartitionInactive": _("The partition is inactive"),
    "PartitionNodeLimit": _("Its node count is outside the partition's limits, or too few nodes are in service"),
    "PartitionTimeLimit": _("Its time limit is longer than the partition allows"),
    "PartitionConfig": _("It is outside the partition's limits"),
    "MaxMemPerLimit": _("It requests more memory than the partition allows"),
    "ReqNodeNotAvail": UNAVAILABLE,
    "BadConstraints": _("No nodes in the partition satisfy its constraints"),
    "Constraints": _("Waiting for nodes with the requested features"),
    "MaxPoweredUpNodes": _("As many nodes are powered on as the site allows"),
    "Reservation": _("Its reservation has not begun, or is full"),
    "ReservationDeleted": _("Its reservation was deleted"),
    "ReservationInvalid": _("Its reservation does not exist, or is not open to it"),
    # Other things that jobs share
    "Licenses": _("Waiting for a free software licence"),
    "MpiPortsBusy": _("Waiting for free MPI ports"),
    "NvidiaImexChannels": _("Waiting for a free NVIDIA IMEX channel"),
    "BurstBufferResources": _("Waiting for room in the burst buffer"),
    "BurstBufferStageIn": _("Its files are being staged in to the burst buffer"),
    "BurstBufferOperation": _("A burst buffer operation failed"),
    # Accounts and QOS
    "InvalidAccount": _("Its account is no longer valid for its owner"),
    "InvalidQOS": _("Its QOS is no longer valid for its owner"),
    "AccountNotAllowed": ACCOUNT_NOT_ALLOWED,
    "QOSNotAllowed": QOS_NOT_ALLOWED,
    "AccountingPolicy": _("A limit of its account or QOS is reached"),
    "AssociationJobLimit": _("Its account has reached its job limit"),
    "AssociationResourceLimit": _("Its account has reached a resource limit"),
    "AssociationTimeLimit": _("Its account has reached its time limit"),
    "QOSJobLimit": _("Its QOS has reached its job limit"),
    "QOSResourceLimit": _("Its QOS has reached a resource limit"),
    "QOSTimeLimit": _("Its QOS has reached its time limit"),
    "QOSUsageThreshold": _("Its owner's recent usage is above the threshold of its QOS"),
    "AssocMaxJobsLimit": _("Its owner has reached the account's per-user limit on running jobs"),
    "AssocMaxSubmitJobLimit": _("Its owner has reached the account's per-user limit on submitted jobs"),
    "QOSMaxSubmitJobPerUserLimit": _("Its owner has reached the QOS's per-user limit on submitted jobs"),
    "AssocGrpWallLimit": _("Its account has too little walltime left in its allocation"),
    "QOSGrpWallLimit": _("Its QOS has too little walltime left in its allocation"),
    # Why it ended, or went back to the queue
    "NodeDown": _("A node that it needs went down"),
    "SystemFailure": _("Slurm, the network or a file system failed"),
    "JobLaunchFailure": _("It could not be started. Check that its folders exist"),
    "NonZeroExitCode": _("It exited with an error"),
    "RaisedSignal": _("A signal ended it"),
    "TimeLimit": _("It reached its time limit"),
    "InactiveLimit": _("It was idle for longer than the site allows"),
    "OutOfMemory": _("It ran out of memory"),
}

# For some reasons Slurm prints a sentence instead of the code.
SENTENCES = {
    "Nodes required": UNAVAILABLE,
    "Job's account not": ACCOUNT_NOT_ALLOWED,
    "Job's QOS not": QOS_NOT_ALLOWED,
    r"uid \S+ not in group": _("Its owner is not in a group that may use this partition"),
    "launch failed requeued held": _("Held because a node could not start it"),
    "user env retrieval failed": _("Held because its owner's login environment could not be read"),
    "job requeued in held state": _("Requeued, and held"),
}

# Every other code is made of whose limit it is, a resource, and the kind of limit.
RESOURCES = {
    "Cpu": _("cores"),
    "CPU": _("cores"),
    "Memory": _("memory"),
    "Mem": _("memory"),
    "Node": _("nodes"),
    "GRES": _("GPUs or other devices"),
    "Billing": _("billing units"),
    "Energy": _("energy"),
    "License": _("software licences"),
    "BB": _("burst buffer space"),
    "Unknown": _("a resource that the site defined"),
    "Jobs": _("running jobs"),
    "SubmitJobs": _("queued jobs"),
    "WallDuration": _("time"),
}
LIMITS = {
    "AssocGrp*": _("Starting it would exceed its account's total limit on %s"),
    "AssocGrp*Minutes": _("Its account has too little left of its allocation of %s"),
    "AssocGrp*RunMinutes": _(
        "Starting it would exceed its account's limit on %s multiplied by the time left in running jobs"
    ),
    "AssocMax*PerJob": _("It exceeds its account's per-job limit on %s"),
    "AssocMax*PerNode": _("It exceeds its account's per-node limit on %s"),
    "AssocMax*MinutesPerJob": _("It exceeds its account's per-job limit on %s multiplied by time"),
    "QOSGrp*": _("Starting it would exceed its QOS's total limit on %s"),
    "QOSGrp*Minutes": _("Its QOS has too little left of its allocation of %s"),
    "QOSGrp*RunMinutes": _(
        "Starting it would exceed its QOS's limit on %s multiplied by the time left in running jobs"
    ),
    "QOSMax*PerJob": _("It exceeds its QOS's per-job limit on %s"),
    "QOSMax*PerNode": _("It exceeds its QOS's per-node limit on %s"),
    "QOSMax*MinutesPerJob": _("It exceeds its QOS's per-job limit on %s multiplied by time"),
    "QOSMax*PerUser": _("Starting it would exceed the QOS's per-user limit on %s"),
    "QOSMin*": _("It is under its QOS's minimum of %s"),
    "Max*PerAccount": _("Starting it would exceed the QOS's per-account limit on %s"),
    "Max*RunMinsPerUser": _(
        "Starting it would exceed the per-user limit on %s multiplied by the time left in running jobs"
    ),
    "Max*RunMinsPerAccount": _(
        "Starting it would exceed its account's limit on %s multiplied by the time left in running jobs"
    ),
}
LIMIT = re.compile(rf"((?:Assoc|QOS)?(?:Grp|Max|Min))({'|'.join(RESOURCES)})(\w*?)(?:Limit|NotSatisfied)?")
# The job alone is the cause, so no other job's end will help.
LASTING = re.compile(r"\w+Per(Job|Node)(Limit)?$|QOSMin|PartitionTimeLimit|MaxMemPerLimit|\w+NotAllowed|Job's ")


def meaning(reason: str) -> str:
    code = reason.partition(",")[0]
    if code in REASONS:
        return str(REASONS[code])
    if (parts := LIMIT.fullmatch(code)) and (words := LIMITS.get(f"{parts[1]}*{parts[3]}")):
        return str(words % RESOURCES[parts[2]])
    return next((str(words) for start, words in SENTENCES.items() if re.match(start, reason)), "")
