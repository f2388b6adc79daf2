"""What a site tells the portal about a cluster's file systems."""

import re
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from clusters.models import Cluster

MAX_FILE_SYSTEMS = 50
MAX_NAME_LENGTH = 100
MAX_PATH_LENGTH = 255
# A site's own command is given the path, and may not quote it.
PATH = re.compile(r"~|~?/(?:[\w./+@-]|\$(?:USER|PROJECT)\b)*", re.ASCII)


class Method(models.TextChoices):
    AUTO = "auto", _("Detect automatically")
    QUOTA = "quota", "quota"
    LUSTRE = "lustre", "lfs quota (Lustre)"
    GPFS = "gpfs", "mmlsquota (GPFS)"
    DF = "df", _("df, which shows the quota here")
    COMMAND = "command", _("The site's own command")
    NONE = "none", _("There is no quota")


class Holder(models.TextChoices):
    """Whose files a quota counts."""

    USER = "user", _("The person")
    GROUP = "group", _("The folder's group")
    FOLDER = "folder", _("The folder")


@dataclass(frozen=True)
class FileSystem:
    """One entry of `file_systems`."""

    name: str
    path: str
    method: str = Method.AUTO.value
    quota_of: str = ""
    project: str = ""
    command: str = ""

    @property
    def is_for_projects(self) -> bool:
        return bool(self.project) or "$PROJECT" in self.path

    @property
    def holder(self) -> str:
        return self.quota_of or (Holder.GROUP.value if self.is_for_projects else Holder.USER.value)


class StorageSettings(models.Model):
    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    file_systems = models.JSONField(default=list, blank=True)
    quota_commands = models.JSONField(default=dict, blank=True, help_text="Bash by name, which runs as each person.")
    shares_from_private_folders = models.BooleanField(default=False)

    def __str__(self) -> str:
        return str(self.cluster)

    def clean(self) -> None:
        if len(self.file_systems) > MAX_FILE_SYSTEMS:
            raise ValidationError({"file_systems": gettext("List at most %d file systems.") % MAX_FILE_SYSTEMS})
        if found := [f"{one.name}: {words}" for one in self.listed if (words := self._mistake_in(one))]:
            raise ValidationError({"file_systems": found})

    @classmethod
    def of(cls, cluster: Cluster) -> "StorageSettings":
        return cls.objects.filter(cluster=cluster).first() or cls(cluster=cluster)

    @property
    def listed(self) -> list[FileSystem]:
        return [FileSystem(**table) for table in self.file_systems]

    def command_of(self, one: FileSystem) -> str:
        return str(self.quota_commands.get(one.command, ""))

    def _mistake_in(self, one: FileSystem) -> str:
        if not 0 < len(one.name.strip()) <= MAX_NAME_LENGTH:
            return gettext("Give a name of at most %d characters.") % MAX_NAME_LENGTH
        if len(one.path) > MAX_PATH_LENGTH or not PATH.fullmatch(one.path):
            return gettext("Give a path that starts with / or ~. Its only variables can be $USER and $PROJECT.")
        if (one.method == Method.COMMAND or one.command) and one.command not in self.quota_commands:
            return gettext("Name one of the commands that the site file lists under quota_commands.")
        if one.command and one.method != Method.COMMAND:
            return gettext("A command is run only if the method is the site's own command.")
        if one.is_for_projects and (one.holder == Holder.USER or "$USER" in one.path or one.path.startswith("~")):
            return gettext("All members see a project's figures, so its path and quota cannot be one person's.")
        if one.method == Method.QUOTA and one.holder == Holder.FOLDER:
            return gettext("quota tells only root of a folder's quota. Use df, which shows it on XFS and ext4.")
        return ""
