"""A sandbox's accounting database, and what is first put in it."""

import subprocess

from portal.sandbox.configuration import write
from portal.sandbox.history import accounts
from portal.sandbox.layout import Layout, Profile, SandboxError

DEFAULT_ACCOUNT = "general"
SHORT_QOS = "add qos short MaxWall=00:30:00 MaxTRESPerUser=cpu=8 Flags=DenyOnLimit"


def install_database(layout: Layout) -> None:
    done = subprocess.run(
        [
            "mariadb-install-db",
            "--no-defaults",
            f"--datadir={layout.root}/db",
            f"--tmpdir={layout.root}/run",  # In a shared one, MariaDB deletes another server's files.
            "--innodb-log-file-size=16M",
            "--innodb-flush-log-at-trx-commit=0",
            "--skip-test-db",
            "--skip-name-resolve",
            "--force",
        ],
        env=layout.environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SandboxError(f"mariadb-install-db failed:\n{done.stdout}{done.stderr}")


def first_steps(layout: Layout) -> list[str]:
    """Each is the arguments of one sacctmgr command."""
    steps = ["add cluster sandbox"]
    if layout.profile == Profile.HISTORY:
        steps += _history(layout)
    elif layout.prepared:
        steps += [SHORT_QOS, f"add account {DEFAULT_ACCOUNT},astro QOS=normal,short DefaultQOS=normal"]
    if layout.prepared:
        steps.append(f"add user {layout.operator} account={DEFAULT_ACCOUNT} adminlevel=operator")
    if layout.prepared and not layout.several_users:
        steps.append(f"add user {layout.operator} account=astro")
    return steps


def _history(layout: Layout) -> list[str]:
    dump = layout.root / "etc/accounts.cfg"
    write(dump, accounts.dump("sandbox"), 0o600)
    return [SHORT_QOS, *(f"add qos {name} {limits}" for name, limits in accounts.QOS.items()), f"load {dump}"]
