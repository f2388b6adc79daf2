from clusters.models.access import Grant, Login, ProjectPartition
from clusters.models.cluster import Cluster, Identity, Routine
from clusters.models.snapshot import Node, Partition, QueueEntry

__all__ = [
    "Cluster",
    "Grant",
    "Identity",
    "Login",
    "Node",
    "Partition",
    "ProjectPartition",
    "QueueEntry",
    "Routine",
]
