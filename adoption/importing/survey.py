"""Reads who is on a cluster. The number of commands does not depend on the number of users."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from datetime import date, datetime, timedelta

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel

from accounts.roster.reading import ADDRESS, MAX_NAME, is_address, tidy_address
from accounts.roster.tables import tidy
from clusters.access import joining, name_service
from clusters.access.name_service import UnixGroup, UnixUser
from clusters.connections import operator_shell
from clusters.models import Cluster
from clusters.models.cluster import validate_unix_name
from clusters.powers.finding import READ_CONFIG, SUDO_GROUPS
from clusters.schedulers import SCHEDULERS
from clusters.schedulers.associations import AccountProfile
from clusters.schedulers.protocol import Scheduler
from clusters.schedulers.values import AssociationSet
from clusters.setup.instructions import GROUP
from clusters.shell import ClusterError, Command, Shell, bash
from core.errors import ProviderFailed

FIRST_ID, NOBODY = 1000, 65534
# Older systems began there, and their users have kept their uids.
FIRST_OLD_ID = 500
MAX_USERS = 10_000
JOBS_SINCE = timedelta(days=730)
LAST_LOGINS = Command(bash("lastlog 2>/dev/null || true"), env={"LC_ALL": "C"}, login_shell=False)
LAST_LOGIN = re.compile(r"^(\S+) .* (\w{3} [ \d]\d [\d:]{8} [+-]\d{4} \d{4})$", re.MULTILINE)


class Unsurveyed(Exception):
    """The message is for staff."""


class Found(BaseModel):
    """A Unix account that looks like a person's."""

    login: str
    uid: int
    other_uids: list[int] = []
    name: str = ""
    comment_addresses: list[str] = []
    directory_addresses: list[str] = []
    is_listed_twice: bool = False
    """In the directory, so that neither entry is believed."""
    accounts: list[str] = []
    """The default one comes first. On PBS they are the queues that list it."""
    limits: list[str] = []
    """What its associations set themselves."""
    groups: list[str] = []
    last_active_on: date | None = None


class Restriction(BaseModel):
    """A partition that is not open to everyone."""

    partition: str
    accounts: list[str] = []
    groups: list[str] = []


class Survey(BaseModel):
    read_at: datetime
    way_in: str = ""
    people: list[Found] = []
    accounts: list[AccountProfile] = []
    restrictions: list[Restriction] = []
    teams: list[str] = []
    """The Unix groups that hold several people, but not everyone."""
    departed: list[str] = []
    """The scheduler knows them, and the login node does not."""
    passed_over: list[str] = []
    """Both know them, and they have a system's uid or no shell."""
    helper_uids: tuple[int, int] | None = None
    history_error: str = ""


def read(cluster: Cluster, *, in_full: bool = True) -> Survey:
    """Unless `in_full`, only who is in which account and group. Raises Unsurveyed."""
    try:
        shell = operator_shell(cluster)
        scheduler = SCHEDULERS[cluster.scheduler](shell)
        survey = _read_access(cluster, shell, scheduler)
        if in_full:
            _add_activity(survey, shell, scheduler)
            _add_directory(survey.people)
            survey.helper_uids = _helper_uids(shell)
    except ClusterError as error:
        raise Unsurveyed(_("The cluster could not be read: %s") % error) from error
    except ProviderFailed as error:
        raise Unsurveyed(_("The directory could not be read: %s") % error) from error
    return survey


def _read_access(cluster: Cluster, shell: Shell, scheduler: Scheduler) -> Survey:
    survey = Survey(read_at=timezone.now(), way_in=cluster.way_in, accounts=scheduler.account_profiles())
    survey.restrictions = _restrictions(cluster, scheduler)
    associations = defaultdict(list)
    for association in scheduler.associations():
        associations[association.user.lower()].append(association)
    restricting = {group for restriction in survey.restrictions for group in restriction.groups}
    groups = name_service.groups(shell) + name_service.groups(shell, restricting)
    # A directory may answer for a name, and not list it.
    named = {own[0].user for own in associations.values()} | set(cluster.queue.values_list("owner", flat=True))
    named |= {name for group in groups if group.name in restricting for name in group.members}
    entries = name_service.passwd(shell)
    entries += name_service.passwd(shell, set(filter(_is_plain, named)) - {entry.name for entry in entries})
    present = {entry.name.lower() for entry in entries}
    survey.departed = sorted(filter(_is_plain, associations.keys() - present))
    users = _people_among(entries, named, cluster.operator)
    survey.passed_over = sorted(associations.keys() & present - {"root", *map(str.lower, [cluster.operator, *users])})
    groups += name_service.groups(shell, {str(own[0].gid) for own in users.values()} - {str(one.gid) for one in groups})
    survey.people = [_found(own, associations[name.lower()]) for name, own in sorted(users.items())]
    survey.teams = _add_groups(survey.people, users, groups, restricting)
    return survey


def _restrictions(cluster: Cluster, scheduler: Scheduler) -> list[Restriction]:
    reports = scheduler.partitions()
    if not cluster.dialect.has_accounts:
        listing = [report.name for report in reports if report.allowed_users is not None and not report.reservation]
        return [Restriction(partition=name, accounts=[name]) for name in listing]
    is_enforced = scheduler.installation().enforces_accounts
    found = (
        Restriction(partition=one.name, accounts=one.allowed_accounts if is_enforced else [], groups=one.allowed_groups)
        for one in reports
    )
    return [restriction for restriction in found if restriction.accounts or restriction.groups]


def _people_among(entries: list[UnixUser], named: set[str], operator: str) -> dict[str, list[UnixUser]]:
    """By name, its entries. The first is the one that the login node goes by."""
    by_name = defaultdict(list)
    for entry in entries:
        by_name[entry.name].append(entry)
    users = {name: own for name, own in by_name.items() if name != operator and _is_a_persons(own[0], named)}
    if len(users) > MAX_USERS:  # The login node lists a whole university.
        users = {name: own for name, own in users.items() if name in named}
    if len(users) > MAX_USERS:
        raise Unsurveyed(_("This cluster has more than 10,000 users, which is more than one import can take."))
    return users


def _is_a_persons(user: UnixUser, named: set[str]) -> bool:
    first = FIRST_OLD_ID if user.name in named else FIRST_ID
    return first <= user.uid != NOBODY and not re.search(r"/(nologin|false)$", user.shell) and _is_plain(user.name)


def _is_plain(name: str) -> bool:
    return len(name) <= 64 and bool(re.match(validate_unix_name.regex, name))


def _found(entries: list[UnixUser], associations: list[AssociationSet]) -> Found:
    user, own = entries[0], sorted(associations, key=lambda one: (not one.is_default, one.account))
    return Found(
        login=user.name,
        uid=user.uid,
        other_uids=sorted({entry.uid for entry in entries} - {user.uid}),
        name=tidy(ADDRESS.sub("", user.full_name).strip(" <>()"))[:MAX_NAME],
        comment_addresses=joining.addresses_in(user),
        accounts=[association.account for association in own],
        limits=sorted({text for one in own for row in one.rows.values() for text in in_words(row)}),
    )


def in_words(limits: dict[str, str]) -> list[str]:
    """Every association has a share, which is 1 unless someone has set it."""
    return [f"{name}={value}" for name, value in limits.items() if (name, value) != ("Fairshare", "1")]


def _add_groups(
    people: list[Found], users: dict[str, list[UnixUser]], groups: list[UnixGroup], restricting: set[str]
) -> list[str]:
    """Gives the teams. An account's private group, a system's and everyone's say nothing about it."""
    by_gid, members = defaultdict(set), defaultdict[str, set[str]](set)
    for name, own in users.items():
        by_gid[own[0].gid].add(name)
    for group in groups:
        if group.name in restricting or (FIRST_ID <= group.gid != NOBODY and group.name not in {GROUP, *SUDO_GROUPS}):
            members[group.name] |= (users.keys() & group.members) | by_gid[group.gid]
    teams = sorted(name for name, logins in members.items() if 1 < len(logins) < len(users))
    by_login = {person.login: person for person in people}
    for name in sorted(restricting.union(teams)):
        for login in members[name]:
            by_login[login].groups.append(name)
    return teams


def _add_activity(survey: Survey, shell: Shell, scheduler: Scheduler) -> None:
    """A history that does not answer in time holds up nobody's import."""
    seen = defaultdict(list)
    try:
        logins = {person.login for person in survey.people}
        for login, moment in scheduler.last_jobs(logins, survey.read_at - JOBS_SINCE).items():
            seen[login].append(moment)
    except ClusterError as error:
        survey.history_error = str(error)
    with suppress(ClusterError, ValueError):
        for login, text in LAST_LOGIN.findall(shell.run(LAST_LOGINS).text):
            seen[login].append(datetime.strptime(text, "%b %d %H:%M:%S %z %Y"))
    for person in survey.people:
        if moments := seen[person.login]:
            person.last_active_on = timezone.localdate(max(moments), timezone.get_default_timezone())


def _add_directory(people: list[Found]) -> None:
    if not settings.PORTAL_LDAP_URL:
        return
    from accounts.auth.single_sign_on import directory  # python-ldap is an extra.

    holders = directory.holders_of([person.login for person in people])
    for person in people:
        entries = holders.get(person.login, [])
        person.other_uids = sorted({*person.other_uids, *(one.uid for one in entries if one.uid)} - {person.uid})
        person.is_listed_twice = len(entries) > 1
        if len(entries) == 1 and entries[0].uid in (None, person.uid):
            person.name = tidy(entries[0].name)[:MAX_NAME] or person.name
            person.directory_addresses = list(filter(is_address, map(tidy_address, entries[0].addresses)))


def _helper_uids(shell: Shell) -> tuple[int, int] | None:
    """None where there is no such file, or the operator may not read it."""
    with suppress(ValueError, TypeError, KeyError):
        config = json.loads(shell.run(Command(bash(READ_CONFIG), login_shell=False)).text)
        return int(config["uid_min"]), int(config["uid_max"])
    return None
