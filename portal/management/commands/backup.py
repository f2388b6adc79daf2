from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError, transaction

from portal.logs import without_secrets
from portal.models import Backup
from portal.ops.backups import back_up


class Command(BaseCommand):
    help = "Writes the database, the keys and settings.env to one archive. The portal may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            back_up(file)
        except (OSError, DatabaseError) as error:
            _record(file, error=str(error))
            raise CommandError(f"{file} was not written: {error}") from None
        except CommandError as error:
            _record(file, error=str(error))
            raise
        _record(file, size=file.stat().st_size)
        self.stdout.write(f"Wrote {file}. Whoever has it can log in as anyone on your clusters, so keep it safe.")


def _record(file: Path, size: int | None = None, error: str = "") -> None:
    """For the Health page. The table is missing until an upgraded portal has started, and that fails no backup."""
    path, error = (text.encode(errors="replace").decode() for text in (str(file.absolute()), without_secrets(error)))
    with suppress(DatabaseError), transaction.atomic():
        Backup.objects.create(path=path, size=size, error=error)
