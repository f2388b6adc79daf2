"""The home of someone who has left. Root's rules are enforced here, whatever the portal believes.

1. `measure` gives its size.
2. `schedule` records the plan for a locked account, and starts the waiting period on this machine's clock.
3. `copy` starts the copy once that has passed, and says how it is going. `copying` makes it.

`cancel` ends a plan for good, and so does unlocking the account.
"""

import grp
import os
import pwd
import time
from pathlib import Path
from typing import Callable, Optional

from . import copying, listing, records
from .guards import require_in_range, require_no_sudo
from .records import Record
from .system import EXISTING_NAME, TAG, Json, Refused, checked, exists, require_roots_own

PLANS = ("hand_over", "archive")
DAY_SECONDS = 86400


class Departures:
    def __init__(self, config: Json, is_locked: Callable[[str], bool]) -> None:
        self.config, self.is_locked = config, is_locked
        self.rules: Json = config.get("offboarding", {})

    def offer(self) -> Json:
        return {"plans": [plan for plan in PLANS if self.rules.get(plan) is True], "wait_days": self._wait_days()}

    def measure(self, request: Json) -> Json:
        account = _account(request["login"], request["uid"])
        require_in_range(self.config, account)
        return {"uid": account.pw_uid, **listing.measure(account)}

    def schedule(self, request: Json) -> Json:
        owner = _account(request["login"], request["uid"])
        record = Record.of(self.config, owner.pw_uid, checked(request["id"], TAG, "id"))
        plan = {"plan": request["plan"], "login": owner.pw_name, "uid": owner.pw_uid, "to": None, "to_uid": None}
        if request["plan"] == "hand_over":
            recipient = _account(request["to"], request["to_uid"])
            plan.update(to=recipient.pw_name, to_uid=recipient.pw_uid)
        if not record.read("plan"):
            self._require_allowed(plan)
            records.cancel_all(self.config, owner.pw_uid)
            record.write("period", {"since": time.time(), "days": self._wait_days()})
            record.write("plan", plan)
        if record.read("plan") != plan:
            raise Refused("another plan has this id")
        return self._report(record)

    def copy(self, request: Json) -> Json:
        """Each `attempt` starts at most one copy, so a repeat only asks how that one is going."""
        record, attempt = self._record(request), int(request["attempt"])
        is_new = attempt > record.read("attempt").get("number", 0)
        if is_new and record.state in ("waiting", "failed"):
            plan = record.read("plan")
            self._require_allowed(plan)
            if not self._seconds_left(record):
                copying.start(record, attempt, self.rules, lambda: self.is_locked(plan["login"]))
        return self._report(record)

    def cancel(self, request: Json) -> Json:
        record = self._record(request)
        record.cancel()
        return self._report(record)

    def _record(self, request: Json) -> Record:
        return Record.of(self.config, int(request["uid"]), checked(request["id"], TAG, "id"))

    def _report(self, record: Record) -> Json:
        state = record.state
        if state == "waiting":
            return {"state": state, "seconds_left": self._seconds_left(record)}
        if state == "failed":
            return {"state": state, "message": record.read("failed").get("message", "the copy was cut off")}
        return {"state": state, **record.read("done")}

    def _wait_days(self) -> int:
        days = self.rules.get("wait_days", 30)
        if not isinstance(days, int) or days < 1:
            raise Refused("wait_days in the helper's configuration must be a whole number, and at least 1")
        return int(days)

    def _seconds_left(self, record: Record) -> int:
        """Root can lengthen a period that has begun. It cannot be shortened, since the owner was promised it."""
        period = record.read("period")
        due = period["since"] + max(period["days"], self._wait_days()) * DAY_SECONDS
        return max(int(due - time.time()), 0)

    def _require_allowed(self, plan: Json) -> None:
        if plan["plan"] not in self.offer()["plans"]:
            raise Refused("the helper's configuration does not allow this")
        owner = _account(plan["login"], plan["uid"])
        require_no_sudo(self.config, owner)
        self._require_locked(owner.pw_name)
        _require_own_home(owner)
        if plan["to"]:
            self._require_recipient(_account(plan["to"], plan["to_uid"]))
        elif "hook" not in self.rules:
            require_roots_own(Path(self.rules["archive_dir"]))
        if "hook" in self.rules:
            require_roots_own(Path(self.rules["hook"]), Path(self.rules["hook"]).parent)

    def _require_locked(self, name: str) -> None:
        try:
            is_locked = self.is_locked(name)
        except OSError:
            raise Refused(f"the helper cannot read whether {name} is locked") from None
        if not is_locked:
            raise Refused(f"{name} is not locked: it has no expiry date that has passed")

    def _require_recipient(self, account: pwd.struct_passwd) -> None:
        name, group = account.pw_name, self.rules.get("recipient_group")
        require_in_range(self.config, account)
        if self.is_locked(name):
            raise Refused(f"{name} is locked, and cannot be handed files")
        if group and grp.getgrnam(group).gr_gid not in os.getgrouplist(name, account.pw_gid):
            raise Refused(f"{name} is not in {group}, the group that may be handed files")


def _account(name: object, uid: Optional[int]) -> pwd.struct_passwd:
    login = checked(name, EXISTING_NAME, "login name")
    if not exists(pwd.getpwnam, login):
        raise Refused(f"there is no account named {login}")
    account = pwd.getpwnam(login)
    if uid not in (None, account.pw_uid):
        raise Refused(f"the name {login} has passed to another uid")
    return account


def _require_own_home(owner: pwd.struct_passwd) -> None:
    """Or the files would also be those of an account that may be in use."""
    for other in pwd.getpwall():
        if other.pw_name != owner.pw_name and (other.pw_uid == owner.pw_uid or other.pw_dir == owner.pw_dir):
            raise Refused(f"{owner.pw_name} shares its uid or its home with {other.pw_name}")
