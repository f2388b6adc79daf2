"""What each Unix account should be like, in the words of the provisioning protocol (docs/provisioning.md)."""

from collections import defaultdict
from typing import Any

from accounts.models import SshKey
from clusters.models import Cluster, Grant, Identity, Login

AccountSpec = dict[str, Any]

IN_DOUBT = "in_doubt"
"""A key of `Login.applied`: a later request was sent, and any part of it may have been carried out."""
LOCK_IN_DOUBT = "lock"
"""Its value, if that request was to lock the account."""


def unmet_specs(cluster: Cluster) -> dict[Login, AccountSpec]:
    """From the database alone, in three queries."""
    keys: dict[int, list[str]] = defaultdict(list)
    for user_id, key in SshKey.objects.values_list("user_id", "key"):
        keys[user_id].append(key)
    groups: dict[object, dict[str, bool]] = defaultdict(dict)
    for grant in Grant.objects.filter(login__cluster=cluster, is_group=True):
        groups[grant.login_id][grant.account] = not grant.is_leaving
    logins = cluster.logins.exclude(state=Login.State.TAKEN).select_related("user")
    specs = {login: _spec(login, keys[login.user_id], groups[login.pk]) for login in logins}
    return {login: spec for login, spec in specs.items() if _is_unmet(login, spec)}


def untouched(name: str) -> AccountSpec:
    """That of an open account that is linked and unproven. It asks for no change."""
    return {"action": "link", "name": name, "join": None, "locked": False, "groups": {}}


def _is_unmet(login: Login, spec: AccountSpec) -> bool:
    if login.for_staff or IN_DOUBT in login.applied or (login.needs_tag_check and login.is_open):
        return True
    return spec != login.applied if login.exists else login.user.is_active


def _spec(login: Login, keys: list[str], groups: dict[str, bool]) -> AccountSpec:
    spec = {
        "action": "link",
        "name": login.name,
        "join": _join(login),
        "locked": not login.is_open,
        "groups": groups,
    }
    if login.origin == Login.Origin.LINKED:
        return spec
    own = [login.public_key] if login.identity == Identity.KEY and not login.power else []
    # To an account with elevated privileges the helper adds none of these, but it removes any other.
    keys = (keys if login.cluster.helper else []) + own
    return spec | {"action": "create", "tag": str(login.pk), "full_name": login.user.name, "keys": keys}


def _join(login: Login) -> bool | None:
    if login.is_proven:
        return login.identity == Identity.CERTIFICATE
    # The portal takes out only an account that it put in, and only once it has removed its keys from it.
    before: bool | None = login.applied.get("join")
    return before if before is None or login.proof == Login.Proof.DOUBTED else False
