"""One share's entries on one file: adding them, and taking them out so that what was there before is left."""

import os
from typing import List, Optional

from . import acl
from .acl import ACCESS, DEFAULT, ENTER, MASK, OTHER, OWNER, OWNING_GROUP, READ, WRITE, Acl, Who
from .journal import Journal, Json, who_of
from .tree import Node, is_within


class Grant:
    def __init__(self, journal: Journal, share: Json) -> None:
        self.journal, self.share, self.who = journal, share, who_of(share)
        self.rights = READ | (WRITE if share["can_write"] else 0)
        self.me: Who = (acl.USER, os.getuid())

    def would_wake(self, node: Node, *, is_parent: bool = False) -> bool:
        """Whether the mask would have to rise, and so give another entry what it is now denied."""
        if is_parent:
            return bool(self._dormant(node, ACCESS) & ENTER)
        raised = self.rights | (ENTER if node.is_folder else 0)
        return any(self._dormant(node, attribute) & raised for attribute in node.attributes)

    def note(self, node: Node, *, is_parent: bool = False) -> None:
        """Before anything changes: what `remove` will not be able to see."""
        for attribute in [ACCESS] if is_parent else node.attributes:
            entries, key = node.read(attribute), self._key(node, attribute)
            if self.who in entries:
                self.share["entries"][key] = entries[self.who]
            is_first = not any(_touches(one, node) for one in self.journal.shares.values())
            earlier = self.journal.notes.pop(key, {})
            notes = _oddities(entries, attribute, self.who) if is_first else earlier
            if self.me in entries and not self._has_writers(entries):
                notes["own"] = entries[self.me]
            if notes:
                self.journal.notes[key] = notes

    def inherit(self, first: Json, parent: Node) -> None:
        """An earlier share with them has opened this parent, and knows what was there."""
        key = self._key(parent, ACCESS)
        if key in first["entries"]:
            self.share["entries"][key] = first["entries"][key]

    def add(self, node: Node, umask: int) -> None:
        entries = node.read()
        may_run = node.is_folder or (entries[OWNER] & ENTER and not self._dormant(node, ACCESS) & ENTER)
        if node.is_folder:
            # A default ACL takes the umask's place, so it starts from no more than the umask allowed.
            default = node.read(DEFAULT) or acl.of_mode(0o700 | node.stat.st_mode & ~umask)
            # What they write is theirs, so the owner needs an entry too.
            owners = {self.me: 7} if self.share["can_write"] else {}
            node.write(DEFAULT, {**_with(default, self.who, self.rights | ENTER), **owners})
        node.write(ACCESS, _with(entries, self.who, self.rights | (ENTER if may_run else 0)))

    def let_through(self, parent: Node) -> None:
        entries = parent.read()
        kept = entries.get(self.who, 0) & _mask(entries)  # No more, or the mask could make the home writable.
        parent.write(ACCESS, _with(entries, self.who, kept | ENTER))

    def remove(self, node: Node, *, is_parent: bool = False) -> None:
        for attribute in [ACCESS] if is_parent else node.attributes:
            entries = node.read(attribute)
            if self.who in entries:
                node.write(attribute, self.without(entries, self._key(node, attribute), is_parent=is_parent))

    def before_passage(self, parent: Node, entries: Acl) -> Acl:
        return self.without(entries, self._key(parent, ACCESS), is_parent=True) if self.who in entries else entries

    def without(self, entries: Acl, key: str, *, is_parent: bool) -> Acl:
        notes, left = self.journal.notes.get(key, {}), dict(entries)
        _put_back(left, self.who, self.share["entries"].get(key))
        if self.share["can_write"] and not is_parent and not self._has_writers(left):
            _put_back(left, self.me, notes.get("own"))
        # The mask keeps what the other shares need, and what it had before the first of them.
        needed = acl.union(left.get(who_of(one), 0) for one in self._others())
        left[MASK] &= (notes["mask"] | needed) if "mask" in notes else acl.under_mask(left)
        if acl.named(left) or notes.get("plain"):
            return left
        if key.startswith(DEFAULT) and "plain" not in notes:
            return {}
        return {OWNER: left[OWNER], OWNING_GROUP: left[OWNING_GROUP] & left[MASK], OTHER: left[OTHER]}

    def _dormant(self, node: Node, attribute: str) -> int:
        """The rights that the mask denies to others, also in an entry that another share will put back."""
        entries, key = node.read(attribute), self._key(node, attribute)
        if MASK not in entries:
            return 0
        others = {who: rights for who, rights in entries.items() if who not in (self.who, self.me)}
        if self.who == (acl.GROUP, node.stat.st_gid):  # As in a project's folder. These are the same people.
            others[OWNING_GROUP] = 0
        replaced = acl.union(one["entries"].get(key, 0) for one in self._others())
        return acl.under_mask(others) & ~entries[MASK] | replaced & ~int(self.journal.notes.get(key, {}).get("mask", 7))

    def _has_writers(self, entries: Acl) -> bool:
        return any(entries.get(who_of(one), 0) & WRITE for one in self._others() if one["can_write"])

    def _others(self) -> List[Json]:
        return [one for one in self.journal.shares.values() if who_of(one) != self.who]

    def _key(self, node: Node, attribute: str) -> str:
        """A deleted file's inode soon passes to a new one, so the name counts too. Not a folder's, which may move."""
        return f"{attribute}/{node.inode}/{'' if node.is_folder else os.path.basename(node.path)}"


def _touches(share: Json, node: Node) -> bool:
    return is_within(node.path, share["path"]) or any(node.inode == inode for _path, inode in share["parents"])


def _oddities(entries: Acl, attribute: str, who: Who) -> Json:
    """Usually a mask allows just what its entries do, and an ACL exists only for those whom it names."""
    notes: Json = {}
    if MASK in entries and (who in entries or entries[MASK] != acl.under_mask(entries)):
        notes["mask"] = entries[MASK]
    if entries and not acl.named(entries) and (attribute == DEFAULT or MASK in entries):
        notes["plain"] = MASK in entries
    return notes


def _with(entries: Acl, who: Who, rights: int) -> Acl:
    return {**entries, who: rights, MASK: _mask(entries) | rights}


def _mask(entries: Acl) -> int:
    return entries.get(MASK, entries[OWNING_GROUP])


def _put_back(entries: Acl, who: Who, before: Optional[int]) -> None:
    entries.pop(who, None)
    if before is not None:
        entries[who] = before
