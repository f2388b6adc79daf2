import gc
import os
import sys
from importlib import metadata

import django
from django.core.management import execute_from_command_line, get_commands, load_command_class

APPS = ("portal", "adoption", "jobs", "clusters", "accounts")


def main() -> None:
    gc.set_threshold(50_000)  # At the default of 700, an eighth of the start goes to looking for garbage.
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
    try:
        match sys.argv[1:]:  # Django would answer the first two with its own version and commands.
            case ["version" | "--version"]:
                print(_version())
            case [] | ["help" | "--help" | "-h"]:
                print(_overview())
            case _:
                execute_from_command_line(sys.argv)
    except KeyboardInterrupt:
        sys.exit(130)


def _version() -> str:
    try:
        return f"Cluster Portal {metadata.version('cluster-portal')}"
    except metadata.PackageNotFoundError:
        return "Cluster Portal, from a checkout"


def _overview() -> str:
    django.setup()
    own = {name: load_command_class(app, name).help for name, app in sorted(get_commands().items()) if app in APPS}
    width = max(map(len, own))
    return "\n".join(
        [
            "Usage: cluster-portal COMMAND [OPTIONS]\n",
            *(f"  {name:<{width}}  {words}" for name, words in own.items()),
            "\nFor a command's options: cluster-portal help COMMAND",
            "For Django's commands too: cluster-portal help --commands",
        ]
    )
