"""Who can really reach a folder: what its own ACL gives them, if every folder above it lets them through."""

import grp
import os
import time
from contextlib import ExitStack, suppress
from typing import Iterator, List

from . import acl, checks, tree
from .acl import ENTER, GROUP, NO_ID, READ, USER, WRITE, Person
from .checks import Refusal
from .journal import Json
from .tree import Node

LOOK_UP_SECONDS = 2


def reach(request: Json) -> Json:
    folder, name = os.path.split(request["path"])
    path = os.path.join(os.path.realpath(folder), name)
    if not os.path.isdir(path):
        raise Refusal("gone")
    if os.path.islink(path):
        raise Refusal("link", [os.path.realpath(path)])
    with ExitStack() as stack:
        way = [stack.enter_context(tree.opened(one)) for one in [*tree.parents_of(path), path]]
        answer: Json = {"path": path, "acls": acl.kind_at(way[-1].handle), "refusal": None}
        try:
            checks.require_shareable(way[-1], can_write=False)
        except Refusal as refusal:
            answer["refusal"] = refusal.answer
        return {**answer, **_Way(way).everyone()}


class _Way:
    def __init__(self, nodes: List[Node]) -> None:
        self.lists = [(node, node.read()) for node in nodes]
        self.top = nodes[-1]
        self.until, self.is_whole = time.monotonic() + LOOK_UP_SECONDS, True

    def everyone(self) -> Json:
        """Those named on the folder itself always have a row. Those named above it have one if that gets them in."""
        own, others = self._named_on(self.top, self.lists[-1][1]), self._row("other", "", Person(NO_ID, frozenset()))
        rows = []
        for who in dict.fromkeys(
            [*own, *(who for node, entries in self.lists for who in self._named_on(node, entries))]
        ):
            row = self._row_of(who)
            if who in own or (row["access"] not in ("none", others["access"]) and who[1] != 0):
                rows.append(row)
        listed = {row["name"] for row in rows if row["kind"] != "group"} | {"root"}
        rows += [row for row in self._exceptions(others) if row["name"] not in listed]
        return {"rows": [*rows, others], "is_whole": self.is_whole}

    def _exceptions(self, others: Json) -> Iterator[Json]:
        """A person can pass a parent as a member of one group, and enter the folder as a member of another."""
        groups = [who for who in self._named_on(self.top, self.lists[-1][1]) if who[0] == GROUP]
        members = {name: who for who in groups for name in _members(who[1])}
        for name, who in sorted(members.items()):
            if time.monotonic() > self.until:
                self.is_whole = False
                return
            with suppress(KeyError):
                row = self._row("user", name, acl.person_named(name))
                if row["access"] != self._row_of(who)["access"]:
                    yield row

    def _named_on(self, node: Node, entries: acl.Acl) -> List[acl.Who]:
        return [(USER, node.stat.st_uid), *sorted([*acl.named(entries), (GROUP, node.stat.st_gid)])]

    def _row_of(self, who: acl.Who) -> Json:
        name = acl.name_of(who)
        if who[0] == GROUP:
            return {**self._row("group", name, acl.any_member_of(who[1])), "members": _members(who[1])}
        try:
            person = acl.person_named(name)
        except KeyError:
            person = Person(who[1], frozenset())
        return self._row("owner" if who[1] == self.top.stat.st_uid else "user", name, person)

    def _row(self, kind: str, name: str, person: Person) -> Json:
        rights = self.top.rights_of(person, self.lists[-1][1])
        blocking = [node.path for node, entries in self.lists[:-1] if not node.rights_of(person, entries) & ENTER]
        access = "none" if blocking else _in_a_word(rights)
        blocked_at = blocking[0] if blocking and _in_a_word(rights) != "none" else ""
        return {"kind": kind, "name": name, "access": access, "blocked_at": blocked_at, "members": []}


def _members(gid: int) -> List[str]:
    try:
        return sorted(grp.getgrgid(gid).gr_mem)
    except KeyError:
        return []


def _in_a_word(rights: int) -> str:
    if not rights & ENTER:
        return "list" if rights & READ else "none"
    return "write" if rights & WRITE else "read" if rights & READ else "pass"
