"""What a request does, wherever the accounts are kept."""

import grp
import os
import pwd
import time
from typing import List, Union

from . import homes, processes, records
from .departures import Departures
from .directory import DirectoryAccounts
from .folders import Folders
from .guards import passes, power_of, require_in_range, require_no_sudo, require_ordinary
from .local import LocalAccounts
from .system import EXISTING_NAME, TAG, Json, Refused, Taken, checked, exists

NAME = r"[a-z][a-z0-9_-]{1,31}"
KEY = r"(ssh|ecdsa|sk)-[a-z0-9@.-]+ [A-Za-z0-9+/]+={0,2}"
# An expiry date, in days since 1970, that nobody sets by accident. It stops keys too, as a locked password does not.
LOCKED = "1"


class Actions:
    def __init__(self, config: Json) -> None:
        self.config = config
        self.store: Union[LocalAccounts, DirectoryAccounts] = (
            DirectoryAccounts(config) if "ldap" in config else LocalAccounts(config)
        )
        self.departures = Departures(config, self._is_locked)
        self.folders = Folders(config, self.store.add_group)

    def create(self, request: Json) -> Json:
        name = checked(request["name"], NAME, "login name")
        tag = "cluster-portal=" + checked(request["tag"], TAG, "tag")
        keys = [checked(key, KEY, "public key") for key in request["keys"]]
        if not (exists(pwd.getpwnam, name) or self.store.has(name)):
            if request.get("uid"):
                raise Refused(f"{name} has been removed from this cluster")
            self._add(name, tag, str(request["full_name"]))
        if not self.store.is_tagged(name, tag):
            raise Taken(f"an account named {name} already exists")
        account = self._resolved(name)
        try:
            # Locking asks nothing of the scheduler, which may be down. A sudoer is locked only by staff.
            locks = self._set_access(account, request, may_lock=passes(require_no_sudo, self.config, account))
        except (Refused, LookupError, OSError):
            self._drop_other_keys(account, keys)
            raise
        # If it has gained powers since it was made, only its owner may add a key.
        if not request.get("locked") and passes(require_ordinary, self.config, account):
            homes.make_home(account)
            self.store.write_keys(account, keys, may_add=True)
        elif not request.get("locked"):
            self._drop_other_keys(account, keys)
        return {"uid": account.pw_uid, "locks": locks}

    def link(self, request: Json) -> Json:
        name = checked(request["name"], EXISTING_NAME, "login name")
        if not exists(pwd.getpwnam, name):
            raise Refused(f"there is no account named {name}")
        account = pwd.getpwnam(name)
        if request.get("uid") not in (None, account.pw_uid):
            raise Refused(f"the name {name} has passed to another uid")
        if "check" in request:
            power = power_of(self.config, name, asks_scheduler=request["check"] == "all")
            offer = {"offer": self.departures.offer()} if request.get("offer") else {}
            folders = {"folders": self.folders.offer()} if request.get("folders") else {}
            return {"uid": account.pw_uid, "power": power, **offer, **folders}
        may_lock = (
            "locked" in request
            and bool(self.config.get("lock_linked"))
            and passes(require_no_sudo, self.config, account)
        )
        return {"uid": account.pw_uid, "locks": self._set_access(account, request, may_lock=may_lock)}

    def inspect(self, request: Json) -> Json:
        """Changes nothing. It gives the keys only of an account that it made."""
        name = checked(request["name"], EXISTING_NAME, "login name")
        tag = "cluster-portal=" + checked(request["tag"], TAG, "tag")
        account = self._resolved(name)
        require_in_range(self.config, account)
        is_tagged = self.store.is_tagged(name, tag)
        return {
            "tagged": is_tagged,
            "locked": self._is_locked(name),
            "joined": self.store.is_member(name, self.config["group"]),
            "keys": self.store.read_keys(account) if is_tagged else None,
        }

    def _is_locked(self, name: str) -> bool:
        expiry = self.store.expiry(name)
        return expiry.isdecimal() and 0 < int(expiry) <= time.time() // 86400

    def _add(self, name: str, tag: str, full_name: str) -> None:
        if exists(grp.getgrnam, name) or os.path.lexists(str(homes.home_for(self.config, name))):
            raise Taken(f"a group or a home named {name} already exists")
        self.store.add(name, tag, full_name)
        try:
            require_ordinary(self.config, self._resolved(name))
        except Refused as refusal:  # sudo answers only for an account that exists.
            self.store.undo_add(name)
            raise Taken(str(refusal)) from None

    def _drop_other_keys(self, account: pwd.struct_passwd, keys: List[str]) -> None:
        if passes(require_in_range, self.config, account):
            self.store.write_keys(account, keys, may_add=False)

    def _resolved(self, name: str) -> pwd.struct_passwd:
        if not exists(pwd.getpwnam, name):
            raise OSError(f"{name} is in the directory, but this machine does not see it yet")
        return pwd.getpwnam(name)

    def _set_access(self, account: pwd.struct_passwd, request: Json, *, may_lock: bool) -> bool:
        """Whatever takes access away comes first, so that nothing which fails can keep it. Gives whether it locks."""
        name, is_locked, groups = account.pw_name, bool(request.get("locked")), dict(request.get("groups", {}))
        joins = request["join"] and not is_locked
        if not joins and request["join"] is not None:
            self.store.set_member(name, self.config["group"], False)
        leaves_lock = request.get("locked") is None
        if not (leaves_lock or is_locked):
            records.cancel_all(self.config, account.pw_uid)
        locks = may_lock and (leaves_lock or self._set_lock(account, is_locked))
        # One that will be refused comes last, so that it holds up no other.
        for group in sorted(groups, key=lambda group: (not self.folders.may_fill(group), bool(groups[group]))):
            if not self.folders.may_fill(group):
                raise Refused(f"the helper's configuration does not list the group {group}")
            # An account outside the range is fine once root has made the change by hand.
            if self.store.is_member(name, group) != bool(groups[group]):
                require_in_range(self.config, account)
                self.store.set_member(name, group, bool(groups[group]))
        if joins:
            require_ordinary(self.config, account)
            self.store.set_member(name, self.config["group"], True)
        return locks

    def _set_lock(self, account: pwd.struct_passwd, is_locked: bool) -> bool:
        name = account.pw_name
        expiry = self.store.expiry(name)
        if expiry not in ("", "-1", LOCKED):  # A date of the site's own would be lost.
            return False
        if (expiry == LOCKED) != is_locked:
            self.store.set_expiry(name, LOCKED if is_locked else "")
        if is_locked:
            processes.end_all_but_jobs(account.pw_uid)
        return True
