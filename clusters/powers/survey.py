"""Looks for elevated privileges in many accounts at once, without logging in as any of them."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from django.utils import timezone

from clusters.access import name_service
from clusters.connections import disconnect, operator_shell
from clusters.models import Cluster, Identity, Login
from clusters.models.cluster import validate_unix_name
from clusters.powers import gate
from clusters.powers.finding import Finder, Found
from clusters.setup.instructions import GROUP
from clusters.shell import ClusterError


def check(cluster: Cluster, logins: Sequence[Login], others: Collection[str] = ()) -> Found:
    """Gives those that have any. The logins among them leave the CA. Raises ClusterError."""
    began, names = timezone.now(), sorted({login.name for login in logins}.union(others))
    found = Finder(cluster, operator_shell(cluster)).of_many(names) if names else {}
    for login in logins:
        if login.name in found:
            gate.note(login, found[login.name], began)
        if found.get(login.name):
            disconnect(login)
    return {name: power for name, power in found.items() if power}


def check_ahead(logins: Sequence[Login]) -> None:
    """Saves a check for each of those that are about to be used. If it fails, each has its own."""
    due = [login for login in logins if login.must_be_ordinary and not gate.is_cleared(login)]
    if len(due) > 1 and due[0].cluster.helper:
        with suppress(ClusterError):
            check(due[0].cluster, due)


def sweep(cluster: Cluster, at_most: int | None = None) -> Found:
    """Checks everyone, and gives those with elevated privileges whom the CA still opens, known to the portal or not."""
    if cluster.is_shared or cluster.is_read_only:
        return {}
    present = list(cluster.logins.filter(state__in=[Login.State.EXISTS, Login.State.READY]))
    watched = [login for login in present if login.is_proven and login.must_be_ordinary]
    joined = {login.name for login in present if login.applied.get("join")} | _members(cluster)
    # The operator has a finding of its own in `doctor`.
    others = sorted(joined - {login.name for login in watched} - {cluster.operator})
    found = check(cluster, watched[:at_most], others[:at_most])
    # With no helper, only their own login could show some of these, and the portal no longer uses it.
    found = {login.name: login.power for login in present if login.power} | found
    return {name: power for name, power in found.items() if name in joined}


def _members(cluster: Cluster) -> set[str]:
    if cluster.identity != Identity.CERTIFICATE:
        return set()
    members = name_service.group_members(operator_shell(cluster), [GROUP]).get(GROUP, set())
    return {name for name in members if re.match(validate_unix_name.regex, name)}
