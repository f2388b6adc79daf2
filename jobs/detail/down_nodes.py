"""A scheduler goes on calling a job running for some time after its node has stopped answering."""

from clusters.schedulers.values import JobState, NodeState
from clusters.snapshot.privacy import Sight
from jobs.models import Job


def down_nodes(job: Job) -> list[str]:
    """Those that the job, or any of its members, is running on."""
    if job.state != JobState.RUNNING:
        return []
    down = list(job.cluster.nodes.filter(state=NodeState.DOWN).values_list("name", flat=True))
    if not (down and Sight(job.cluster, job.login.user).nodes):
        return []
    running = [part for part in job.members() or [job] if part.state == JobState.RUNNING]
    own = {name for part in running for name in job.cluster.dialect.nodes_in(part.node_list)}
    return [name for name in down if name in own]
