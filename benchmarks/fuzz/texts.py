"""What must hold of the other things that people and their jobs write."""

import io
import tomllib
import zipfile
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction

from accounts.auth.ssh_keys import read_public_key
from accounts.roster.reading import MAX_NAME, read_roster
from clusters.ssh.keys import read_host_key
from jobs.detail.output import Chunk
from jobs.tracking import exit_record
from portal import environment
from portal.site_file import SiteFileError, load_site
from tests.fixtures.seeds import SHEET

SETTING_READERS = (
    *(environment.whole_number, environment.days, environment.yes_or_no, environment.origin, environment.sender),
    *(environment.mail_server, environment.database, environment.time_zone, environment.long_secret),
    *(environment.fernet_keys, environment.picture, environment.address("redis://")),
)


def exit_records(data: bytes) -> None:
    """A job can write anything in its record."""
    for index, ending in exit_record.endings_in(data.decode(errors="replace"), "7").items():
        assert index == "" or index.isdecimal()
        assert ending.ended_at.timestamp() >= 0


def terminal(data: bytes) -> None:
    """Reading goes on from within the chunk, and what is shown has no carriage return."""
    shown = Chunk("out", data, offset=10).as_on_a_terminal
    assert 10 <= int(shown["next"]) <= 10 + len(data)
    assert "\r" not in f"{shown['text']}{shown['line']}"


def roster(data: bytes) -> None:
    """It has people or a problem, and each person is there once, with an address that can be mailed."""
    found = read_roster(data)
    assert found.people or found.problems
    assert len({person.email for person in found.people}) == len(found.people)
    for person in found.people:
        validate_email(person.email)
        assert len(person.name) <= MAX_NAME
        assert not {"\0", "\r", "\n"} & set(person.name + person.email)


def workbook(template: bytes, sheet: bytes) -> None:
    """The input is a sheet's XML, since a mutated archive would fail its checksum."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(template)) as source, zipfile.ZipFile(packed, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, sheet if name == SHEET else source.read(name))
    roster(packed.getvalue())


def public_key(data: bytes) -> None:
    """It is refused in words, or is two words that read as themselves."""
    text = data.decode(errors="replace")
    with suppress(ValueError):
        read_host_key(text)
    try:
        key = read_public_key(text)
    except ValidationError:
        return
    assert len(key.split()) == 2
    assert read_public_key(key) == key


def settings_file(data: bytes) -> None:
    """Whatever is wrong, with whichever setting, is a WrongSetting."""
    file = Path(settings.PORTAL_DATA_DIR) / "fuzzed.env"
    file.write_bytes(data)
    with suppress(environment.WrongSetting):
        found = environment.Environment(file)
        for read in SETTING_READERS:
            with suppress(environment.WrongSetting):
                found("PORTAL_FUZZED", read)
        found.refuse_unknown()


def site_file(data: bytes) -> None:
    """What TOML can read is loaded, or is a SiteFileError. It is rolled back, so nothing connects anywhere."""
    try:
        document = tomllib.loads(data.decode())
    except (ValueError, RecursionError):
        return
    with transaction.atomic(), suppress(SiteFileError):
        try:
            load_site(document)
        finally:
            transaction.set_rollback(True)
