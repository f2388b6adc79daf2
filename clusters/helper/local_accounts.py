#!/usr/bin/python3 -I
"""Cluster Portal's provisioning helper for local Unix accounts.

The portal's operator login runs this file as root through sudo, so it trusts nothing it is sent.
It takes no arguments. Standard input is a JSON list of requests, and standard output a list of
answers in the same order:

    {"action": "create", "name": "ada", "tag": UUID, "full_name": "...", "keys": [...], "join": true}
    {"action": "join" | "leave", "name": "ada"}

    {"status": "ok", "uid": 20001}
    {"status": "taken" | "refused" | "failed", "message": "..."}

Every action is safe to repeat. It needs only the standard library of Python 3.6.
"""

import functools
import grp
import json
import os
import pwd
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, Dict, List, Set

CONFIG = Path("/etc/cluster-portal/helper.json")
MAX_INPUT_BYTES = 16 * 1024 * 1024
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C"}
KEY_MARK = b" cluster-portal"

NAME = r"[a-z][a-z0-9_-]{1,31}"
EXISTING_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}"
TAG = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
KEY = r"(ssh|ecdsa|sk)-[a-z0-9@.-]+ [A-Za-z0-9+/]+={0,2}"

Json = Dict[str, Any]


class Refused(Exception):
    status = "refused"


class Taken(Refused):
    status = "taken"


def run(*argv: str) -> str:
    words = [word.encode() for word in argv]  # Python 3.6 would use the locale's encoding, which may be ASCII.
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=ENVIRONMENT, timeout=60
    )
    output = done.stdout.decode(errors="replace")
    if done.returncode:
        raise OSError(f"{argv[0]} failed: {output.strip()}")
    return output


def checked(value: Any, pattern: str, what: str) -> str:
    if not isinstance(value, str) or not re.fullmatch(pattern, value):
        raise Refused(f"not a valid {what}")
    return value


def exists(lookup: Any, name: str) -> bool:
    try:
        lookup(name)
    except KeyError:
        return False
    return True


@functools.lru_cache(maxsize=1)
def slurm_administrators(sacctmgr: str) -> Set[str]:
    rows = run(sacctmgr, "--noheader", "--parsable2", "show", "user", "format=User,AdminLevel")
    return {row.split("|")[0] for row in rows.splitlines() if not row.endswith("|None")}


@functools.lru_cache(maxsize=1)
def pbs_administrators(qmgr: str) -> Set[str]:
    rows = re.findall(r"^set server (?:managers|operators) \+?= (.*)", run(qmgr, "-c", "print server"), re.MULTILINE)
    return {entry.strip('"+ ').partition("@")[0] for row in rows for entry in row.split(",")}


def sudo_rules(name: str) -> Set[str]:
    listing = run("sudo", "--list", "--other-user", name).partition("may run the following commands")[2]
    return {line.strip() for line in listing.splitlines()[1:] if line.strip()}


def require_ordinary(config: Json, account: pwd.struct_passwd) -> None:
    """Whoever holds the portal's keys can become this account, so it must have no powers."""
    name = account.pw_name
    if not config["uid_min"] <= account.pw_uid <= config["uid_max"]:
        raise Refused(f"the uid of {name} is outside the range that the portal may touch")
    if name == os.environ.get("SUDO_USER") or name in config.get("protected", []):
        raise Refused(f"{name} is a protected account")
    if sudo_rules(name) - set(config.get("harmless_sudo_rules", [])):
        raise Refused(f"{name} may use sudo")
    # A configuration must name qmgr, or else say whether there is a sacctmgr.
    if "qmgr" in config:
        administrators = pbs_administrators(config["qmgr"])
    else:
        administrators = slurm_administrators(config["sacctmgr"]) if config["sacctmgr"] else set()
    if name in administrators:
        raise Refused(f"{name} is a scheduler administrator")


def set_membership(config: Json, name: str, member: bool) -> None:
    if (name in grp.getgrnam(config["group"]).gr_mem) != member:
        run("gpasswd", "--add" if member else "--delete", name, config["group"])


def add_account(config: Json, name: str, tag: str, full_name: str) -> None:
    home = Path(config.get("home_base", "/home"), name)
    if exists(grp.getgrnam, name) or os.path.lexists(str(home)):
        raise Taken(f"a group or a home named {name} already exists")
    # The tag is in the last GECOS field, which an ordinary user cannot change with chfn.
    gecos = "".join(c for c in full_name if c.isprintable() and c not in ":,=&")[:60] + ",,,," + tag
    settings = {"UID_MIN": config["uid_min"], "UID_MAX": config["uid_max"], "UMASK": "077", "HOME_MODE": "0700"}
    run(
        "useradd",
        *[f"--key={key}={value}" for key, value in settings.items()],
        "--user-group",
        "--create-home",
        "--no-log-init",
        f"--home-dir={home}",
        f"--shell={config.get('shell', '/bin/bash')}",
        "--password=*",  # The default, "!", also blocks keys where sshd runs without PAM.
        f"--comment={gecos}",
        name,
    )
    try:
        require_ordinary(config, pwd.getpwnam(name))
    except Refused as refusal:  # sudo answers only for an account that exists.
        run("userdel", "--remove", name)
        raise Taken(str(refusal)) from None


def write_keys(home: Path, keys: List[str]) -> None:
    """Replace the lines that carry the portal's mark, and leave those added by hand."""
    path = home / ".ssh" / "authorized_keys"
    if path.exists() and not path.is_file():
        raise OSError("not a regular file")
    before = path.read_bytes().splitlines() if path.exists() else []
    after = [line for line in before if not line.endswith(KEY_MARK)] + [k.encode() + KEY_MARK for k in keys]
    if sorted(after) != sorted(before):
        os.umask(0o077)
        path.parent.mkdir(exist_ok=True)
        draft = path.with_suffix(".new")
        draft.write_bytes(b"".join(line + b"\n" for line in after))
        draft.replace(path)


def write_keys_as_owner(account: pwd.struct_passwd, keys: List[str]) -> None:
    """As the owner, a symbolic link planted in the home leads nowhere they could not already go."""
    child = os.fork()
    if child == 0:
        try:
            os.setgroups([])
            os.setgid(account.pw_gid)
            os.setuid(account.pw_uid)
            write_keys(Path(account.pw_dir), keys)
            os._exit(0)
        finally:
            os._exit(1)
    if os.waitpid(child, 0)[1]:
        raise OSError(f"could not write {account.pw_dir}/.ssh/authorized_keys")


def create(config: Json, request: Json) -> int:
    name = checked(request["name"], NAME, "login name")
    tag = "cluster-portal=" + checked(request["tag"], TAG, "tag")
    keys = [checked(key, KEY, "public key") for key in request["keys"]]
    if not exists(pwd.getpwnam, name):
        add_account(config, name, tag, str(request["full_name"]))
    account = pwd.getpwnam(name)
    if account.pw_gecos.split(",")[4:] != [tag]:
        raise Taken(f"an account named {name} already exists")
    if not request["join"]:
        set_membership(config, name, False)
    try:
        require_ordinary(config, account)
    except Refused:
        if request["join"]:
            raise
        return account.pw_uid  # It has gained powers since it was made: only its owner may add a key now.
    set_membership(config, name, bool(request["join"]))
    write_keys_as_owner(account, keys)
    return account.pw_uid


def existing_account(request: Json) -> pwd.struct_passwd:
    name = checked(request["name"], EXISTING_NAME, "login name")
    if not exists(pwd.getpwnam, name):
        raise Refused(f"there is no account named {name}")
    return pwd.getpwnam(name)


def join(config: Json, request: Json) -> int:
    account = existing_account(request)
    require_ordinary(config, account)
    set_membership(config, account.pw_name, True)
    return account.pw_uid


def leave(config: Json, request: Json) -> int:
    account = existing_account(request)
    set_membership(config, account.pw_name, False)
    return account.pw_uid


def answer(config: Json, request: Json) -> Json:
    try:
        action = {"create": create, "join": join, "leave": leave}[request["action"]]
        return {"status": "ok", "uid": action(config, request)}
    except Refused as refusal:
        return {"status": refusal.status, "message": str(refusal)}
    except (KeyError, TypeError, ValueError) as error:
        return {"status": "refused", "message": f"malformed request or configuration: {error}"}
    except (OSError, subprocess.TimeoutExpired) as error:
        return {"status": "failed", "message": str(error)}


def read_config() -> Json:
    for path in (CONFIG, CONFIG.parent):
        if path.stat().st_uid != 0 or path.stat().st_mode & 0o022:
            raise ValueError(f"{path} must belong to root and be writable by nobody else")
    config: Json = json.loads(CONFIG.read_bytes())
    return config


def main() -> None:
    try:
        config = read_config()
        requests = json.loads(sys.stdin.buffer.read(MAX_INPUT_BYTES))
        if len(sys.argv) > 1 or not isinstance(requests, list):
            raise ValueError("expected no arguments, and a JSON list on standard input")
    except (OSError, ValueError) as error:
        sys.exit(f"provisioning helper: {error}")
    print(json.dumps([answer(config, request) for request in requests]))


if __name__ == "__main__":
    main()
