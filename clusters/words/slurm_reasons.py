"""Plain words for each reason that Slurm gives for a job's state."""

import re

from django.utils.translation import gettext_lazy as _

UNAVAILABLE = _("Nodes it needs are down or reserved")
ACCOUNT_NOT_ALLOWED = _("The partition does not take jobs of its account")
QOS_NOT_ALLOWED = _("The partition does not take jobs of its QOS")

REASONS = {
    "None": _("The scheduler has not looked at it yet"),
    "Resources": _("Next in line, for resources to come free"),
    "Priority": _("Other jobs are ahead"),
    "SchedDefer": _("The scheduler has put off starting new jobs for a moment"),
    "Dependency": _("Another job must end first"),
    "DependencyNeverSatisfied": _("A job it depends on did not end as required"),
    "BeginTime": _("Its start time has not come"),
    "DeadLine": _("It could not end before its deadline"),
    "JobHeldUser": _("Held by its owner"),
    "JobHeldAdmin": _("Held by an administrator"),
    "JobHoldMaxRequeue": _("Held after being requeued too many times"),
    "JobArrayTaskLimit": _("The array is running as many tasks as it may"),
    "Prolog": _("The site's set-up program is still running for it"),
    "Cleaning": _("Its last run is still being cleaned up"),
    "FedJobLock": _("Another cluster of the federation is trying to start it"),
    # Partitions and nodes
    "PartitionDown": _("The partition is down"),
    "PartitionInactive": _("The partition is switched off"),
    "PartitionNodeLimit": _("It needs more nodes than the partition allows or has in service, or too few"),
    "PartitionTimeLimit": _("Its time limit is longer than the partition allows"),
    "PartitionConfig": _("It is outside the partition's limits"),
    "MaxMemPerLimit": _("It asks for more memory than the partition allows"),
    "ReqNodeNotAvail": UNAVAILABLE,
    "BadConstraints": _("No nodes of the partition have all that it asks for"),
    "Constraints": _("Waiting for nodes with the features that it asks for"),
    "MaxPoweredUpNodes": _("As many nodes are powered on as the site allows"),
    "Reservation": _("Its reservation has not begun, or is full"),
    "ReservationDeleted": _("Its reservation was deleted"),
    "ReservationInvalid": _("Its reservation does not exist, or is not open to it"),
    # Other things that jobs share
    "Licenses": _("Waiting for a software licence to come free"),
    "MpiPortsBusy": _("Waiting for network ports for MPI to come free"),
    "NvidiaImexChannels": _("Waiting for a channel between GPUs to come free"),
    "BurstBufferResources": _("Waiting for room in the burst buffer"),
    "BurstBufferStageIn": _("Its files are being copied to the burst buffer"),
    "BurstBufferOperation": _("Something that it asked of the burst buffer failed"),
    # Accounts and QOS
    "InvalidAccount": _("Its owner no longer has its account"),
    "InvalidQOS": _("Its owner can no longer use its QOS"),
    "AccountNotAllowed": ACCOUNT_NOT_ALLOWED,
    "QOSNotAllowed": QOS_NOT_ALLOWED,
    "AccountingPolicy": _("A limit of its account or QOS is reached"),
    "AssociationJobLimit": _("Its account has as many jobs as it may"),
    "AssociationResourceLimit": _("Its account's limit on a resource is reached"),
    "AssociationTimeLimit": _("Its account's limit on time is reached"),
    "QOSJobLimit": _("Its QOS has as many jobs as it may"),
    "QOSResourceLimit": _("Its QOS's limit on a resource is reached"),
    "QOSTimeLimit": _("Its QOS's limit on time is reached"),
    "QOSUsageThreshold": _("Its owner has used too much lately for its QOS"),
    "AssocMaxJobsLimit": _("Its owner is running as many jobs as the account allows one person"),
    "AssocMaxSubmitJobLimit": _("Its owner has queued as many jobs as the account allows one person"),
    "QOSMaxSubmitJobPerUserLimit": _("Its owner has queued as many jobs as the QOS allows one person"),
    "AssocGrpWallLimit": _("Its account's budget of running time is spent, or does not cover it"),
    "QOSGrpWallLimit": _("Its QOS's budget of running time is spent, or does not cover it"),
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
    r"uid \S+ not in group": _("The partition is only for groups that its owner is not in"),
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
    "AssocGrp*": _("With it, its account's jobs would be over their limit on %s"),
    "AssocGrp*Minutes": _("Its account's budget for %s is spent, or does not cover it"),
    "AssocGrp*RunMinutes": _("With it, its account's running jobs would have booked too much time on %s"),
    "AssocMax*PerJob": _("It is over its account's limit on %s for one job"),
    "AssocMax*PerNode": _("It is over its account's limit on %s for one node"),
    "AssocMax*MinutesPerJob": _("It is over its account's limit for one job on %s multiplied by time"),
    "QOSGrp*": _("With it, the jobs of its QOS would be over their limit on %s"),
    "QOSGrp*Minutes": _("Its QOS's budget for %s is spent, or does not cover it"),
    "QOSGrp*RunMinutes": _("With it, the running jobs of its QOS would have booked too much time on %s"),
    "QOSMax*PerJob": _("It is over its QOS's limit on %s for one job"),
    "QOSMax*PerNode": _("It is over its QOS's limit on %s for one node"),
    "QOSMax*MinutesPerJob": _("It is over its QOS's limit for one job on %s multiplied by time"),
    "QOSMax*PerUser": _("With it, its owner would be over the QOS's limit on %s for one person"),
    "QOSMin*": _("It is under its QOS's minimum of %s"),
    "Max*PerAccount": _("With it, its account would be over the QOS's limit on %s for one account"),
    "Max*RunMinsPerUser": _("With it, its owner's running jobs would have booked too much time on %s"),
    "Max*RunMinsPerAccount": _("With it, its account's running jobs would have booked too much time on %s"),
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
