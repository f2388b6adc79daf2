"""The folders whose quotas concern one person."""

import posixpath
from dataclasses import dataclass, replace

from accounts.models import Project
from clusters.models import Login
from storage.models import FileSystem, ProjectFolder, StorageSettings

HOME = FileSystem(name="", path="~")


@dataclass(frozen=True)
class Place:
    file_system: FileSystem
    path: str
    project: Project | None = None
    command: str = ""

    @property
    def is_a_guess(self) -> bool:
        """Its path follows a pattern, and not every project has a folder there."""
        return "$PROJECT" in self.file_system.path


def places_of(login: Login) -> list[Place]:
    """The person's own, and then their projects'. The home is among them even if the site does not list it."""

    def place(one: FileSystem, project: Project | None = None) -> Place:
        path = one.path.replace("$PROJECT", project.slug if project else "").replace("$USER", login.unix_name)
        return Place(one, path, project, settings.quota_commands.get(one.command, ""))

    settings = StorageSettings.of(login.cluster)
    own = [one for one in settings.listed if not one.is_for_projects]
    if not any(one.path.rstrip("/") == HOME.path for one in own):
        own.insert(0, HOME)
    projects = Project.objects.joined_by(login.user)
    listed = [
        place(one, project)
        for project in projects
        for one in settings.listed
        if one.is_for_projects and (not one.project or one.project in project.slugs)
    ]
    made = ProjectFolder.objects.open_to(login.user).filter(cluster=login.cluster).select_related("project")
    unlisted = made.exclude(path__in=[one.path.rstrip("/") for one in listed])
    return [*map(place, own), *listed, *(place(_disk_of(folder, settings), folder.project) for folder in unlisted)]


def _disk_of(folder: ProjectFolder, settings: StorageSettings) -> FileSystem:
    """A folder that the helper made need not have its project's short name. It is read like those that do."""
    pattern = f"{posixpath.dirname(folder.path)}/$PROJECT"
    alike = next((one for one in settings.listed if one.path.rstrip("/") == pattern), FileSystem(folder.name, ""))
    return replace(alike, path=folder.path, project=folder.project.slug)
