"""What this app does when `accounts` speaks."""

import logging
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.dispatch import receiver
from django.utils.translation import gettext as _

from accounts import signals
from accounts.approvals import login_names
from accounts.models import Membership, User
from clusters.access import closures, grants, joining, ownership
from clusters.access.logins import check_again, grant_logins, want_logins
from clusters.access.name_service import name_exists
from clusters.connections import operator_shell, request_shell
from clusters.models import Cluster, Identity, Login
from clusters.shell import ClusterError

logger = logging.getLogger(__name__)


@receiver(signals.admitted)
def create_logins(user: User, **kwargs: Any) -> None:
    want_logins(user)


@receiver(signals.login_granted)
def create_granted_logins(user: User, name: str, **kwargs: Any) -> None:
    grant_logins(user, name)


@receiver(signals.access_changed)
def reconcile(user: User, **kwargs: Any) -> None:
    check_again(user)


@receiver(signals.membership_ended)
def take_ungranted_access(membership: Membership, **kwargs: Any) -> None:
    grants.take_ungranted(membership)


@receiver(signals.closed)
def see_closure_through(user: User, actor: User | None, cancel_jobs: bool, **kwargs: Any) -> None:
    closures.begin(user, actor, cancel_jobs=cancel_jobs)


@receiver(signals.directory_named)
def take_the_directorys_word(user: User, logins: list[str], uid: int | None, **kwargs: Any) -> None:
    ownership.prove_by_directory(user, logins, uid)


@receiver(signals.directory_visited)
def find_imported_person(logins: list[str], addresses: list[str], uid: int | None, **kwargs: Any) -> User | None:
    return joining.enter_by_directory(logins, addresses, uid)


@receiver(signals.vet_login_name)
def refuse_existing_name(name: str, **kwargs: Any) -> None:
    """Asked live, because a directory such as LDAP answers for a name but may not list them all."""
    if Login.objects.filter(name=name).exists():
        raise login_names.taken(name)
    for cluster in Cluster.objects.taking_logins():
        if cluster.last_poll.error:
            continue  # The form must not wait for a cluster that hangs. Provisioning checks the name again.
        try:
            with request_shell(cluster, operator_shell(cluster)) as shell:
                if name_exists(shell, name):
                    raise login_names.taken(name)
        except ClusterError as error:
            logger.info("Provisioning will have to check the login %s on %s: %s", name, cluster.slug, error)


@receiver(signals.vet_sign_up)
def close_sign_up_on_a_shared_login(**kwargs: Any) -> None:
    if not settings.PORTAL_DEMO and Cluster.objects.taking_logins().filter(identity=Identity.SHARED).exists():
        raise PermissionDenied(_("This portal takes no requests for accounts, because all its users share one login."))
