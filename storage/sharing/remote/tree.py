"""Holds files by descriptor and follows no link, since someone else may be writing in the folder meanwhile."""

import os
import stat
from contextlib import contextmanager, suppress
from typing import Iterator, List, Optional

from files.remote.run import TRASH_PREFIX

from . import acl

# A Python built against an old C library, as conda's are, lacks the name.
O_PATH = getattr(os, "O_PATH", 0o10000000)


class Node:
    def __init__(self, descriptor: int, path: str) -> None:
        self.descriptor, self.path = descriptor, path
        self.handle = f"/proc/self/fd/{descriptor}"
        self.stat = os.fstat(descriptor)
        self.inode, self.is_folder = self.stat.st_ino, stat.S_ISDIR(self.stat.st_mode)
        self.is_link, self.is_mine = stat.S_ISLNK(self.stat.st_mode), self.stat.st_uid == os.getuid()

    @property
    def attributes(self) -> List[str]:
        return [acl.ACCESS, acl.DEFAULT] if self.is_folder else [acl.ACCESS]

    @property
    def is_trash(self) -> bool:
        """What was deleted is not for sharing, but may have entries to take back."""
        return self.is_folder and os.path.basename(self.path).startswith(TRASH_PREFIX)

    def read(self, attribute: str = acl.ACCESS) -> acl.Acl:
        found = acl.read(self.handle, attribute)
        return found or (acl.of_mode(os.fstat(self.descriptor).st_mode) if attribute == acl.ACCESS else {})

    def write(self, attribute: str, entries: acl.Acl) -> None:
        acl.write(self.handle, attribute, entries)

    def names(self, who: acl.Who) -> bool:
        return any(who in self.read(attribute) for attribute in self.attributes)

    def rights_of(self, person: acl.Person, entries: Optional[acl.Acl] = None) -> int:
        return acl.rights_of(person, entries or self.read(), self.stat.st_uid, self.stat.st_gid)

    def children(self) -> Iterator["Node"]:
        """Each is open until the next is asked for."""
        for name in os.listdir(self.handle):
            with suppress(FileNotFoundError), opened(os.path.join(self.path, name), within=self) as child:
                yield child


@contextmanager
def opened(path: str, within: Optional[Node] = None) -> Iterator[Node]:
    name, folder = (os.path.basename(path), within.descriptor) if within else (path, None)
    descriptor = os.open(name, O_PATH | os.O_NOFOLLOW, dir_fd=folder)
    try:
        yield Node(descriptor, path)
    finally:
        os.close(descriptor)


def below(top: Node, *, with_trash: bool = False) -> Iterator[Node]:
    """All that is in it on the same file system. A folder that cannot be listed counts as empty."""
    stack = [top.children()]
    while stack:
        try:
            node = next(stack[-1])
        except (StopIteration, PermissionError):
            stack.pop()
            continue
        if node.is_trash and not with_trash:
            continue
        yield node
        if node.is_folder and not os.path.ismount(node.path):
            stack.append(node.children())


def parents_of(path: str) -> List[str]:
    """From the root down."""
    parts = path.split("/")[1:-1]
    return ["/" + "/".join(parts[:count]) for count in range(len(parts) + 1)] if path != "/" else []


def is_within(path: str, folder: str) -> bool:
    return path == folder or folder in parents_of(path)


def mount_of(path: str) -> str:
    return next(one for one in [path, *reversed(parents_of(path))] if os.path.ismount(one))


def home() -> str:
    return os.path.realpath(os.environ["HOME"])
