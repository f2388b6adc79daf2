"""POSIX access control lists, read and written as the kernel's own attributes. See acl(5)."""

import errno
import grp
import os
import pwd
import struct
from functools import reduce
from operator import or_
from typing import Dict, FrozenSet, Iterable, NamedTuple, Tuple

ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
READ, WRITE, ENTER = 4, 2, 1
NO_ID = 2**32 - 1
USER, GROUP = 0x02, 0x08
OWNER, OWNING_GROUP, MASK, OTHER = (0x01, NO_ID), (0x04, NO_ID), (0x10, NO_ID), (0x20, NO_ID)

Who = Tuple[int, int]
"""An entry's tag, and its uid or gid."""
Acl = Dict[Who, int]


class Person(NamedTuple):
    uid: int
    gids: FrozenSet[int]

    def is_meant_by(self, who: Who) -> bool:
        return who == (USER, self.uid) or (who[0] == GROUP and who[1] in self.gids)


def person_named(name: str) -> Person:
    account = pwd.getpwnam(name)
    return Person(account.pw_uid, frozenset(os.getgrouplist(name, account.pw_gid)))


def any_member_of(gid: int) -> Person:
    return Person(NO_ID, frozenset([gid]))


def name_of(who: Who) -> str:
    try:
        return pwd.getpwuid(who[1]).pw_name if who[0] == USER else grp.getgrgid(who[1]).gr_name
    except KeyError:
        return str(who[1])


def read(path: str, attribute: str) -> Acl:
    """Empty if it has none."""
    try:
        packed = os.getxattr(path, attribute)
    except OSError as error:
        if error.errno not in (errno.ENODATA, errno.EOPNOTSUPP):
            raise
        return {}
    return {(tag, number): rights for tag, rights, number in struct.iter_unpack("<HHI", packed[4:])}


def write(path: str, attribute: str, acl: Acl) -> None:
    """The kernel turns an access ACL with no mask into plain mode bits."""
    if not acl:
        os.removexattr(path, attribute)
        return
    entries = (struct.pack("<HHI", tag, rights, number) for (tag, number), rights in sorted(acl.items()))
    os.setxattr(path, attribute, struct.pack("<I", 2) + b"".join(entries))


def kind_at(path: str) -> str:
    """Which ACLs its file system has: posix, nfs4 or none."""
    for kind, attribute in (("nfs4", "system.nfs4_acl"), ("posix", ACCESS)):
        try:
            os.getxattr(path, attribute)
        except OSError as error:
            if (kind, error.errno) != ("posix", errno.ENODATA):
                continue
        return kind
    return "none"


def of_mode(mode: int) -> Acl:
    return {OWNER: mode >> 6 & 7, OWNING_GROUP: mode >> 3 & 7, OTHER: mode & 7}


def named(acl: Acl) -> Acl:
    return {who: rights for who, rights in acl.items() if who[0] in (USER, GROUP)}


def union(rights: Iterable[int]) -> int:
    return reduce(or_, rights, 0)


def under_mask(acl: Acl) -> int:
    """All that the entries which the mask limits would allow without it."""
    return union(named(acl).values()) | acl[OWNING_GROUP]


def rights_of(person: Person, acl: Acl, uid: int, gid: int) -> int:
    """On one file, whose owner and group those are."""
    if person.uid == uid:
        return acl[OWNER]
    mask = acl.get(MASK, 7)
    entries = named(acl) if mask else {}  # Under an empty mask Linux does not look at the list at all.
    if (USER, person.uid) in entries:
        return entries[USER, person.uid] & mask
    matching = [rights for who, rights in entries.items() if person.is_meant_by(who)]
    matching += [acl[OWNING_GROUP]] if gid in person.gids else []
    return union(matching) & mask if matching else acl[OTHER]
