from clusters.models.access import Grant, Login, ProjectPartition
from clusters.models.cluster import Cluster, Identity, Routine
from clusters.models.snapshot import Catalog, Node, Partition, QueueEntry
from clusters.models.staff import Announcement, Intervention

__all__ = [
    "Announcement",
    "Catalog",
    "Cluster",
    "Grant",
    "Identity",
    "Intervention",
    "Login",
    "Node",
    "Partition",
    "ProjectPartition",
    "QueueEntry",
    "Routine",
]
