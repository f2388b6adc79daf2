"""One archive with the database, in its own dump format, and the keys without which it is useless."""

import json
import os
import shutil
import sqlite3
import subprocess
import tarfile
import tempfile
import zlib
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from accounts.models import User
from clusters.models import Cluster
from portal.data_dir import flush, write_private
from portal.ops.rotation import is_readable
from portal.review import holding

FORMAT = 1
MEMBERS = ("manifest.json", "database", "secret.key", "encryption.key")
SETTINGS = "settings.env"


def back_up(target: Path) -> None:
    """Safe while the portal runs. The archive appears whole or not at all."""
    if not _has_data():
        raise CommandError(f"There is nothing to back up in {settings.PORTAL_DATA_DIR}. Check PORTAL_DATA_DIR.")
    if target.is_dir() or not target.parent.is_dir():
        raise CommandError(f"{target}: expected a file's name in a folder that exists, such as ~/portal.tar.gz.")
    if target.exists() and not _may_replace(target):
        raise CommandError(f"{target} is there already, and is not a backup. Give another name.")
    # A shell that lacks the service's PORTAL_ENCRYPTION_KEY makes itself a key that opens nothing.
    stored = Cluster.objects.values_list("encrypted_operator_key", flat=True)
    if stored and not any(map(is_readable, stored)):
        raise CommandError(
            "The encryption key does not open this database, so the backup would be useless. "
            "Run this with the portal's own PORTAL_ENCRYPTION_KEY or encryption.key."
        )
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as name:
        folder, applied = Path(name), sorted(MigrationLoader(connection).applied_migrations)
        manifest = {"format": FORMAT, "database": connection.vendor, "migrations": applied}
        for file, text in {"manifest.json": json.dumps(manifest), **_keys()}.items():
            write_private(folder / file, text)
        if connection.vendor == "sqlite":
            with connection.cursor() as cursor:
                cursor.execute("VACUUM INTO %s", [str(folder / "database")])
        else:
            _run_postgresql("pg_dump", "--format=custom", "--compress=0", f"--file={folder / 'database'}")
        with tarfile.open(folder / "archive", "w:gz", compresslevel=6) as archive:
            for file in MEMBERS:
                archive.add(folder / file, file)
            if (settings.PORTAL_DATA_DIR / SETTINGS).exists():
                archive.add((settings.PORTAL_DATA_DIR / SETTINGS).resolve(), SETTINGS)
        (folder / "archive").chmod(0o600)
        flush(folder / "archive")
        (folder / "archive").replace(target)


def restore(source: Path) -> Path | None:
    """Into an empty portal, which then waits for a review.

    Gives where the old settings were put, which may name another database or address.
    """
    if _has_data():
        raise CommandError("This portal has data, and restoring never replaces any. Use a new directory or database.")
    with tempfile.TemporaryDirectory(dir=settings.PORTAL_DATA_DIR, prefix=".restore-") as name:
        folder = Path(name)
        _unpack(source, folder)
        _check(folder)
        for file in _keys():
            _put_key(settings.PORTAL_DATA_DIR / file, (folder / file).read_text())
        holding.expect(_made_at(source))
        if connection.vendor == "sqlite":
            connection.ensure_connection()
            with closing(sqlite3.connect(folder / "database")) as saved:
                saved.backup(connection.connection)
        else:
            _drop_tables()
            _run_postgresql(
                "pg_restore",
                "--clean",
                "--if-exists",
                "--no-owner",
                "--no-acl",
                "--single-transaction",
                str(folder / "database"),
            )
        call_command("migrate", verbosity=0)
        holding.hold_if_expected()
        if not (folder / SETTINGS).exists():
            return None
        write_private(kept := settings.PORTAL_DATA_DIR / f"{SETTINGS}.restored", (folder / SETTINGS).read_text())
        return kept


def _made_at(source: Path) -> datetime:
    """The manifest is the first member, and is written just before the database is read."""
    with tarfile.open(source, "r:gz") as archive:
        return datetime.fromtimestamp(next(iter(archive)).mtime, UTC)


def _may_replace(target: Path) -> bool:
    """An earlier backup, or an empty file such as mktemp makes."""
    if not target.is_file():
        return False
    with suppress(tarfile.TarError, EOFError, zlib.error), tarfile.open(target, "r:gz") as archive:
        return getattr(archive.next(), "name", "") == MEMBERS[0]
    return not target.stat().st_size


def _put_key(file: Path, key: str) -> None:
    """The one that was there may be all that opens the database which this directory served before."""
    if file.exists() and (present := file.read_text()).strip() != key:
        write_private(file.with_name(f"{file.name}.until-{timezone.now():%Y%m%dT%H%M%S}"), present)
    write_private(file, key)


def _keys() -> dict[str, str]:
    return {"secret.key": settings.SECRET_KEY, "encryption.key": settings.PORTAL_ENCRYPTION_KEY}


def _has_data() -> bool:
    tables = connection.introspection.table_names()
    return any(model._meta.db_table in tables and model.objects.exists() for model in (User, Cluster))


def _drop_tables() -> None:
    """pg_restore drops only what the backup has, and a later version's empty tables would be in its way."""
    tables = [MigrationRecorder.Migration._meta.db_table, *connection.introspection.django_table_names()]
    with connection.cursor() as cursor:
        cursor.execute(f"DROP TABLE IF EXISTS {', '.join(map(connection.ops.quote_name, tables))} CASCADE")


def _unpack(source: Path, folder: Path) -> None:
    """Only the members that a backup has, and as plain files, whatever else the archive says."""
    try:
        with tarfile.open(source, "r:gz") as archive:
            for member in archive:
                if member.name in (*MEMBERS, SETTINGS) and member.isfile() and (data := archive.extractfile(member)):
                    with (folder / member.name).open("wb") as file:
                        shutil.copyfileobj(data, file)
            while archive.fileobj.read(2**20):  # gzip's checksum comes last.
                pass
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise CommandError(f"{source} cannot be read: {error.strerror}. Nothing was changed.") from None
    except (tarfile.TarError, EOFError, zlib.error, OSError) as error:
        raise CommandError(f"{source} is not a whole backup: {error}. Nothing was changed.") from None
    if absent := [name for name in MEMBERS if not (folder / name).exists()]:
        raise CommandError(f"{source} is not a backup: it has no {absent[0]}. Nothing was changed.")


def _check(folder: Path) -> None:
    manifest, known = json.loads((folder / "manifest.json").read_text()), MigrationLoader(None).disk_migrations
    # Version 0.1 had Django's admin, and a database that it made still lists those migrations.
    # A squashed one may since have been renamed, and is listed beside all the steps that it replaces.
    steps = {(app, name) for app, name in manifest["migrations"] if app != "admin" and "_squashed_" not in name}
    unknown = steps - known.keys()
    if manifest["format"] > FORMAT or unknown:
        raise CommandError("This backup is from a later version. Upgrade first. Nothing was changed.")
    if manifest["database"] != connection.vendor:
        raise CommandError(f"This backup is of {manifest['database']}. Set DATABASE_URL to match. Nothing was changed.")
    for file, key in _keys().items():
        if settings.PORTAL_KEYS_ARE_GIVEN[file] and key != (folder / file).read_text():
            variable = f"PORTAL_{file.replace('.', '_').upper()}"
            raise CommandError(f"{variable} is not the backup's {file}. Unset it, or set it so. Nothing was changed.")


def _run_postgresql(program: str, *arguments: str) -> None:
    database = connection.settings_dict
    login = {f"PG{name}": str(database[name]) for name in ("HOST", "PORT", "USER", "PASSWORD") if database[name]}
    login |= {f"PG{name.upper()}": str(value) for name, value in database["OPTIONS"].items()}
    if not shutil.which(program):
        raise CommandError(f"{program} is not installed. On Debian it is in postgresql-client.")
    argv = [program, f"--dbname={database['NAME']}", *arguments]
    if (done := subprocess.run(argv, env=os.environ | login, capture_output=True, text=True)).returncode:
        raise CommandError(f"{program} failed: {done.stderr}")
