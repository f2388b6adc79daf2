from typing import Any

from django.dispatch import receiver

from accounts.models import User
from accounts.signals import supervisor_corrected
from allocations import earlier_runs
from allocations.ledger import attribution
from allocations.ledger.importing import stop_importing
from clusters.models import Cluster, Login
from clusters.signals import disowned, retired
from jobs.composer.next_run.sizing import Use, Work, recalling


@receiver(retired)
def close_runs(cluster: Cluster, **kwargs: Any) -> None:
    stop_importing(cluster)


@receiver(disowned)
def forget_usage(login: Login, **kwargs: Any) -> None:
    attribution.disown(login.cluster, [login.user_id])


@receiver(supervisor_corrected)
def move_usage(user: User, wrong: User, **kwargs: Any) -> None:
    attribution.correct_supervisors([(user.pk, wrong.pk)])


@receiver(recalling)
def recall_use(login: Login, work: Work, **kwargs: Any) -> Use | None:
    return earlier_runs.use_of(login, work)
