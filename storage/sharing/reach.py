"""Who can really reach a folder, read from the cluster while the person waits."""

from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from clusters.connections import request_shell, shell_of
from files.paths import RemotePath
from storage.sharing import program
from storage.sharing.recipients import keeps_people_private
from storage.sharing.words import explain


class Access(models.TextChoices):
    NONE = "none", gettext_lazy("No access")
    LIST = "list", gettext_lazy("See names only")
    PASS = "pass", gettext_lazy("Open files by name")
    READ = "read", gettext_lazy("Read")
    WRITE = "write", gettext_lazy("Read and write")


@dataclass(frozen=True)
class Reacher:
    kind: str
    """owner, user, group, or other for everyone else."""
    name: str
    access: Access
    blocked_at: str
    """The folder above that keeps them from what this one would allow."""
    members: list[str]


@dataclass(frozen=True)
class Reach:
    path: str
    acls: str
    """posix, nfs4 or none."""
    obstacle: str
    """Why it cannot be shared with anybody, as far as a glance tells."""
    people: list[Reacher]
    is_whole: bool
    """If not, a group was too large to look at each member."""


def read_reach(place: RemotePath) -> Reach:
    """Raises ValidationError or ClusterError."""
    login = place.login
    if login.cluster.is_shared:
        raise ValidationError(_("Everyone has the same login on this cluster, so all its files are shared already."))
    with request_shell(login.cluster, shell_of(login)) as shell:
        answer = program.ask(shell, "reach", path=place.path)
    if answer["status"] != "ok":
        raise ValidationError(explain(program.reason_in(answer)))
    hidden: dict[str, list[str]] = {"members": []} if keeps_people_private(login.cluster, login.user) else {}
    people = [Reacher(**row | {"access": Access(row["access"])} | hidden) for row in answer["rows"]]
    obstacle = explain(answer["refusal"]) if answer["refusal"] else ""
    return Reach(answer["path"], answer["acls"], obstacle, people, answer["is_whole"])
