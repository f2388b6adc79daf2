import os
import sys
from importlib import metadata


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):  # Django would answer with its own.
        try:
            print("Cluster Portal", metadata.version("cluster-portal"))
        except metadata.PackageNotFoundError:
            print("Cluster Portal, from a checkout")
        return
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
    try:
        from django.core.management import execute_from_command_line

        execute_from_command_line(sys.argv)
    except KeyboardInterrupt:
        sys.exit(130)
