"""The exact lines that a cluster's root runs to let the portal in. Each is safe to run again."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from django.utils.translation import gettext as _

from clusters.models import Cluster, Identity, ProjectPartition
from clusters.schedulers.values import Restriction

GROUP = "portal-users"
CA_FILE = "/etc/ssh/cluster-portal-ca.pub"
HELPER = "/usr/local/sbin/cluster-portal-helper"
UID_RANGE = {"uid_min": 20000, "uid_max": 29999}
FOLDERS = {"root": "/projects", "group_prefix": "project-", "gid_min": 30000, "gid_max": 30999}


class Step(NamedTuple):
    words: str
    lines: str


def steps(cluster: Cluster) -> list[Step]:
    """Every name in them has passed a pattern that leaves nothing for a shell to expand."""
    found = [_operator(cluster)]
    if not (cluster.is_read_only or cluster.is_shared):
        found += [*_sshd(cluster), *_helper(cluster), *_scheduler(cluster)]
    return [Step(step.words, step.lines.strip()) for step in found]


def _operator(cluster: Cluster) -> Step:
    name, key = cluster.operator, cluster.operator_public_key
    words = (
        _("Let the portal log in as %s. If that is your own login, run only the two lines before END, as yourself.")
        % name
    )
    if cluster.is_shared and not cluster.is_read_only:
        words += " " + _("Everyone who has a login in the portal can then do all that this account can.")
    if cluster.jump_host:
        words += " " + _("Add the same key for %(user)s on %(host)s.") % {
            "user": cluster.jump_user or name,
            "host": cluster.jump_host,
        }
    return Step(
        words,
        f"""
id {name} >/dev/null 2>&1 || useradd --create-home --shell /bin/bash --password '*' {name}
su {name} -s /bin/sh <<'END'
umask 077; cd ~{name}; mkdir -p .ssh; key='{key}'
grep -qsF "$key" .ssh/authorized_keys || printf '\\n%s cluster-portal-operator\\n' "$key" >>.ssh/authorized_keys
END
""",
    )


def _sshd(cluster: Cluster) -> Iterator[Step]:
    if cluster.identity == Identity.CERTIFICATE:
        jump = f", through {cluster.jump_host} port {cluster.jump_port}" if cluster.jump_host else ""
        yield Step(
            _("Trust the portal's certificates for one group alone. Outside the Match block they open any account."),
            f"""
# Go on only if this is the cluster and its operator: {cluster.operator} at {cluster.host} port {cluster.port}{jump}
getent group {GROUP} >/dev/null || groupadd {GROUP}
echo '{cluster.ca_public_key} cluster-portal-ca' >{CA_FILE}
grep -q {CA_FILE} /etc/ssh/sshd_config ||
    printf '\\nMatch Group {GROUP}\\n    TrustedUserCAKeys {CA_FILE}\\n' >>/etc/ssh/sshd_config
/usr/sbin/sshd -t && kill -HUP "$(cat /run/sshd.pid)"
""",
        )


def _helper(cluster: Cluster) -> Iterator[Step]:
    if cluster.helper and cluster.helper_needs_sudo:
        tool = cluster.dialect.access_tool
        has_tool = cluster.keeps_history or not cluster.dialect.has_accounts  # Accounts need an accounting database.
        groups = sorted(
            {
                project_partition.group
                for project_partition in cluster.project_partitions.all()
                if project_partition.group
            }
        )
        config = json.dumps({"group": GROUP, "groups": groups, **UID_RANGE, tool: "%s" if has_tool else None})
        reminder = f"# A helper.json that was there is left as it is. Its groups must include: {' '.join(groups)}"
        yield Step(
            _("Copy the helper to the folder that you are in, then install it. It gives out uids from 20000 to 29999."),
            f"""
getent group {GROUP} >/dev/null || groupadd {GROUP}
install -m 755 cluster-portal-helper {cluster.helper}
install -d -m 755 /etc/cluster-portal
[ -e /etc/cluster-portal/helper.json ] || (umask 022; printf '{config}' \\
    "$(command -v {tool})" >/etc/cluster-portal/helper.json)
echo '{cluster.operator} ALL=(root) NOPASSWD: {cluster.helper} ""' |
    install -m 440 /dev/stdin /etc/sudoers.d/cluster-portal
# To let projects have shared folders, make a root for them on a disk that all nodes mount. Then add to helper.json:
#   "project_folders": {json.dumps(FOLDERS)}
{reminder if groups else ""}
""",
        )


def _scheduler(cluster: Cluster) -> Iterator[Step]:
    ways: dict[str, list[ProjectPartition]] = defaultdict(list)
    for project_partition in cluster.project_partitions.all():
        ways[project_partition.name].append(project_partition)
    named = [
        cluster.default_account,
        *(row.account for rows in ways.values() for row in rows),
        *(account.name for account in cluster.project_accounts.own()),
    ]
    accounts = list(dict.fromkeys(filter(None, named)))
    restricted = [
        Restriction(name, _listed(row.account for row in rows), _listed(row.group for row in rows))
        for name, rows in ways.items()
    ]
    if lines := cluster.dialect.access_setup(cluster.operator, accounts, restricted):
        yield Step(str(cluster.terms.access_setup), "\n".join(lines))


def _listed(names: Iterable[str]) -> str:
    """Those of all the projects that share a partition."""
    return ",".join(dict.fromkeys(filter(None, names)))
