from clusters.models.access import Grant, Login, ProjectPartition
from clusters.models.cluster import Cluster, Identity, Routine
from clusters.models.snapshot import Catalog, Node, Partition, QueueEntry

__all__ = [
    "Catalog",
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
