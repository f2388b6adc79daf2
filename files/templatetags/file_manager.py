from typing import Any

from django import template

from clusters.models import Login
from clusters.ssh.sftp import Entry
from files import bookmarks
from files.models import TrashEntry
from files.operations.panel import panel_of
from files.operations.services import ARCHIVE
from files.paths import RemotePath

register = template.Library()

SYMBOLS = {
    ending: name
    for name, endings in {
        "file-code": "c cpp cu f f90 h ipynb jl m pbs py r sbatch sh slurm",
        "file-image": "gif jpeg jpg png svg tif tiff webp",
        "file-spreadsheet": "csv tsv xlsx",
        "file-text": "err log md out pdf txt",
    }.items()
    for ending in endings.split()
}


@register.inclusion_tag("files/_places.html", takes_context=True)
def places(context: template.Context, login: Login, place: RemotePath | None) -> dict[str, Any]:
    here = (place.path, str(place)) if place else ()
    shortcuts = [(shortcut, shortcut.path in here) for shortcut in bookmarks.shortcuts_of(login)]
    return {
        "cluster": login.cluster,
        "place": place,
        "shortcuts": shortcuts,
        "is_marked": any(shortcut.is_own and is_here for shortcut, is_here in shortcuts),
        "can_mark": "listing" in context and "~" not in here and not any(is_here for _shortcut, is_here in shortcuts),
        "trash": TrashEntry.objects.filter(login=login).usage(),
        "route": context["request"].resolver_match.url_name,
    }


@register.inclusion_tag("files/_operations.html")
def operations_panel(login: Login) -> dict[str, Any]:
    return panel_of(login)


@register.filter
def is_archive(name: str) -> bool:
    return bool(ARCHIVE.search(name))


@register.filter
def symbol(entry: Entry) -> str:
    if not entry.is_file:
        return "folder" if entry.is_folder else "file-symlink" if entry.is_link else "file"
    return "file-archive" if is_archive(entry.name) else SYMBOLS.get(entry.name.rpartition(".")[2].lower(), "file")
