"""A project's shared folder, and the group that opens it.

The folder is root's, and gives nothing to others. So no member can change who gets in, and whoever leaves the group
cannot reach even the files that they own there. Nothing here deletes a folder, or changes one that was finished.
"""

import errno
import grp
import os
import stat
import struct
from pathlib import Path
from typing import Callable, Tuple

from .records import Record
from .system import EXISTING_NAME, TAG, Json, Refused, Taken, checked, exists, require_roots_own

NAME = r"[A-Za-z0-9_][A-Za-z0-9_-]{0,49}"
NEW_GROUP = r"[a-z][a-z0-9_-]{1,31}"
MODE = 0o2770
ACCESS_ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"


class Folders:
    def __init__(self, config: Json, add_group: Callable[[str, int], None]) -> None:
        self.config, self.add_group = config, add_group
        self.rules: Json = config.get("project_folders", {})

    def offer(self) -> Json:
        return {"root": self.rules.get("root"), "makes_groups": "group_prefix" in self.rules}

    def may_fill(self, group: str) -> bool:
        """Whether people may be put in it and taken out: root lists it, or the helper made it."""
        if group in self.config.get("groups", []):
            return True
        gid = self._group_record(checked(group, EXISTING_NAME, "group")).read("group").get("gid")
        return gid is not None and exists(grp.getgrnam, group) and grp.getgrnam(group).gr_gid == gid

    def make(self, request: Json) -> Json:
        path, tag, record = self._named(request)
        if record.read("plan").get("tag", tag) != tag:
            raise Taken(f"{path} is another project's")
        if os.path.lexists(str(path)) and record.read("plan").get("path") != str(path):
            raise Taken(f"{path} exists, and the helper did not make it")
        group = record.read("plan").get("group") or self._choose_group(request["group"], path.name)
        if request["group"] not in (None, group):
            raise Refused(f"{path} was made for the group {group}")
        if request["group"] is None and group not in self.config.get("groups", []):
            self._make_group(group, tag)
        if not exists(grp.getgrnam, group):
            raise OSError(f"this machine does not see the group {group}")
        if not os.path.lexists(str(path)):
            record.write("plan", {"tag": tag, "path": str(path), "group": group})
            path.mkdir(0o700)
        if _is_unfinished(path):
            _finish(path, grp.getgrnam(group).gr_gid)
        return self.read(request)

    def read(self, request: Json) -> Json:
        """Changes nothing. The portal judges whether this is as it should be."""
        path, tag, record = self._named(request)
        plan = record.read("plan")
        if (plan.get("tag"), plan.get("path")) != (tag, str(path)) or not os.path.lexists(str(path)):
            raise Refused(f"the helper has no folder {path}")
        found, gid = path.lstat(), grp.getgrnam(plan["group"]).gr_gid
        if not stat.S_ISDIR(found.st_mode):
            raise Refused(f"{path} is no longer a folder")
        return {
            "path": str(path),
            "group": plan["group"],
            "mode": stat.S_IMODE(found.st_mode),
            "is_owned": (found.st_uid, found.st_gid) == (0, gid),
            "has_default_acl": bool(_acl(path, DEFAULT_ACL)),
            "admits_others": bool(found.st_mode & 0o007 or _acl(path, ACCESS_ACL)),
        }

    def _named(self, request: Json) -> Tuple[Path, str, Record]:
        name, tag = checked(request["name"], NAME, "folder name"), checked(request["tag"], TAG, "tag")
        return self._root() / name, tag, Record.named(self.config, f"folder.{name}")

    def _root(self) -> Path:
        """Nobody else can write on the way to it, so no link can be planted between a check and a change."""
        if not Path(self.rules.get("root", "")).is_absolute():
            raise Refused("the helper's configuration names no root for project folders")
        root = Path(self.rules["root"]).resolve(strict=True)
        sticky = [above for above in root.parents if above.stat().st_uid == 0 and above.stat().st_mode & stat.S_ISVTX]
        require_roots_own(root, *(above for above in root.parents if above not in sticky))
        return root

    def _choose_group(self, asked: object, name: str) -> str:
        if asked is not None:
            group = checked(asked, EXISTING_NAME, "group")
            if group == self.config["group"] or group not in self.config.get("groups", []):
                raise Refused(f"the helper's configuration does not list the group {group}")
            return group
        if "group_prefix" not in self.rules:
            raise Refused("the helper's configuration does not let it make groups")
        group = checked((self.rules["group_prefix"] + name.lower())[:32], NEW_GROUP, "name for a new group")
        if group in (self.config["group"], *self.config.get("groups", [])):
            raise Taken(f"a group named {group} already exists")
        return group

    def _make_group(self, group: str, tag: str) -> None:
        """The record comes first, so that a run cut short leaves no group that the helper would take for another's."""
        record = self._group_record(group)
        if not record.read("group") and not exists(grp.getgrnam, group):
            record.write("group", {"tag": tag, "gid": self._free_gid()})
        if record.read("group").get("tag") == tag and not exists(grp.getgrnam, group):
            self.add_group(group, record.read("group")["gid"])
        if record.read("group").get("tag") != tag or (exists(grp.getgrnam, group) and not self.may_fill(group)):
            raise Taken(f"a group named {group} already exists")

    def _free_gid(self) -> int:
        """None is given twice, or a deleted group's files would pass to a new one."""
        given = {record.read("group").get("gid") for record in Record.matching(self.config, "group.*")}
        for gid in range(self.rules["gid_min"], self.rules["gid_max"] + 1):
            if gid not in given and not exists(grp.getgrgid, gid):
                return gid
        raise Refused("no gid is left in the range for projects")

    def _group_record(self, group: str) -> Record:
        return Record.named(self.config, f"group.{group}")


def _is_unfinished(path: Path) -> bool:
    found = path.lstat()
    is_closed = stat.S_ISDIR(found.st_mode) and found.st_uid == 0 and not found.st_mode & 0o077
    return is_closed and not any(path.iterdir())


def _finish(path: Path, gid: int) -> None:
    """The mode comes last, since that is what opens it."""
    os.chown(str(path), 0, gid)
    if _acl(path, ACCESS_ACL):  # Inherited from the root.
        os.removexattr(str(path), ACCESS_ACL)
    # In the kernel's format: rwx for the owner, the file's group, the project's group and the mask; none for others.
    entries = [(0x01, 7, -1), (0x04, 7, -1), (0x08, 7, gid), (0x10, 7, -1), (0x20, 0, -1)]
    packed = b"".join(struct.pack("<HHI", tag, rights, number % 2**32) for tag, rights, number in entries)
    try:
        os.setxattr(str(path), DEFAULT_ACL, struct.pack("<I", 2) + packed)
    except OSError as error:
        if error.errno != errno.EOPNOTSUPP:
            raise
    path.chmod(MODE)


def _acl(path: Path, attribute: str) -> bytes:
    try:
        return os.getxattr(str(path), attribute, follow_symlinks=False)
    except OSError as error:
        if error.errno not in (errno.ENODATA, errno.EOPNOTSUPP):
            raise
        return b""
