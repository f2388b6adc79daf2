"""Taking a cluster out of use, bringing it back, and removing one that was never used.

`is_retired` is a key like any other, so `settings.save_cluster` does the work, for a site file too.
"""

from django.db import transaction
from django.db.models import ProtectedError
from django.utils.translation import gettext as _

from accounts.audit.changes import record_deletion
from accounts.models import User
from clusters.models import Cluster, Login
from clusters.setup.settings import save_cluster
from core.errors import Conflict
from core.staff import require_staff


def retire(cluster: Cluster, actor: User, *, is_switched_off: bool = False) -> None:
    _save(cluster, actor, is_retired=True, is_switched_off=is_switched_off)


def bring_back(cluster: Cluster, actor: User) -> None:
    _save(cluster, actor, is_retired=False, is_switched_off=False)


@transaction.atomic
def _save(cluster: Cluster, actor: User, *, is_retired: bool, is_switched_off: bool) -> None:
    require_staff(actor)
    cluster.refresh_from_db(from_queryset=Cluster.objects.select_for_update())
    cluster.is_retired, cluster.is_switched_off = is_retired, is_switched_off
    save_cluster(cluster, actor)


def why_it_must_stay(cluster: Cluster) -> str:
    """Empty if it can be removed."""
    if _real_logins(cluster):
        return _("People have accounts on it.")
    if cluster.project_partitions.exists():
        return _("A project owns one of its partitions.")
    if cluster.project_accounts.own().exists():
        return _("A project has an account on it.")
    if cluster.interventions.exists():
        return _("Staff have changed its jobs or nodes from the portal.")
    return ""


def _real_logins(cluster: Cluster) -> list[Login]:
    """All but those that were only wanted: no request to make them has been sent, or put on the checklist."""
    return [login for login in cluster.logins.all() if not login.is_unused or login.applied or login.for_staff]


@transaction.atomic
def remove(cluster: Cluster, actor: User) -> None:
    """Its settings, its snapshot and the portal's keys for it go too. Nothing changes on the cluster itself."""
    require_staff(actor)
    cluster.refresh_from_db(from_queryset=Cluster.objects.select_for_update())
    refusal = _("%s is in use, so it cannot be removed. Retire it instead.") % cluster
    if reason := why_it_must_stay(cluster):
        raise Conflict(f"{refusal} {reason}")
    record_deletion(actor, cluster)
    try:
        cluster.logins.all().delete()
        cluster.project_accounts.all().delete()
        cluster.delete()
    except ProtectedError:
        raise Conflict(refusal) from None
