from clusters.models import Cluster
from clusters.routines import routine
from files.models import Operation
from files.operations import following
from files.trash import services as trash

RESTING_SECONDS = 60


@routine(following.ROUTINE)
def attend_to_files(cluster: Cluster) -> float:
    trash.empty_expired(cluster)
    following.attend_to_due(cluster)
    return 1 if Operation.objects.open().filter(login__cluster=cluster).exists() else RESTING_SECONDS
