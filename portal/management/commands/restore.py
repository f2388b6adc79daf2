from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError

from portal.ops.backups import restore
from portal.process.supervisor import owning_data


class Command(BaseCommand):
    help = "Fills an empty portal from a backup."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            with owning_data():
                old_settings = restore(file)
        except (OSError, DatabaseError) as error:
            raise CommandError(f"{file} was not restored: {error}") from None
        self.stdout.write(
            "Restored. Decisions made since the backup are lost, so the portal changes and sends nothing until it is "
            "reviewed.\nTo review it here: cluster-portal review_restore\n"
            "To review it on a page: cluster-portal review_restore --link EMAIL"
        )
        if old_settings:
            self.stdout.write(f"Its settings are in {old_settings}. To use them, rename that to settings.env.")
