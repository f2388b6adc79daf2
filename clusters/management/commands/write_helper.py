from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from clusters.setup.helper_archive import helper_archive


class Command(BaseCommand):
    help = "Writes the provisioning helper, to be copied to the login node."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            file.write_bytes(helper_archive())
            file.chmod(0o755)
        except OSError as error:
            raise CommandError(error) from None
