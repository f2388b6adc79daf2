from typing import Any

from django.db.models import F
from django.dispatch import receiver

from allocations import earlier_runs
from allocations.ledger.importing import stop_importing
from allocations.models import Consumer
from clusters.models import Cluster, Login
from clusters.signals import disowned, retired
from jobs.composer.next_run.sizing import Use, Work, recalling


@receiver(retired)
def close_runs(cluster: Cluster, **kwargs: Any) -> None:
    stop_importing(cluster)


@receiver(disowned)
def forget_usage(login: Login, **kwargs: Any) -> None:
    """It is the usage of someone else's account, which this person must not go on seeing."""
    theirs = Consumer.objects.filter(cluster=login.cluster_id, user=login.user_id)
    theirs.update(user=None, supervisor=None, unlinked_name=F("owner"))


@receiver(recalling)
def recall_use(login: Login, work: Work, **kwargs: Any) -> Use | None:
    return earlier_runs.use_of(login, work)
