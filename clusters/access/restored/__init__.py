"""Stands in for reconciliation on a cluster whose restore has not been reviewed.

1. Forget what the backup believed was applied (`comparison.py`).
2. Close the accounts that were closed after the restore, and change nothing else (`closing.py`).
3. Read the cluster once (`unix_state.py`, `saved_limits.py`), and note in each login what it really has.

`portal.review` turns those notes into items for staff, and then calls `release`.
"""

from django.db import transaction

from accounts.mail.outbox import queue_mail
from accounts.models import Restore, User
from clusters.access.restored import closing, comparison
from clusters.models import Cluster, Routine
from clusters.routines import request_run

AT_REST_SECONDS = 300
WHILE_CLOSING_SECONDS = 5


def stand_in(cluster: Cluster) -> float:
    comparison.forget(cluster)
    is_unfinished = closing.close_new(cluster)
    if not cluster.compared_at:
        comparison.compare(cluster)
        is_unfinished = closing.close_new(cluster)  # It may have found their accounts only now.
        _tell_of_a_latecomer(cluster)
    return WHILE_CLOSING_SECONDS if is_unfinished else AT_REST_SECONDS


@transaction.atomic
def compare_again() -> None:
    for cluster in Cluster.objects.awaiting_review():
        Cluster.objects.filter(pk=cluster.pk).update(compared_at=None)
        cluster.routines.filter(name=Routine.ACCESS).update(error="")
        request_run(cluster, Routine.ACCESS)


def release(cluster: Cluster) -> None:
    """In the review's transaction."""
    Cluster.objects.filter(pk=cluster.pk).update(restored_at=None, compared_at=None)
    cluster.logins.update(found=None)
    for name in {Routine.ACCESS, Routine.DRIFT, *cluster.routines.values_list("name", flat=True)}:
        request_run(cluster, name)


def _tell_of_a_latecomer(cluster: Cluster) -> None:
    """The review has gone on without this cluster, so nobody may be watching for it."""
    has_failed = cluster.routines.filter(name=Routine.ACCESS, failures__gt=0).exists()
    if has_failed and not Restore.waiting():
        for person in User.objects.staff():
            queue_mail(person.email, "clusters/mail/compared.txt", cluster=cluster)
