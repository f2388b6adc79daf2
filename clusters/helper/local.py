"""Accounts in this machine's own files."""

import grp
import pwd
from typing import List, Optional

from . import homes
from .system import Json, run


class LocalAccounts:
    def __init__(self, config: Json) -> None:
        self.config = config

    def has(self, name: str) -> bool:
        """Whether a name that the system cannot resolve is in use all the same."""
        return False

    def add(self, name: str, tag: str, full_name: str) -> None:
        config = self.config
        # The tag is in the last GECOS field, which an ordinary user cannot change with chfn.
        gecos = "".join(c for c in full_name if c.isprintable() and c not in ":,=&")[:60] + ",,,," + tag
        settings = {"UID_MIN": config["uid_min"], "UID_MAX": config["uid_max"], "UMASK": "077", "HOME_MODE": "0700"}
        run(
            "useradd",
            *[f"--key={key}={value}" for key, value in settings.items()],
            "--user-group",
            "--create-home",
            "--no-log-init",
            f"--home-dir={homes.home_for(config, name)}",
            f"--shell={config.get('shell', '/bin/bash')}",
            "--password=*",  # The default, "!", also blocks keys where sshd runs without PAM.
            f"--comment={gecos}",
            name,
        )

    def undo_add(self, name: str) -> None:
        run("userdel", "--remove", name)

    def add_group(self, name: str, gid: int) -> None:
        run("groupadd", f"--gid={gid}", name)

    def is_tagged(self, name: str, tag: str) -> bool:
        return pwd.getpwnam(name).pw_gecos.split(",")[4:] == [tag]

    def is_member(self, name: str, group: str) -> bool:
        return name in grp.getgrnam(group).gr_mem

    def set_member(self, name: str, group: str, member: bool) -> None:
        if self.is_member(name, group) != member:
            run("gpasswd", "--add" if member else "--delete", name, group)

    def expiry(self, name: str) -> str:
        return run("getent", "shadow", name).split(":")[7]

    def set_expiry(self, name: str, day: str) -> None:
        run("chage", f"--expiredate={day or -1}", name)

    def read_keys(self, account: pwd.struct_passwd) -> Optional[List[str]]:
        return homes.read_keys(account)

    def write_keys(self, account: pwd.struct_passwd, keys: List[str], *, may_add: bool) -> None:
        homes.write_keys(account, keys, may_add=may_add)
