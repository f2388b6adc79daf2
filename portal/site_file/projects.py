"""The file's `projects`, with their coordinators and partitions."""

from collections.abc import Mapping
from functools import partial

from accounts.models import Project, User
from accounts.models.project import RESERVED_SLUGS
from clusters.access.projects import Makeup, tell_of_makeup
from clusters.models import Cluster, ProjectPartition
from portal.site_file import history
from portal.site_file.merging import Load, last_loaded
from portal.site_file.mistakes import SiteFileError
from portal.site_file.people import Addresses
from portal.site_file.tables import Table, find, save, tables

LISTS = ("coordinators", "partitions")


def load_projects(load: Load, document: Table, addresses: Addresses) -> None:
    """A file finds a renamed project by its former short name. It never renames one back, or restores one."""
    loaded: dict[Project, str] = {}
    for where, table in tables("projects", document):
        slug = table.get("slug", "").strip()
        project = Project.objects.select_for_update().known_as(slug).first() or Project()
        if slug in RESERVED_SLUGS and not project.pk:
            raise SiteFileError(
                f"{where}.slug", f"expected another, since /projects/{slug}/ is one of the portal's pages"
            )
        if project.pk and project in loaded:
            raise SiteFileError(f"{where}.slug", f"expected one of its own, but {loaded[project]} names this project")
        values = {key: value for key, value in table.items() if key not in LISTS}
        load.merge(where, project, values, fixed=["slug"] if project.pk and project.slug != slug else [])
        loaded[project] = where
        if project.is_archived:
            load.kept.append(f"project {project.slug}: it is archived, and only its page in the portal restores it")
        before = Makeup.of(project)
        if "coordinators" in table:
            _load_coordinators(load, f"{where}.coordinators", project, table["coordinators"], addresses)
        if "partitions" in table:
            _load_partitions(load, where, project, table)
        after = Makeup.of(project)
        load.record(project, after.changes_since(before), before.coordinators ^ after.coordinators)
        tell_of_makeup(project, None, before, after)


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
