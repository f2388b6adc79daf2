"""The file's `projects`, with their parents, coordinators, accounts and partitions."""

from collections.abc import Mapping
from functools import partial

from django.core.exceptions import ValidationError

from accounts.models import Project, User
from accounts.models.project import RESERVED_SLUGS
from clusters.access.projects import Makeup, add_own_account, check_parent, settle_makeup, tell_of_makeup
from clusters.models import Cluster, ProjectPartition
from portal.site_file import history
from portal.site_file.merging import Load, last_loaded
from portal.site_file.mistakes import SiteFileError
from portal.site_file.people import Addresses
from portal.site_file.tables import Table, find, save, tables

RELATIONS = ("parent", "coordinators", "accounts", "partitions")


def load_projects(load: Load, document: Table, addresses: Addresses) -> None:
    """A file finds a renamed project by its former short name. It never renames one back, or restores one."""
    loaded: dict[Project, str] = {}
    parents: dict[Project, str] = {}
    for where, table in tables("projects", document):
        slug = table.get("slug", "").strip()
        project = Project.objects.select_for_update().known_as(slug).first() or Project()
        if slug in RESERVED_SLUGS and not project.pk:
            raise SiteFileError(
                f"{where}.slug", f"expected another, since /projects/{slug}/ is one of the portal's pages"
            )
        if project.pk and project in loaded:
            raise SiteFileError(f"{where}.slug", f"expected one of its own, but {loaded[project]} names this project")
        values = {key: value for key, value in table.items() if key not in RELATIONS}
        load.merge(where, project, values, fixed=["slug"] if project.pk and project.slug != slug else [])
        loaded[project] = where
        if project.is_archived:
            load.kept.append(f"project {project.slug}: it is archived, and only its page in the portal restores it")
        before = Makeup.of(project)
        if "coordinators" in table:
            _load_coordinators(load, f"{where}.coordinators", project, table["coordinators"], addresses)
        if "parent" in table:
            parents[project] = table["parent"].strip()
        if "accounts" in table:
            _load_accounts(load, where, project, table)
        if "partitions" in table:
            _load_partitions(load, where, project, table)
        after = settle_makeup(project, before)
        load.record(project, after.changes_since(before), before.coordinators ^ after.coordinators)
        tell_of_makeup(project, None, before, after)
    _load_parents(load, parents, loaded)


def _load_parents(load: Load, parents: Mapping[Project, str], places: Mapping[Project, str]) -> None:
    """Last, so that the order of the tables does not matter. All are moved before any is checked for a circle."""
    for project, slug in parents.items():
        parent = Project.objects.known_as(slug).first()
        if slug and not parent:
            raise SiteFileError(f"{places[project]}.parent", f"no project has the slug {slug!r}")
        stored, wanted = ({"slug": one.slug} if one else {} for one in (project.parent, parent))
        merged = load.merge_list(project, "parent", stored, wanted, partial(history.parent_was_decided, project))
        if merged != stored:
            Project.objects.filter(pk=project.pk).update(parent=parent)
            load.record(project, {"parent": (stored.get("slug"), merged.get("slug"))})
    for project in parents:
        project.refresh_from_db()
        try:
            check_parent(project)
        except ValidationError as error:
            raise SiteFileError(f"{places[project]}.parent", " ".join(error.messages)) from None


def _load_accounts(load: Load, where: str, project: Project, table: Table) -> None:
    places = {}
    for inner, account in tables("accounts", table, f"{where}."):
        cluster = find(f"{inner}.cluster", Cluster, "slug", account.get("cluster", ""))
        places[f"{cluster.slug}/{account.get('name', '').strip()}"] = inner
    stored, wanted = dict.fromkeys(Makeup.of(project).account_labels, True), dict.fromkeys(places, True)
    merged = load.merge_list(project, "accounts", stored, wanted, partial(history.account_was_decided, project))
    project.accounts.update(is_for_partition=True)
    for place in merged:
        slug, _slash, name = place.partition("/")
        try:
            add_own_account(project, Cluster.objects.get(slug=slug), name)
        except ValidationError as error:
            at = f"{places[place]}.name" if place in places else f"{where}.accounts"
            raise SiteFileError(at, " ".join(error.messages)) from None


def _load_coordinators(load: Load, where: str, project: Project, listed: list[str], addresses: Addresses) -> None:
    found = [addresses.coordinator(str(address)) or find(where, User, "email", address) for address in listed]
    present = list(project.coordinators.all())
    stored, wanted = ({str(person.pk): True for person in people} for people in (present, found))
    names = {str(person.pk): person.username for person in [*present, *found]}
    was_decided = partial(history.coordinator_was_decided, project)
    project.coordinators.set(map(int, load.merge_list(project, "coordinators", stored, wanted, was_decided, names)))


def _load_partitions(load: Load, where: str, project: Project, table: Table) -> None:
    stored = {
        f"{project_partition.cluster.slug}/{project_partition.name}": {
            "account": project_partition.account,
            "group": project_partition.group,
        }
        for project_partition in project.partitions.all()
    }
    wanted: dict[str, Table] = {}
    places: dict[str, str] = {}
    for inner, partition in tables("partitions", table, f"{where}."):
        cluster = find(f"{inner}.cluster", Cluster, "slug", partition.get("cluster", ""))
        name = partition.get("name", "").strip()
        if (place := f"{cluster.slug}/{name}") in wanted:
            raise SiteFileError(f"{inner}.name", f"expected one of its own, but {places[place]} has {name!r} too")
        account = partition.get("account", _usual_account(_named_after(project, place, stored), cluster, partition))
        wanted[place], places[place] = {"account": account.strip(), "group": partition.get("group", "").strip()}, inner
    merged = load.merge_list(project, "partitions", stored, wanted, partial(history.partition_was_decided, project))
    project.partitions.all().delete()
    for place, way_in in merged.items():
        slug, _slash, name = place.partition("/")
        project_partition = ProjectPartition(project=project, cluster=Cluster.objects.get(slug=slug), name=name)
        save(places.get(place, f"{where}.partitions"), project_partition, way_in)


def _named_after(project: Project, place: str, stored: Mapping[str, Table]) -> str:
    """The short name that this partition's account goes by. Renaming a project renames no account on a cluster."""
    for known in (last_loaded(project).get("partitions", {}), stored):
        if (account := known.get(place, {}).get("account")) in project.slugs:
            return str(account)
    return str(last_loaded(project)["slug"])


def _usual_account(slug: str, cluster: Cluster, partition: Table) -> str:
    if not cluster.dialect.has_accounts:
        return str(partition.get("name", ""))
    return "" if "group" in partition else slug
