"""The owner's shares, and whatever taking them back could not work out from the ACLs alone. It is a file in their home.

A share's record has `who`, `can_write`, `path`, `inode`, `mount`; `parents`, the path and inode of each folder that it
lets them pass through; and `entries`, those made by hand that it replaced. `notes` are about masks and default ACLs,
which shares have in common, and so last until the last share has gone.
"""

import json
import os
from contextlib import suppress
from typing import Any, Dict, List

from . import acl, tree

Json = Dict[str, Any]


def folder() -> str:
    return os.path.join(tree.home(), ".cluster-portal", "shares")


def load(name: str) -> Json:
    try:
        with open(os.path.join(folder(), name), "rb") as file:
            found: Json = json.loads(os.fsdecode(file.read()))
    except FileNotFoundError:
        return {}
    return found


def encoded(value: Json) -> bytes:
    """Names keep their own bytes, whatever the locale."""
    return os.fsencode(json.dumps(value, ensure_ascii=False))


def store(name: str, value: Json) -> None:
    path = os.path.join(folder(), name)
    with open(path + ".new", "wb") as file:
        file.write(encoded(value))
        file.flush()
        os.fsync(file.fileno())
    os.replace(path + ".new", path)


def discard(name: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(folder(), name))


def who_of(share: Json) -> acl.Who:
    return share["who"][0], share["who"][1]


class Journal:
    NAME = "journal.json"

    def __init__(self) -> None:
        stored = load(self.NAME)
        self.shares: Dict[str, Json] = stored.get("shares", {})
        self.notes: Dict[str, Json] = stored.get("notes", {})

    def save(self) -> None:
        if self.shares:
            store(self.NAME, {"shares": self.shares, "notes": self.notes})
        else:
            discard(self.NAME)

    def passing_through(self, inode: int) -> List[Json]:
        return [share for share in self.shares.values() if any(inode == one for _path, one in share["parents"])]

    def leading_to(self, inode: int) -> List[Json]:
        """The shares of this folder, and of those below it that had to open it."""
        return self.passing_through(inode) + [share for share in self.shares.values() if share["inode"] == inode]
