"""Puts people's keys into accounts that no helper writes to, by logging in as them."""

from collections import defaultdict

from accounts.models import AuditEvent, SshKey
from clusters.access.progress import advance, note_problem
from clusters.access.turns import Turn
from clusters.connections import shell_of
from clusters.models import Cluster, Login
from clusters.shell import ClusterError, Command, CommandFailed, Shell, bash

# The lines that end in the mark are the portal's. A link is followed, so that it stays a link.
REPLACE_MARKED = """
set -e; umask 077; mkdir -p ~/.ssh
file=$(readlink -f ~/.ssh/authorized_keys)
[ -e "$file" ] || : >"$file"
[ -f "$file" ] || { echo "$file is not a regular file" >&2; exit 1; }
draft=$(mktemp "$file.XXXXXX"); trap 'rm -f "$draft"' EXIT
grep -av ' cluster-portal$' "$file" >"$draft" || [ $? = 1 ]
cat >>"$draft"
mv "$draft" "$file"
"""


def write_keys(cluster: Cluster, turn: Turn) -> None:
    keys: dict[int, list[str]] = defaultdict(list)
    for user_id, key in SshKey.objects.values_list("user_id", "key"):
        keys[user_id].append(key)
    logins = cluster.logins.filter(state=Login.State.READY, user__is_active=True)
    without_helper = turn.among(logins.exclude(origin=Login.Origin.CREATED, power="") if cluster.helper else logins)
    for [login] in turn.slices([login for login in without_helper if keys[login.user_id] != login.written_keys], 1):
        try:
            replace_keys(shell_of(login), keys[login.user_id])
        except ClusterError as error:
            note_problem(login, error)
        else:
            advance(login, login.state, AuditEvent.Action.LOGIN_UPDATED, "keys", written_keys=keys[login.user_id])


def replace_keys(shell: Shell, keys: list[str]) -> None:
    lines = "".join(f"{key} cluster-portal\n" for key in keys)
    if (result := shell.run(Command(bash(REPLACE_MARKED), lines, login_shell=False))).status:
        raise CommandFailed(f"Your keys could not be written: {result.message}")
