"""Which accounts the helper may touch."""

import functools
import os
import pwd
import re
from typing import Callable, Set

from .system import Json, Refused, run


@functools.lru_cache(maxsize=1)
def slurm_administrators(sacctmgr: str) -> Set[str]:
    rows = run(sacctmgr, "--noheader", "--parsable2", "show", "user", "format=User,AdminLevel")
    return {row.split("|")[0] for row in rows.splitlines() if not row.endswith("|None")}


@functools.lru_cache(maxsize=1)
def pbs_administrators(qmgr: str) -> Set[str]:
    rows = re.findall(r"^set server (?:managers|operators) \+?= (.*)", run(qmgr, "-c", "print server"), re.MULTILINE)
    return {entry.strip('"+ ').partition("@")[0] for row in rows for entry in row.split(",")}


@functools.lru_cache(maxsize=1)
def sudo_rules(name: str) -> Set[str]:
    listing = run("sudo", "--list", "--other-user", name).partition("may run the following commands")[2]
    return {line.strip() for line in listing.splitlines()[1:] if line.strip()}


def is_protected(config: Json, name: str) -> bool:
    return name == os.environ.get("SUDO_USER") or name in config.get("protected", [])


def may_sudo(config: Json, name: str) -> bool:
    return bool(sudo_rules(name) - set(config.get("harmless_sudo_rules", [])))


def administers_scheduler(config: Json, name: str) -> bool:
    # A configuration must name qmgr, or else say whether there is a sacctmgr.
    if "qmgr" in config:
        return name in pbs_administrators(config["qmgr"])
    return bool(config["sacctmgr"]) and name in slurm_administrators(config["sacctmgr"])


def power_of(config: Json, name: str, *, asks_scheduler: bool) -> str:
    if is_protected(config, name):
        return "protected"
    if may_sudo(config, name):
        return "sudo"
    return "scheduler" if asks_scheduler and administers_scheduler(config, name) else ""


def require_in_range(config: Json, account: pwd.struct_passwd) -> None:
    name = account.pw_name
    if not config["uid_min"] <= account.pw_uid <= config["uid_max"]:
        raise Refused(f"the uid of {name} is outside the range that the portal may touch")
    if is_protected(config, name):
        raise Refused(f"{name} is a protected account")


def require_no_sudo(config: Json, account: pwd.struct_passwd) -> None:
    require_in_range(config, account)
    if may_sudo(config, account.pw_name):
        raise Refused(f"{account.pw_name} may use sudo")


def require_ordinary(config: Json, account: pwd.struct_passwd) -> None:
    """Whoever holds the portal's keys can become this account, so it must have no powers."""
    require_no_sudo(config, account)
    if administers_scheduler(config, account.pw_name):
        raise Refused(f"{account.pw_name} is a scheduler administrator")


def passes(guard: Callable[[Json, pwd.struct_passwd], None], config: Json, account: pwd.struct_passwd) -> bool:
    try:
        guard(config, account)
    except Refused:
        return False
    return True
