"""The apps that a cluster offers: the portal's own, as its site has changed them, and the site's."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from gateway.messages import Kind
from interactive import tmux
from jobs.models import JobSettings


@dataclass(frozen=True)
class App:
    name: str
    title: Any
    description: Any = ""
    command: str = ""
    """Bash that runs it in the foreground, listening at $SOCKET, or at $PORT if that is all it `listens` on."""
    listens: str = "socket"
    setup: str = ""
    """Bash that runs before the person's environment is loaded."""
    kind: Kind = Kind.WEB
    icon: str = "app-window"
    if_missing: Any = ""

    @property
    def lacks_origin(self) -> bool:
        return self.kind == Kind.WEB and not settings.PORTAL_APPS_URL


@cache
def script(name: str) -> str:
    return (files("interactive") / "scripts" / name).read_text()


OWN_APPS = (
    App(
        "jupyterlab",
        "JupyterLab",
        _("Notebooks, with a file browser and terminals."),
        script("jupyterlab.sh"),
        icon="notebook-pen",
        if_missing=_("You can also install it in a terminal: pip install --user jupyterlab"),
    ),
    App("vscode", "VS Code", _("An editor and debugger, by code-server."), script("vscode.sh"), icon="code"),
    App(
        "desktop",
        _("Desktop"),
        _("For programs that have windows."),
        script("desktop.sh"),
        kind=Kind.DESKTOP,
        icon="monitor",
    ),
    App(
        "tensorboard",
        "TensorBoard",
        _("Charts of the training runs in the folder."),
        script("tensorboard.sh"),
        listens="port",
        icon="chart-line",
        if_missing=_("You can also install it in a terminal: pip install --user tensorboard"),
    ),
    App(
        "shell",
        _("Shell"),
        _("A terminal on a compute node."),
        tmux.IN_JOB,
        kind=Kind.TERMINAL,
        icon="square-terminal",
    ),
)


def known_apps(site: JobSettings) -> dict[str, App]:
    apps = {app.name: app for app in OWN_APPS}
    for keys in site.apps:
        app = apps.get(keys["name"]) or App(keys["name"], keys["name"])
        apps[app.name] = replace(app, **keys)
    return apps


def offered_apps(site: JobSettings) -> dict[str, App]:
    if not site.sessions_per_person:
        return {}
    return {name: app for name, app in known_apps(site).items() if name in site.session_apps or not site.session_apps}


def app_named(name: str, site: JobSettings) -> App:
    """For a session whose app the site may have removed since."""
    return known_apps(site).get(name) or App(name, name)
