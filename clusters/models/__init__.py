from clusters.models.access import Grant, Login
from clusters.models.closing import Closure, SavedAssociation
from clusters.models.cluster import Cluster, Identity, Routine
from clusters.models.existing import Claim, Drift, ImportedLogin, LeftOutLogin
from clusters.models.projects import ProjectAccount, ProjectGroup, ProjectPartition
from clusters.models.restoring import KnownAssociations
from clusters.models.snapshot import Catalog, Node, Partition, QueueEntry
from clusters.models.staff import Announcement, Intervention

__all__ = [
    "Announcement",
    "Catalog",
    "Claim",
    "Closure",
    "Cluster",
    "Drift",
    "Grant",
    "Identity",
    "ImportedLogin",
    "Intervention",
    "KnownAssociations",
    "LeftOutLogin",
    "Login",
    "Node",
    "Partition",
    "ProjectAccount",
    "ProjectGroup",
    "ProjectPartition",
    "QueueEntry",
    "Routine",
    "SavedAssociation",
]
