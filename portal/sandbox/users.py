"""The Unix users of a sandbox run as root. They exist only in its private mount namespace."""

import json
import os
import shutil
import socket
from pathlib import Path

from clusters.setup.helper_archive import helper_archive
from portal.sandbox.configuration import make_folder, render, write
from portal.sandbox.layout import PATH, Layout

CA_GROUP = "portal-users"
OPERATOR_UID, FIRST_UID, LAST_UID = 42000, 42100, 59999
PROJECT_GROUPS = {"group_prefix": "project-", "gid_min": 41500, "gid_max": 41999}

# An overlay on the whole of /etc lets useradd replace its files and leaves the host's unchanged.
# The shell stays, as the namespace's first process, to collect those that have lost their parents.
HOLD_NAMESPACE = """
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$1/ns/etc,workdir=$1/ns/work" /etc
mount --bind "$1/home" /home
mount --bind "$1/ns/run" /run
[ ! -d "$1/ns/sbin" ] || mount --bind "$1/ns/sbin" /usr/local/sbin
# Logins are recorded by uid and by name, which other sandboxes give to other people.
for log in lastlog wtmp; do
  [ ! -f /var/log/$log ] || { touch "$1/ns/$log" && mount --bind "$1/ns/$log" /var/log/$log; }
done
touch "$1/run/namespace.ready"
trap exit TERM
sleep infinity & wait
"""


def write_users(layout: Layout) -> None:
    """Start from the host's users, without their passwords or sudo rights, and add the operator."""
    for name in ("ns", "ns/work", "ns/run", "ns/run/sshd", "ns/etc", "ns/etc/slurm", "ns/etc/cluster-portal"):
        make_folder(layout.root / name)
    etc, operator = layout.root / "ns/etc", layout.operator

    users, groups = _host_entries("passwd", operator), _host_entries("group", operator)
    if layout.prepared:
        users += [f"{operator}:x:{OPERATOR_UID}:{OPERATOR_UID}::/home/{operator}:/bin/bash"]
        groups += [f"{operator}:x:{OPERATOR_UID}:", f"{CA_GROUP}:x:{OPERATOR_UID + 1}:"]
    write(etc / "passwd", "".join(f"{line}\n" for line in users))
    write(etc / "group", "".join(f"{line}\n" for line in groups))
    write(etc / "shadow", "".join(f"{line.partition(':')[0]}:*:::::::\n" for line in users), 0o600)
    write(etc / "gshadow", "".join(f"{line.partition(':')[0]}:*::\n" for line in groups), 0o600)
    (etc / "slurm/slurm.conf").symlink_to(layout.root / "etc/slurm.conf")
    if not layout.prepared:
        write(etc / "sudoers", "root ALL=(ALL) ALL\n@includedir /etc/sudoers.d\n", 0o440)
        make_folder(layout.root / "ns/sbin")
        make_folder(etc / "ssh")
        for name, mode in {"key": 0o600, "key.pub": 0o644}.items():
            write(etc / f"ssh/ssh_host_ed25519_{name}", (layout.root / f"etc/host_{name}").read_text(), mode)
        write(etc / "ssh/sshd_config", render("sshd_config", layout).replace("PidFile none\n", ""))
        return
    write(etc / "sudoers", f'root ALL=(ALL) ALL\n{operator} ALL=(root) NOPASSWD: {layout.helper} ""\n', 0o440)
    make_folder(layout.root / "home" / operator, 0o700)
    os.chown(layout.root / "home" / operator, OPERATOR_UID, OPERATOR_UID)


def write_helper_and_hosts(layout: Layout) -> None:
    """Written at every start, so that both follow the portal's code and the host's name."""
    etc = layout.root / "ns/etc"
    write(etc / "hosts", f"127.0.0.1 localhost {socket.gethostname()} {layout.host_name}\n")
    if not layout.prepared:
        return
    sacctmgr = shutil.which("sacctmgr", path=PATH) if layout.accounting else None
    config: dict[str, object] = {"group": CA_GROUP, "uid_min": FIRST_UID, "uid_max": LAST_UID, "sacctmgr": sacctmgr}
    config["state_dir"] = str(layout.root / "state/helper")  # The usual one would be the host's.
    make_folder(layout.root / "projects")
    config["project_folders"] = {"root": str(layout.root / "projects"), **PROJECT_GROUPS}
    write(etc / "cluster-portal/helper.json", json.dumps(config))
    layout.helper.write_bytes(helper_archive())
    layout.helper.chmod(0o755)


def _host_entries(database: str, operator: str) -> list[str]:
    # The host's own people are left out, so that their names are free in the sandbox.
    entries = [line.split(":") for line in Path("/etc", database).read_text().splitlines() if line.count(":") > 2]
    return [
        ":".join(fields)
        for fields in entries
        if fields[2].isdigit() and not 1000 <= int(fields[2]) <= LAST_UID and fields[0] not in (operator, CA_GROUP)
    ]
