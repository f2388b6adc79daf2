"""The first step: every wanted login gets its Unix account, or is found taken."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Q

from accounts import admission
from accounts.models import AuditEvent
from clusters.access import helper
from clusters.access.progress import advance, note_problem
from clusters.models import Cluster, Identity, Login
from clusters.shell import ClusterError, Command, Shell, bash

BATCH = 50

# getent exits 2 for "no such entry", and asks LDAP as well as the files.
NAME_EXISTS = 'getent passwd "$1" >/dev/null || getent group "$1" >/dev/null'


def name_exists(shell: Shell, name: str) -> bool:
    return shell.run(Command(bash(NAME_EXISTS, name), login_shell=False)).status == 0


def create_accounts(cluster: Cluster, scheduler_users: Collection[str]) -> None:
    for_helper = []
    for login in cluster.logins.filter(Q(state=Login.State.WANTED) | Q(identity_changed=True)).select_related("user"):
        if cluster.is_shared:
            advance(login, Login.State.EXISTS, identity_changed=False)
        elif login.is_to_be_created and login.name in scheduler_users:
            # A departed user's associations would pass to whoever got their name.
            advance(login, Login.State.TAKEN, AuditEvent.Action.LOGIN_TAKEN)
        elif cluster.helper and (
            login.is_to_be_created or login.identity_changed or login.identity == Identity.CERTIFICATE
        ):
            for_helper.append(login)
        elif login.is_to_be_created:
            note_problem(login, "This cluster has no provisioning helper: an administrator must link an account.")
        else:
            advance(login, Login.State.EXISTS, identity_changed=False)
    for start in range(0, len(for_helper), BATCH):
        _provision(cluster, for_helper[start : start + BATCH])
    _return_taken_names(cluster)


def _provision(cluster: Cluster, logins: list[Login]) -> None:
    try:
        answers = helper.provision(cluster, logins)
    except ClusterError as error:
        answers = [helper.Answer("failed", message=str(error))] * len(logins)
    for login, answer in zip(logins, answers, strict=True):
        if answer.status == "ok":
            action = AuditEvent.Action.LOGIN_CREATED if login.is_to_be_created else None
            advance(login, Login.State.EXISTS, action, uid=answer.uid, identity_changed=False)
        elif answer.status == "taken" and not login.exists:
            advance(login, Login.State.TAKEN, AuditEvent.Action.LOGIN_TAKEN, problem=answer.message)
        else:
            note_problem(login, answer.message)


@transaction.atomic
def _return_taken_names(cluster: Cluster) -> None:
    for login in cluster.logins.filter(state=Login.State.TAKEN).select_for_update():
        admission.return_login(login.user)
