"""Proposes a project for each scheduler account, with its members.

A partition that only a Unix group or a queue's list opens gives one too. Where the scheduler has no accounts, so
does each Unix group that holds several people.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.utils.text import slugify
from django.utils.translation import gettext_lazy as _

from accounts.models import FormerSlug, Membership, Project
from accounts.models.project import RESERVED_SLUGS
from adoption.importing.corrections import Corrections
from adoption.importing.naming import Names
from adoption.importing.people import Fate, Person
from adoption.importing.record import earlier_sources
from adoption.importing.survey import Restriction, Survey, in_words
from clusters.models import Cluster
from clusters.models.cluster import validate_account

ACCOUNT, QUEUE, GROUP = "account", "queue", "group"
KINDS = {ACCOUNT: _("Account"), QUEUE: _("Queue"), GROUP: _("Unix group")}


@dataclass
class Proposal:
    kind: str
    source: str
    """The name of the account, queue or group."""
    parent: "Proposal | None" = None
    limits: list[str] = field(default_factory=list)
    heads: list[str] = field(default_factory=list)
    """The logins that the scheduler has as its coordinators."""
    project: Project | None = None
    is_first_seen: bool = True
    is_left_out: bool = False
    slug: str = ""
    name: str = ""
    coordinators: list[str] = field(default_factory=list)
    new_coordinators: list[str] = field(default_factory=list)
    partitions: list[tuple[str, str, str]] = field(default_factory=list)
    """Each with the account and the group that open it."""
    members: list[Person] = field(default_factory=list)
    """Those who join it now."""
    errors: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.source}"

    @property
    def kind_words(self) -> str:
        return str(KINDS[self.kind])

    @property
    def is_new(self) -> bool:
        return not (self.project or self.is_left_out)

    @property
    def is_taken_over(self) -> bool:
        """A project that had the account only for a partition now is that account."""
        return bool(self.project) and self.kind == ACCOUNT and self.is_first_seen and not self.is_left_out

    @property
    def ancestors(self) -> list["Proposal"]:
        """The nearest comes first. Those that are left out are passed over."""
        above = [self.parent, *self.parent.ancestors] if self.parent else []
        return [proposal for proposal in above if not proposal.is_left_out]


def propose_projects(
    cluster: Cluster, survey: Survey, corrections: Corrections, people: list[Person], names: Names
) -> list[Proposal]:
    proposals = {one.key: one for one in _candidates(cluster, survey) if _is_plain(one.source)}
    _match(cluster, proposals, corrections)
    _add_partitions(cluster, survey.restrictions, proposals)
    arriving = {person.username for person in people if person.is_arriving}
    for proposal in proposals.values():
        if not proposal.is_left_out:
            _add_coordinators(proposal, corrections, names, arriving)
    _add_members(proposals, corrections, people)
    return list(proposals.values())


def _candidates(cluster: Cluster, survey: Survey) -> Iterator[Proposal]:
    """Not the default account, which is everyone's, nor a queue that projects share, which is no single one's."""
    accounts: dict[str, Proposal] = {}
    for account in survey.accounts:
        if account.name != cluster.default_account:
            parent, limits = accounts.get(account.parent), in_words(account.settings)
            heads = [login.lower() for login in account.coordinators]
            accounts[account.name] = Proposal(ACCOUNT, account.name, parent, limits, heads)
    yield from accounts.values()
    owners = Counter(cluster.project_partitions.values_list("name", flat=True))
    for restriction in survey.restrictions:
        if not cluster.dialect.has_accounts:
            if restriction.partition != cluster.default_account and owners[restriction.partition] < 2:
                yield Proposal(QUEUE, restriction.partition)
        elif not restriction.accounts:
            yield from (Proposal(GROUP, group) for group in restriction.groups)
    yield from (Proposal(GROUP, team) for team in ([] if accounts else survey.teams))


def _is_plain(name: str) -> bool:
    try:
        validate_account(name)
    except ValidationError:
        return False
    return len(name) <= 64


def _match(cluster: Cluster, proposals: dict[str, Proposal], corrections: Corrections) -> None:
    """Never by name alone: the members of a project that only has the same name would be granted the account."""
    projects, earlier = Project.objects.prefetch_related("coordinators").in_bulk(), earlier_sources(cluster)
    owners = {key: pk for key, pk in earlier.items() if key.startswith(GROUP)}
    for account, group, pk in cluster.project_partitions.values_list("account", "group", "project"):
        owners |= {f"{QUEUE}:{account}": pk, f"{GROUP}:{group}": pk}
    owners |= {f"{ACCOUNT}:{name}": pk for name, pk in cluster.project_accounts.values_list("name", "project")}
    slugs = {project.slug for project in projects.values()} | RESERVED_SLUGS
    slugs.update(FormerSlug.objects.values_list("slug", flat=True))
    for key, proposal in proposals.items():
        project = proposal.project = projects.get(owners.get(key, 0))
        proposal.is_first_seen = key not in earlier
        was_given_up = key in earlier and not project
        proposal.is_left_out = corrections.projects_left_out.get(key, was_given_up)
        proposal.is_left_out |= bool(project and project.is_archived)
        proposal.slug = project.slug if project else _free_slug(proposal.source, slugs)
        proposal.name = project.name if project else corrections.project_names.get(key, proposal.source)
        slugs.add(proposal.slug)


def _free_slug(name: str, taken: set[str]) -> str:
    stem = slugify(name)[:45] or "project"
    slugs = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(slug for slug in slugs if slug not in taken)


def _add_partitions(cluster: Cluster, restrictions: list[Restriction], proposals: dict[str, Proposal]) -> None:
    """Only where new projects are all the ways in. A project that has members already would be granting them more."""
    owned = list(cluster.project_partitions.values_list("name", "group"))
    holders: dict[str, Proposal | None] = {group: None for _name, group in owned if group}
    for restriction in restrictions:
        ways = list(_ways_in(cluster, restriction, proposals))
        owners = [(owner, account, group) for owner, account, group in ways if owner and owner.is_new]
        is_free = restriction.partition not in (name for name, _group in owned) and len(restriction.partition) <= 100
        if is_free and owners == ways and all(holders.get(group, owner) is owner for owner, _account, group in owners):
            for owner, account, group in owners:
                owner.partitions.append((restriction.partition, account, group))
                holders |= {group: owner} if group else {}


def _ways_in(
    cluster: Cluster, restriction: Restriction, proposals: dict[str, Proposal]
) -> Iterator[tuple[Proposal | None, str, str]]:
    accounts, groups = restriction.accounts, restriction.groups
    if not cluster.dialect.has_accounts:
        yield proposals.get(f"{QUEUE}:{restriction.partition}"), restriction.partition, ""
    elif not accounts:
        yield from ((proposals.get(f"{GROUP}:{group}"), "", group) for group in groups)
    elif not groups or len(accounts) == len(groups) == 1:
        for account in accounts:
            owner = proposals.get(f"{ACCOUNT}:{account}")
            # From Slurm 23.02 the list takes in each account below one that it names.
            if not (owner and not owner.is_left_out and any(above.source in accounts for above in owner.ancestors)):
                yield owner, account, "".join(groups)


def _add_coordinators(proposal: Proposal, corrections: Corrections, names: Names, arriving: set[str]) -> None:
    """One whom staff have since taken off a project does not come back."""
    heads = [names.by_login[login] for login in proposal.heads if login in names.by_login]
    try:
        chosen = corrections.coordinators.get(proposal.key)
        proposal.coordinators = heads if chosen is None else sorted(set(map(names.username_of, chosen)))
    except ValidationError as error:
        proposal.errors += error.messages
    takes_all = proposal.is_new or proposal.is_first_seen or chosen is not None
    present = {person.username for person in proposal.project.coordinators.all()} if proposal.project else set()
    wanted = [username for username in proposal.coordinators if takes_all or username in arriving]
    proposal.new_coordinators = [username for username in wanted if username not in present]
    proposal.coordinators = sorted(present.union(wanted))


def _add_members(proposals: dict[str, Proposal], corrections: Corrections, people: list[Person]) -> None:
    """Whatever has been asked or decided about someone and a project outranks the import."""
    decided = defaultdict(set)
    for username, slug in Membership.objects.values_list("user__username", "project__slug"):
        decided[username].add(slug)
    for person in people:
        if person.fate == Fate.LEFT_OUT or (person.user and not person.user.is_active):
            continue
        for key in keys_of(person):
            proposal = proposals.get(key)
            if not proposal or proposal.is_left_out or key in corrections.no_members.get(person.login, []):
                continue
            if proposal.slug not in {*decided[person.username], *person.projects}:
                proposal.members.append(person)
                person.projects.append(proposal.slug)


def keys_of(person: Person) -> list[str]:
    """Of all that could be a project of theirs. The default account comes first."""
    accounts = [f"{kind}:{name}" for name in person.found.accounts for kind in (ACCOUNT, QUEUE)]
    return accounts + [f"{GROUP}:{name}" for name in person.found.groups]
