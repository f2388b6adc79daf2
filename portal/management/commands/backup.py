from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError

from portal.ops.backups import back_up


class Command(BaseCommand):
    help = "Writes the database, the keys and settings.env to one archive. The portal may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            back_up(file)
        except (OSError, DatabaseError) as error:
            raise CommandError(f"{file} was not written: {error}") from None
        self.stdout.write(f"Wrote {file}. Whoever has it can log in as anyone on your clusters, so keep it safe.")
