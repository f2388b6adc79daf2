"""Jobs whose nodes failed to boot. Slurm records that as a run that lost a node, though nothing ran."""

from dataclasses import dataclass

from django.db.models import Q

from clusters.models import Node
from clusters.schedulers.values import JobKind, JobReport, JobState, NodeState
from clusters.snapshot.privacy import Sight
from jobs.models import Job

FAILED_TO_BOOT = Q(ended_booting=True, state=JobState.NODE_FAILURE) | Q(raw_state="BOOT_FAIL")
SHOWN_NODES = 5


@dataclass(frozen=True)
class FailedBoot:
    nodes: list[Node]
    """Those of its nodes that are still down, unless the site keeps nodes private."""


def is_booting(row: Job) -> bool:
    """PBS's jobs are "starting" for their first second, on nodes that are up."""
    return row.state == JobState.STARTING and row.raw_state != "R"


def boot_values(row: Job, report: JobReport) -> dict[str, object]:
    """What a report means for a row that was waiting for its nodes to boot."""
    if not is_booting(row):
        return {} if report.state is JobState.NODE_FAILURE else {"ended_booting": False}
    if report.raw_state == "COMPLETING":  # The nodes that did boot are being let go.
        return {"state": JobState.STARTING}
    return {"ended_booting": report.state is JobState.NODE_FAILURE}


def failed_boot(job: Job) -> FailedBoot | None:
    """The latest, for as long as it explains why the job is not running."""
    if job.state not in (JobState.PENDING, JobState.HELD, JobState.STARTING, JobState.NODE_FAILURE):
        return None
    if job.is_final:
        rows = Job.objects.filter(Q(pk=job.pk) | Q(parent=job), state=JobState.NODE_FAILURE).exclude(kind=JobKind.RUN)
    else:
        rows = job.children.filter(kind=JobKind.RUN)
    last = rows.order_by("-started_at").first()
    if not last or not (last.ended_booting or last.failed_to_boot):
        return None
    names = set(job.cluster.dialect.nodes_in(last.node_list))
    down = [node for node in job.cluster.nodes.filter(state=NodeState.DOWN) if node.name in names]
    # The history may be late, or not kept.
    nodes_tell = last.state == JobState.UNKNOWN and any(node.failed_to_boot for node in down)
    shown = down[:SHOWN_NODES] if Sight(job.cluster, job.login.user).nodes else []
    return FailedBoot(shown) if last.failed_to_boot or nodes_tell else None
