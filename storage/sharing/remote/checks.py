"""Whether a share would open anything but its folder. Nothing here changes a file."""

import grp
import os
import pwd
import stat
from contextlib import suppress
from typing import Dict, Iterable, Iterator, List, Tuple

from . import acl, tree
from .acl import ENTER, READ, WRITE, Person
from .grant import Grant
from .journal import Journal, Json, who_of
from .tree import Node

MOST_NAMES = 10
HOLD_KEYS = (".ssh", ".gnupg", ".cluster-portal")


class Refusal(Exception):
    def __init__(self, cause: str, paths: Iterable[str] = ()) -> None:
        found = sorted(set(paths))
        self.answer: Json = {"cause": cause, "paths": found[:MOST_NAMES], "more": max(len(found) - MOST_NAMES, 0)}


def refuse_any(cause: str, paths: Iterable[str]) -> None:
    found = list(paths)
    if found:
        raise Refusal(cause, found)


def grantee(request: Json) -> acl.Who:
    try:
        if request["group"]:
            return acl.GROUP, grp.getgrnam(request["group"]).gr_gid
        return acl.USER, pwd.getpwnam(request["user"]).pw_uid
    except KeyError:
        raise Refusal("unknown") from None


def people_meant_by(who: acl.Who) -> List[Person]:
    """For a group, the first stands for whoever joins it later."""
    if who[0] == acl.USER:
        return [acl.person_named(acl.name_of(who))]
    people = [acl.any_member_of(who[1])]
    for name in grp.getgrgid(who[1]).gr_mem:
        with suppress(KeyError):
            people.append(acl.person_named(name))
    # The owner is a member. So the list is not whole, as with sssd's ignore_group_members.
    if all(person.uid != os.getuid() for person in people):
        people.append(Person(acl.NO_ID, frozenset([who[1], *_common_groups()])))
    return [person for person in people if person.uid != os.getuid()]


def _common_groups() -> List[int]:
    """The owner's, but for the one that is theirs alone."""
    own = acl.name_of((acl.USER, os.getuid()))
    return [gid for gid in (os.getgid(), *os.getgroups()) if acl.name_of((acl.GROUP, gid)) != own]


def require_shareable(top: Node, *, can_write: bool) -> None:
    """What needs no walk through the folder."""
    if top.is_link:
        raise Refusal("link", [os.path.realpath(top.path)])
    if not top.is_folder:
        raise Refusal("gone")
    if acl.kind_at(top.handle) != "posix":
        raise Refusal("nfs4" if acl.kind_at(top.handle) == "nfs4" else "no_acls")
    if not top.is_mine:
        raise Refusal("not_yours")
    if tree.is_within(tree.home(), top.path):
        raise Refusal("home")
    # Besides, sshd's StrictModes refuses all keys once a group may write on the way to authorized_keys.
    refuse_any("settings", _settings_in(top.path, can_write=can_write))


def _settings_in(path: str, *, can_write: bool) -> Iterator[str]:
    """The home's hidden entries that are in this folder, also by way of a link, or that it is a part of."""
    home = tree.home()
    hidden = [os.path.join(home, name) for name in os.listdir(home) if name.startswith(".")]
    with suppress(OSError):
        hidden += [os.path.join(home, ".ssh", name) for name in os.listdir(os.path.join(home, ".ssh"))]
    for entry in hidden:
        if can_write or os.path.relpath(entry, home).split("/")[0] in HOLD_KEYS:
            real = os.path.realpath(entry)
            if tree.is_within(real, path) or tree.is_within(path, real):
                yield entry


def require_apart(journal: Journal, share: Json) -> None:
    """A file has one entry for each person, so two shares with them cannot overlap."""
    paths = [one["path"] for one in journal.shares.values() if who_of(one) == who_of(share)]
    mine = share["path"]
    refuse_any("overlap", (path for path in paths if tree.is_within(path, mine) or tree.is_within(mine, path)))


def closed_parents(grant: Grant, umask: int, *, may_pass: bool) -> List[Tuple[str, int]]:
    """The owner's folders above it that they must be let through. Refuses if that would open anything else."""
    people, closed = people_meant_by(grant.who), []
    admitted: List[Person] = []
    way = [*tree.parents_of(grant.share["path"]), grant.share["path"]]
    for path, following in zip(way, way[1:]):
        with tree.opened(path) as parent:
            before = _before_any_passage(grant.journal, parent)
            stopped = [person for person in people if not parent.rights_of(person, before) & ENTER]
            if stopped and parent.is_mine:
                if not may_pass:  # No check now can keep closed what is put there later.
                    raise Refusal("private", [path])
                if acl.kind_at(parent.handle) != "posix":
                    raise Refusal("blocked", [path])
                refuse_any("mask", [path] if grant.would_wake(parent, is_parent=True) else [])
                closed.append((path, parent.inode))
                admitted += stopped
            elif set(stopped) & set(people[1:] or people):
                raise Refusal("blocked", [path])
            if admitted:
                _require_nothing_else(grant.journal, parent, following, admitted, umask)
    return closed


def require_still_narrow(grant: Grant, umask: int) -> None:
    """Files appear, and modes change. A way that the owner has closed since exposes nothing, and is their choice."""
    people, admitted = people_meant_by(grant.who), []
    way = [*tree.parents_of(grant.share["path"]), grant.share["path"]]
    for path, following in zip(way, way[1:]):
        with tree.opened(path) as parent:
            before = _before_any_passage(grant.journal, parent)
            people = [person for person in people if parent.rights_of(person) & ENTER]
            admitted += [person for person in people if not parent.rights_of(person, before) & ENTER]
            admitted = [person for person in admitted if person in people]
            if admitted:
                _require_nothing_else(grant.journal, parent, following, admitted, umask)


def shut_at(share: Json) -> str:
    """The folder that keeps them all out, as after a chmod 700, which empties its mask. Empty if there is none."""
    people = people_meant_by(who_of(share))
    for path in [*tree.parents_of(share["path"]), share["path"]]:
        with tree.opened(path) as node:
            people = [person for person in people if node.rights_of(person) & ENTER]
        if not people:
            return str(path)
    return ""


def _before_any_passage(journal: Journal, parent: Node) -> acl.Acl:
    """A share must not lean on the way that another has opened, since that one may end first."""
    entries = parent.read()
    for share in {who_of(one): one for one in journal.passing_through(parent.inode)}.values():
        entries = Grant(journal, share).before_passage(parent, entries)
    return entries


def _require_nothing_else(journal: Journal, parent: Node, following: str, people: List[Person], umask: int) -> None:
    """Whoever may pass through a folder reaches all in it that its own mode allows, if they can guess the name."""
    exposed = [parent.path] if any(parent.rights_of(person) & (READ | WRITE) for person in people) else []
    for child in parent.children():
        if child.path != following and not child.is_link:
            given = [who_of(share) for share in journal.leading_to(child.inode)]
            strangers = [person for person in people if not any(map(person.is_meant_by, given))]
            entries = child.read()
            if any(child.rights_of(person, entries) for person in strangers if person.uid != child.stat.st_uid):
                exposed.append(child.path)
    refuse_any("exposes", exposed)
    default = parent.read(acl.DEFAULT)
    gid = parent.stat.st_gid if parent.stat.st_mode & stat.S_ISGID else os.getgid()
    if any(acl.rights_of(person, default or acl.of_mode(0o777 & ~umask), os.getuid(), gid) for person in people):
        raise Refusal("inherits" if default else "umask", [parent.path])


def survey(grant: Grant, top: Node) -> None:
    """Walks the folder, and notes what taking the share back will need."""
    waking = [top.path] if grant.would_wake(top) else []
    names: Dict[int, List[str]] = {}
    counts: Dict[int, int] = {}
    grant.note(top)
    for node in tree.below(top):
        if is_changeable(node, top):
            grant.note(node)
            waking += [node.path] if grant.would_wake(node) else []
        if not (node.is_folder or node.is_link) and node.is_mine and node.stat.st_nlink > 1:
            names.setdefault(node.inode, []).append(node.path)
            counts[node.inode] = node.stat.st_nlink
    refuse_any("hard_link", (paths[0] for inode, paths in names.items() if len(paths) < counts[inode]))
    refuse_any("mask", waking)
    grant.share["linked"] = sorted(names)


def is_changeable(node: Node, top: Node) -> bool:
    """Only an owner can change an ACL. Sockets and pipes are ways into programs, and not files to share."""
    is_plain = stat.S_ISREG(node.stat.st_mode) or (node.is_folder and node.stat.st_dev == top.stat.st_dev)
    return node.is_mine and is_plain
