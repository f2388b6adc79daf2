"""Files the events of version 0.1, which named people only in text, under the people whom they concern.

No event changes. One that could be about either of two people is filed under neither; a search still finds it.
"""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any

from django.db import migrations

from portal.migrations import _admin_log

# Their actor is the person whom they are about, and their subject is that person's username.
OWN_NAMED = {"key.added", "key.removed", "totp.set", "identity.linked"}
OWN = OWN_NAMED | {"token.created", "token.revoked", "login.changed", "account.claimed", "access.requested"}
OWN |= {"access.withdrawn", "renewal.requested"}
OF_REQUEST = {"account.requested", "account.approved", "account.declined", "account.endorsed", "account.invited"}
OF_REQUEST_OR_NAME = {"supervisor.changed", "request.escalated"}
OF_NAME = ("account.", "end.", "renewal.", "access.", "totp.", "delegate.", "supervisor.", "request.")
PERSON_FIELD = re.compile(r"(name|username|email|affiliation|supervisor|is_supervisor|is_staff): ")
NEW_USERNAME = re.compile(r"(?:^|; )username: ([\w.-]+)(?:; |$)")
SAME_MOMENT = timedelta(seconds=5)


class Release:
    """What the release's other tables say about the names in its events."""

    def __init__(self, apps: Any) -> None:
        self.events = apps.get_model("accounts", "AuditEvent").objects.filter(subject_id="").order_by("at", "pk")
        users = list(apps.get_model("accounts", "User").objects.all())
        self.by_email = {user.email.lower(): user.pk for user in users}
        self.by_display_name = defaultdict(list)
        for user in users:
            self.by_display_name[user.name or user.username].append(user)

        self.requests = defaultdict(list)
        first_names = {}
        for request in apps.get_model("accounts", "AccountRequest").objects.exclude(user=None):
            first_names[request.user_id] = request.login
            for subject in (f"{request.name} ({request.login or request.email})", request.email):
                self.requests[subject].append(request)
            for event in self.events.filter(action="login.changed", actor=request.user_id):
                self.requests[f"{request.name} ({event.detail})"].append(request)

        logins = apps.get_model("clusters", "Login").objects.exclude(state="taken")
        self.logins = {(name, slug): pk for name, slug, pk in logins.values_list("name", "cluster__slug", "user")}
        self.interventions = apps.get_model("clusters", "Intervention").objects
        self.admin_log = defaultdict(list)
        for entry in _admin_log.entries():
            self.admin_log[entry.actor_id, entry.row_name].append(entry)
        self.holders = self._holders_of_usernames(users, first_names)

    def _holders_of_usernames(
        self, users: list[Any], first_names: dict[int, str]
    ) -> dict[str, list[tuple[datetime, int]]]:
        """For each username, who took it and when. Staff may have renamed one person and given another the name."""
        holders = defaultdict(list)
        renamings = set()
        joined = {user.pk: user.date_joined for user in users}
        for event in self.events.filter(action__in=["record.edited", "login.changed", *OWN_NAMED]).iterator():
            if event.action in OWN_NAMED:
                holders[event.subject].append((event.at, event.actor_id))
            elif event.action == "login.changed":
                holders[event.detail].append((joined[event.actor_id], event.actor_id))
            elif (renamed := NEW_USERNAME.search(event.detail)) and (pk := self._edited(event)):
                holders[renamed[1]].append((event.at, pk))
                renamings.add((renamed[1], pk))
        for user in users:
            if first_names.get(user.pk):
                holders[first_names[user.pk]].append((user.date_joined, user.pk))
            is_alone = {pk for _at, pk in holders[user.username]} <= {user.pk}
            if is_alone and (user.username, user.pk) not in renamings:
                holders[user.username].append((user.date_joined, user.pk))
        for (name, _slug), pk in self.logins.items():  # A login is named after its person's first username.
            if not holders[name]:
                holders[name].append((joined[pk], pk))
        return holders

    def people_of(self, event: Any) -> list[int | None]:
        action = event.action
        if action in OWN:
            return [event.actor_id]
        if action == "record.edited":
            return [self._edited(event)]
        if action == "professor.listed":
            return [self.by_email.get(event.detail.lower()) or self._namesake(event)]
        if action == "project.saved":
            names = event.detail.removeprefix("coordinators: ").partition(";")[0].split(", ")
            return [self._holder(name, event) for name in names]
        if action in OF_REQUEST or (action in OF_REQUEST_OR_NAME and event.subject.endswith(")")):
            return [self._applicant(event)]
        if action.startswith(OF_NAME):
            return [self._holder(event.subject.partition(" in ")[0], event)]
        if action.startswith(("login.", "grant.", "drift.")):
            return [self._login_owner(event)]
        if action.startswith("intervention."):
            return [self._job_owner(event)]
        return []

    def _holder(self, username: str, event: Any) -> int | None:
        earlier = [entry for entry in self.holders.get(username, []) if entry[0] <= event.at]
        return max(earlier)[1] if earlier else None

    def _applicant(self, event: Any) -> int | None:
        """An earlier request by the same name may have been someone else's."""
        found = {row.user_id for row in self.requests.get(event.subject, []) if row.created_at <= event.at}
        return found.pop() if len(found) == 1 else None

    def _edited(self, event: Any) -> int | None:
        """Django's own log of the admin has the row's id, and is kept for a year."""
        for entry in self.admin_log[event.actor_id, event.subject[:200]]:
            if not event.at <= entry.at <= event.at + SAME_MOMENT:
                continue
            if entry.model == "accounts.user":
                return int(entry.row_id)
            return self._login_owner(event) if entry.model == "clusters.login" else None
        return self._namesake(event) if PERSON_FIELD.match(event.detail) else self._login_owner(event)

    def _namesake(self, event: Any) -> int | None:
        found = [user.pk for user in self.by_display_name.get(event.subject, []) if user.date_joined <= event.at]
        return found[0] if len(found) == 1 else None

    def _login_owner(self, event: Any) -> int | None:
        if not (place := re.fullmatch(r"(\S+)(?: in \S+)? on (\S+)(?: in \S+)?", event.subject)):
            return None
        if event.action == "login.taken":  # The account is someone else's; the event is about who asked for it.
            return self._holder(place[1], event)
        if event.action == "login.assigned":
            return self._holder(event.detail.partition(", for ")[2] or place[1], event)
        return self.logins.get((place[1], place[2]))

    def _job_owner(self, event: Any) -> int | None:
        target, _on, slug = event.subject.rpartition(" on ")
        asked = self.interventions.filter(cluster__slug=slug, target=target, created_at__lte=event.at)
        return self.logins.get((asked.order_by("created_at").values_list("owner", flat=True).last(), slug))


def file_events(apps: Any, schema_editor: Any) -> None:
    filed, release = apps.get_model("accounts", "AuditedPerson"), Release(apps)
    rows = [
        filed(event_id=event.pk, person_id=pk)
        for event in release.events.iterator()
        for pk in set(release.people_of(event))
        if pk
    ]
    filed.objects.bulk_create(rows, batch_size=500, ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [
        ("portal", "0001_initial"),
        ("accounts", "0003_audit_ids_and_changes"),
        ("clusters", "0001_initial"),
    ]
    operations = [migrations.RunPython(file_events, migrations.RunPython.noop)]
