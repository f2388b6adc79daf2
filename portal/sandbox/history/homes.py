"""Writes the people's Unix accounts and homes in bulk. useradd would take a process or more for each."""

import os
import shutil
from pathlib import Path

from portal.sandbox.history.people import FIRST_UID, LABORATORIES, PEOPLE, Person
from portal.sandbox.layout import PATH, Layout

FIRST_LABORATORY_GID = 41000


def write_people(layout: Layout) -> None:
    etc = layout.root / "ns/etc"
    for uid, person in enumerate(PEOPLE, FIRST_UID):
        name, shell = person.name, shutil.which(person.shell, path=PATH)
        comment = f"Sample {name},,,,{person.address}" if person.address else f"Sample {name}"
        _append(etc / "passwd", f"{name}:x:{uid}:{uid}:{comment}:/home/{name}:{shell}\n")
        _append(etc / "shadow", f"{name}:*:::::::\n")
        _add_group(etc, name, uid, [])
        _make_home(layout.root / "home" / name, person, uid)
    for gid, account in enumerate(LABORATORIES, FIRST_LABORATORY_GID):
        members = [person.name for person in PEOPLE if any(row.account == account for row in person.associations)]
        _add_group(etc, f"lab-{account}", gid, members)


def _add_group(etc: Path, name: str, gid: int, members: list[str]) -> None:
    _append(etc / "group", f"{name}:x:{gid}:{','.join(members)}\n")
    _append(etc / "gshadow", f"{name}:*::{','.join(members)}\n")


def _make_home(home: Path, person: Person, uid: int) -> None:
    shutil.copytree("/etc/skel", home)
    for name, text in person.files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        _append(home / name, text)
        if text.startswith("#!"):
            (home / name).chmod(0o755)
    for path in (home, *home.rglob("*")):
        os.chown(path, uid, uid)
    home.chmod(0o700)


def _append(path: Path, text: str) -> None:
    with path.open("a") as file:
        file.write(text)
