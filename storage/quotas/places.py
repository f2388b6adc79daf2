"""The folders whose quotas concern one person."""

import posixpath
from collections.abc import Iterable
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
    settings = StorageSettings.of(login.cluster)
    own = [one for one in settings.listed if not one.is_for_projects]
    if not any(one.path.rstrip("/") == HOME.path for one in own):
        own.insert(0, HOME)
    places = [Place(one, one.path.replace("$USER", login.unix_name), None, settings.command_of(one)) for one in own]
    made = list(ProjectFolder.objects.open_to(login.user).select_related("project"))
    for project in Project.objects.joined_by(login.user):
        places += project_places(project, settings, made)
    return places


def project_places(project: Project, settings: StorageSettings, made: Iterable[ProjectFolder]) -> list[Place]:
    """On one cluster: those that the site lists, and the folder that the helper made, if it is among `made`."""

    def place(one: FileSystem) -> Place:
        return Place(one, one.path.replace("$PROJECT", project.slug), project, settings.command_of(one))

    shared = [one for one in settings.listed if one.is_for_projects]
    places = [place(one) for one in shared if not one.project or one.project in project.slugs]
    paths = {one.path.rstrip("/") for one in places}
    own = [folder for folder in made if (folder.project_id, folder.cluster_id) == (project.pk, settings.pk)]
    return places + [place(_disk_of(folder, settings)) for folder in own if folder.path not in paths]


def _disk_of(folder: ProjectFolder, settings: StorageSettings) -> FileSystem:
    """A folder that the helper made need not have its project's short name. It is read like those that do."""
    pattern = f"{posixpath.dirname(folder.path)}/$PROJECT"
    alike = next((one for one in settings.listed if one.path.rstrip("/") == pattern), FileSystem(folder.name, ""))
    return replace(alike, path=folder.path, project=folder.project.slug)
