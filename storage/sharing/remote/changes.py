"""Giving a share, checking it, and taking it back. Each is safe to repeat after being cut off at any point."""

import os
from contextlib import suppress
from typing import Dict, Iterable, List, Optional, Set

from . import acl, checks, tree
from .checks import Refusal
from .grant import Grant
from .journal import Journal, Json, who_of

SUMMARY = ("who", "can_write", "path", "inode", "mount", "parents")


def give(journal: Journal, request: Json) -> Json:
    """The parents are opened last. If anything fails, or it does not read back as open, all is taken back."""
    try:
        share = _plan(journal, request)
        left = _apply(Grant(journal, share), request["umask"])
        checks.refuse_any("blocked", filter(None, [checks.shut_at(share)]))
    except (Refusal, OSError):
        take(Journal(), request)
        raise
    return {"record": _summary(share), "left": left, "shut_at": ""}


def check(journal: Journal, request: Json) -> Json:
    """Follows a folder that was renamed where it is. Refuses one that has gone, or whose way in now exposes more."""
    share = journal.shares.get(request["id"])
    if not share:
        raise Refusal("gone")
    _require_mounted(share)
    parent = os.path.dirname(share["path"])
    path = share["path"] if _is_it(share["path"], share["inode"], who_of(share)) else _renamed(share, parent)
    if not path or os.path.realpath(path) != path:
        raise Refusal("gone")
    if path != share["path"]:
        share["path"] = path
        journal.save()
    with tree.opened(path) as top:
        checks.require_shareable(top, can_write=share["can_write"])
    if share["parents"]:
        if not request["may_pass"]:
            raise Refusal("private", [share["parents"][0][0]])
        checks.require_still_narrow(Grant(journal, share), request["umask"])
    return {"record": _summary(share), "shut_at": checks.shut_at(share)}


def take(journal: Journal, request: Json) -> Json:
    """The way in is closed first. `left` counts what others own there, whose ACLs only they can change."""
    share, left = journal.shares.get(request["id"]), 0
    if not share:
        return {"left": left}
    _require_mounted(share)
    grant, places = Grant(journal, share), _locate(share)
    for _path, inode in share["parents"]:
        heirs = [one for one in journal.passing_through(inode) if one is not share and who_of(one) == grant.who]
        if inode in places and not heirs:
            with tree.opened(places[inode]) as parent:
                grant.remove(parent, is_parent=True)
    if share["inode"] in places:
        with tree.opened(places[share["inode"]]) as top:
            _close(grant, top)
            for node in tree.below(top, with_trash=True):
                if checks.is_changeable(node, top):
                    grant.remove(node)
                elif not (node.is_link or node.is_mine):
                    left += 1
            grant.remove(top)  # Last, since its entry is how a folder that has moved is known.
    _clear_trash(grant, request["trash"], [share["path"], places.get(share["inode"]) or share["path"]])
    del journal.shares[request["id"]]
    journal.save()
    return {"left": left}


def recall(journal: Journal, request: Json) -> None:
    """If the journal has been deleted, the portal's own copy of the record still finds the entries."""
    record = request["record"]
    if record and request["id"] not in journal.shares and not _twins(journal, who_of(record), record["inode"]):
        journal.shares[request["id"]] = {**record, "entries": {}, "linked": []}
        with suppress(OSError):
            journal.save()


def _plan(journal: Journal, request: Json) -> Json:
    folder, name = os.path.split(request["path"])
    path, who = os.path.join(os.path.realpath(folder), name), checks.grantee(request)
    if not os.path.lexists(path):
        raise Refusal("gone")
    with tree.opened(path) as top:
        checks.require_shareable(top, can_write=request["can_write"])
        share = {"who": list(who), "can_write": request["can_write"], "path": path, "inode": top.inode}
        # One that is given again starts afresh, since what was checked the first time may have changed.
        for earlier in {request["id"], *_twins(journal, who, top.inode)}:
            take(journal, {**request, "id": earlier})
        share.update(mount=tree.mount_of(path), entries={})
        grant = Grant(journal, share)
        checks.require_apart(journal, share)
        share["parents"] = checks.closed_parents(grant, request["umask"], may_pass=request["may_pass"])
        checks.survey(grant, top)
    _note_parents(grant)
    journal.shares[request["id"]] = share
    journal.save()
    return share


def _note_parents(grant: Grant) -> None:
    for path, inode in grant.share["parents"]:
        with tree.opened(path) as parent:
            first = next((one for one in grant.journal.passing_through(inode) if who_of(one) == grant.who), None)
            if first:
                grant.inherit(first, parent)
            else:
                grant.note(parent, is_parent=True)


def _apply(grant: Grant, umask: int) -> int:
    """Gives how many entries it left alone: links, other people's files, and what has changed since the survey."""
    left, linked = 0, set(grant.share["linked"])
    with tree.opened(grant.share["path"]) as top:
        if top.inode != grant.share["inode"]:
            raise Refusal("gone")
        grant.add(top, umask)  # First, so that what is made meanwhile inherits, and a folder that moves is known.
        for node in tree.below(top):
            is_only_here = node.is_folder or node.stat.st_nlink == 1 or node.inode in linked
            if checks.is_changeable(node, top) and is_only_here and not grant.would_wake(node):
                grant.add(node, umask)
            else:
                left += 1
    for path, _inode in grant.share["parents"]:
        with tree.opened(path) as parent:
            grant.let_through(parent)
    return left


def _close(grant: Grant, top: tree.Node) -> None:
    entries = top.read()
    if top.is_mine and grant.who in entries:
        top.write(acl.ACCESS, {**entries, grant.who: 0})


def _clear_trash(grant: Grant, trash: List[List[str]], tops: List[str]) -> None:
    """Or what was deleted from the folder would be shared again once it is restored."""
    for origin, batch in trash:
        if any(tree.is_within(os.path.realpath(origin), top) for top in tops) and _is_mine(batch):
            with tree.opened(batch) as top:
                for node in tree.below(top, with_trash=True):
                    if checks.is_changeable(node, top):
                        grant.remove(node)


def _twins(journal: Journal, who: acl.Who, inode: int) -> List[str]:
    """A portal that was restored from a backup may have forgotten a share, which is then asked for again."""
    return [key for key, one in journal.shares.items() if (who_of(one), one["inode"]) == (who, inode)]


def _summary(share: Json) -> Json:
    return {key: share[key] for key in SUMMARY}


def _require_mounted(share: Json) -> None:
    """Or its folder would seem to have been deleted, and would come back still shared."""
    if not os.path.ismount(share["mount"]):
        raise OSError(f"{share['mount']} is not mounted")


def _is_it(path: str, inode: Optional[int], who: acl.Who) -> bool:
    """A deleted folder's inode soon passes to a new one, so it must have the entry too."""
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError), tree.opened(path) as node:
        return node.is_folder and node.is_mine and inode in (None, node.inode) and node.names(who)
    return False


def _renamed(share: Json, parent: str) -> str:
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        for entry in os.scandir(parent):
            if entry.inode() == share["inode"] and _is_it(entry.path, share["inode"], who_of(share)):
                return str(entry.path)
    return ""


def _locate(share: Json) -> Dict[int, str]:
    """Where its folder and its parents are now, by inode. One that has moved is sought among the owner's folders."""
    who, recorded = who_of(share), [*share["parents"], (share["path"], share["inode"])]
    places = {inode: path for path, inode in recorded if _inode_at(path) == inode and _is_mine(path)}
    missing = {inode for _path, inode in recorded if inode not in places or not _is_it(places[inode], inode, who)}
    own = [
        path for path in tree.parents_of(share["path"]) if _is_mine(path) and path not in tree.parents_of(tree.home())
    ]
    for root in dict.fromkeys([*own[:1], tree.home(), os.path.dirname(share["path"])]):
        if missing and os.path.isdir(root) and tree.mount_of(root) == share["mount"]:
            places.update(_seek(root, missing, who, is_deep=_is_mine(root)))
    # One that was put back from a copy has new inodes, and the old entries.
    return {**{inode: path for path, inode in recorded if _is_it(path, None, who) and inode in missing}, **places}


def _seek(root: str, missing: Set[int], who: acl.Who, *, is_deep: bool) -> Dict[int, str]:
    found = {}
    with suppress(PermissionError), tree.opened(root) as top:
        nodes: Iterable[tree.Node] = tree.below(top, with_trash=True) if is_deep else top.children()
        for node in nodes:
            if node.inode in missing and node.is_folder and node.is_mine and node.names(who):
                found[node.inode] = node.path
                missing.remove(node.inode)
            if not missing:
                break
    return found


def _inode_at(path: str) -> Optional[int]:
    return os.lstat(path).st_ino if os.path.isdir(path) and not os.path.islink(path) else None


def _is_mine(path: str) -> bool:
    return os.path.isdir(path) and os.lstat(path).st_uid == os.getuid()
