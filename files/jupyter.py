"""The way from a folder or a notebook to JupyterLab."""

import posixpath
from urllib.parse import quote

from django.urls import reverse
from django.utils.http import urlencode

from clusters.models import Cluster
from clusters.schedulers.values import FINAL_STATES
from files.paths import RemotePath
from interactive import catalog
from interactive.models import Session
from jobs import folders
from jobs.models import JobSettings

APP = "jupyterlab"


def is_offered(cluster: Cluster) -> bool:
    app = catalog.offered_apps(JobSettings.of(cluster)).get(APP)
    return bool(app and not app.lacks_origin)


def address_for(place: RemotePath, *, is_folder: bool) -> str:
    """That of one of the person's sessions which can reach it, or else of the form that starts one there."""
    folder = place if is_folder else place.parent
    target = place if place.suffix == "ipynb" else folder
    going = Session.objects.filter(job__login=place.login, app=APP, job__cancel_requested_at=None)
    for session in going.exclude(job__state__in=FINAL_STATES).select_related("job"):
        root = place / place.home / folders.normalise(session.choices.get("folder", "~"))
        if inside := _address_in_lab(root, target):
            page = reverse("session-open" if session.is_open else "session", args=[session.pk])
            return f"{page}?{urlencode({'next': inside})}"
    query = {"cluster": place.login.cluster.slug, "folder": str(folder), "next": _address_in_lab(folder, target)}
    return f"{reverse('app', args=[APP])}?{urlencode(query)}"


def _address_in_lab(root: RemotePath, target: RemotePath) -> str:
    """JupyterLab serves nothing that is hidden, or above the folder where it started."""
    if target == root:
        return "/lab"
    relative = posixpath.relpath(target.path, root.path)
    return "" if "/." in f"/{relative}" else f"/lab/tree/{quote(relative)}"
