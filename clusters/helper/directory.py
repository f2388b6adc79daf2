"""Accounts in an LDAP directory with the RFC 2307 schema, through OpenLDAP's command-line tools."""

import base64
import grp
import pwd
import re
from typing import Dict, List, Optional, Sequence, Tuple

from . import homes
from .system import Json, Refused, exists, run

KEY_MARK = homes.KEY_MARK.decode()

Entry = Dict[str, List[str]]


class DirectoryAccounts:
    """Names have passed a pattern that has none of the characters which mean something in a filter or a DN."""

    def __init__(self, config: Json) -> None:
        self.config, self.ldap = config, config["ldap"]
        self.login = ["-x", "-H", self.ldap["uri"], "-D", self.ldap["bind_dn"], "-y", self.ldap["password_file"]]
        self.login += ["-o", "nettimeout=10"] + (["-ZZ"] if self.ldap.get("start_tls") else [])

    def has(self, name: str) -> bool:
        return bool(self._search("people", f"(uid={name})", "uid"))

    def add(self, name: str, tag: str, full_name: str) -> None:
        """The account comes before its group, so that a run cut short leaves nothing without the tag."""
        number, full_name = str(self._free_number()), "".join(filter(str.isprintable, full_name)).strip()[:150] or name
        classes = ["inetOrgPerson", "posixAccount", "shadowAccount"]
        self._change(
            [
                ("dn", f"uid={name},{self.ldap['people']}"),
                ("changetype", "add"),
                *[("objectClass", kind) for kind in classes],
                ("uid", name),
                ("cn", full_name),
                ("sn", full_name.split()[-1]),
                ("description", tag),
                ("uidNumber", number),
                ("gidNumber", number),
                ("homeDirectory", str(homes.home_for(self.config, name))),
                ("loginShell", self.config.get("shell", "/bin/bash")),
            ]
        )
        self.add_group(name, int(number))

    def add_group(self, name: str, gid: int) -> None:
        """It may be in the directory already, before this machine sees it."""
        if self._search("groups", f"(&(cn={name})(gidNumber={gid}))", "cn"):
            return
        group = [("objectClass", "posixGroup"), ("cn", name), ("gidNumber", str(gid))]
        self._change([("dn", f"cn={name},{self.ldap['groups']}"), ("changetype", "add"), *group])

    def undo_add(self, name: str) -> None:
        for dn in (f"cn={name},{self.ldap['groups']}", f"uid={name},{self.ldap['people']}"):
            self._change([("dn", dn), ("changetype", "delete")])

    def is_tagged(self, name: str, tag: str) -> bool:
        """The uid is compared, since a local account of the same name would hide the directory's."""
        found = self._search("people", f"(uid={name})", "description", "uidNumber")
        if len(found) != 1 or tag not in found[0].get("description", []):
            return False
        return not exists(pwd.getpwnam, name) or found[0].get("uidNumber") == [str(pwd.getpwnam(name).pw_uid)]

    def is_member(self, name: str, group: str) -> bool:
        return name in self._group(group).get("memberUid", [])

    def set_member(self, name: str, group: str, member: bool) -> None:
        entry = self._group(group)
        if (name in entry.get("memberUid", [])) != member:
            self._modify(entry, "add" if member else "delete", "memberUid", [name])

    def expiry(self, name: str) -> str:
        return "".join(self._person(name).get("shadowExpire", []))

    def set_expiry(self, name: str, day: str) -> None:
        self._modify(self._person(name, "shadowAccount"), "replace", "shadowExpire", [day] if day else [])

    def read_keys(self, account: pwd.struct_passwd) -> Optional[List[str]]:
        if self.ldap.get("keys_in_home"):
            return homes.read_keys(account)
        lines = self._person(account.pw_name).get("sshPublicKey", [])
        return [line[: -len(KEY_MARK)] for line in lines if line.endswith(KEY_MARK)]

    def write_keys(self, account: pwd.struct_passwd, keys: List[str], *, may_add: bool) -> None:
        if self.ldap.get("keys_in_home"):
            homes.write_keys(account, keys, may_add=may_add)
            return
        before = self._person(account.pw_name).get("sshPublicKey", [])
        marked = [key + KEY_MARK for key in keys if may_add or key + KEY_MARK in before]
        after = [key for key in before if not key.endswith(KEY_MARK)] + marked
        if sorted(after) != sorted(before):
            self._modify(self._person(account.pw_name, "ldapPublicKey"), "replace", "sshPublicKey", after)

    def _free_number(self) -> int:
        """Above all that are in use, so that a departed person's files never pass to a new one."""
        entries = self._search("people", "(uidNumber=*)", "uidNumber")
        low, high = self.config["uid_min"], self.config["uid_max"]
        uids = [int(entry["uidNumber"][0]) for entry in entries] + [account.pw_uid for account in pwd.getpwall()]
        gids = {int(entry["gidNumber"][0]) for entry in self._search("groups", "(gidNumber=*)", "gidNumber")}
        gids |= {group.gr_gid for group in grp.getgrall()}
        for number in range(max([low - 1, *(uid for uid in uids if uid <= high)]) + 1, high + 1):
            if number not in gids:
                return number
        raise Refused("no uid is left in the portal's range")

    def _person(self, name: str, with_class: str = "") -> Entry:
        entry = self._one("people", f"(uid={name})", "objectClass", "shadowExpire", "sshPublicKey")
        if with_class and with_class.lower() not in map(str.lower, entry["objectClass"]):
            self._modify(entry, "add", "objectClass", [with_class])
        return entry

    def _group(self, name: str) -> Entry:
        return self._one("groups", f"(&(objectClass=posixGroup)(cn={name}))", "memberUid")

    def _one(self, base: str, query: str, *attributes: str) -> Entry:
        found = self._search(base, query, *attributes)
        if len(found) != 1:
            raise Refused(f"{len(found)} entries under {self.ldap[base]} match {query}")
        return found[0]

    def _search(self, base: str, query: str, *attributes: str) -> List[Entry]:
        listing = run(
            "ldapsearch", *self.login, "-LLL", "-o", "ldif-wrap=no", "-b", self.ldap[base], query, *attributes
        )
        entries: List[Entry] = []
        for name, is_encoded, value in re.findall(r"^(\w+):(:?) (.*)$", listing, re.MULTILINE):
            entries += [{}] if name == "dn" else []
            if entries:
                entries[-1].setdefault(name, []).append(base64.b64decode(value).decode() if is_encoded else value)
        return entries

    def _modify(self, entry: Entry, how: str, attribute: str, values: List[str]) -> None:
        lines = [("dn", entry["dn"][0]), ("changetype", "modify"), (how, attribute)]
        self._change(lines + [(attribute, value) for value in values])

    def _change(self, lines: Sequence[Tuple[str, str]]) -> None:
        """In base64, no value can start another line."""
        run(
            "ldapmodify",
            *self.login,
            stdin="".join(f"{name}:: {base64.b64encode(value.encode()).decode()}\n" for name, value in lines),
        )
