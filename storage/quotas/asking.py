"""Asks the cluster about one folder."""

import re
from pathlib import Path

from django.utils import timezone

from clusters.models import Login
from clusters.shell import Command, CommandFailed, Shell, bash
from jobs import folders
from storage.models import Reading
from storage.models.settings import Method
from storage.quotas import formats
from storage.quotas.figures import Figures
from storage.quotas.places import Place

PROGRAM = Path(__file__).with_name("read.sh").read_text()
SECONDS = 20
MAX_BYTES = 1024 * 1024
MAX_PROBLEM_LENGTH = 300
NO_FOLDER = 3
TIMED_OUT = ("124", "137")
# These are answers, and not failures: there is no quota.
NO_QUOTA = re.compile(r"no quota enabled|quotas are not enabled|quota management is not enabled", re.IGNORECASE)


class NoFolder(CommandFailed):
    pass


def unread(login: Login, place: Place) -> Reading:
    name, holder = place.file_system.name, place.file_system.holder
    return Reading(
        login=login, project=place.project, name=name, path=place.path, quota_of=holder, read_at=timezone.now()
    )


def read(shell: Shell, login: Login, place: Place) -> Reading:
    """It is not saved. Where the tool fails, it has the whole disk's figures and a problem. Raises ClusterError."""
    arguments = folders.normalise(place.path), place.file_system.method, place.file_system.holder, place.command
    env = {"PROJECT": place.project.slug if place.project else ""}
    result = shell.run(Command(bash(PROGRAM, *arguments), env=env, seconds=SECONDS, max_bytes=MAX_BYTES))
    if result.status == NO_FOLDER:
        raise NoFolder(f"{place.path} does not exist, or is closed to {login.unix_name}.")
    if len(parts := result.text.split("\0")) != 5:
        raise CommandFailed(brief(result.message) or "The answer could not be read.")
    disk, method, holder_id, text, status = parts

    reading, on_disk = unread(login, place), formats.from_df(disk)
    if method != Method.DF and on_disk and on_disk.space and on_disk.space.hard:
        reading.disk_bytes, reading.disk_free_bytes = on_disk.space.hard, on_disk.space.hard - on_disk.space.used
    try:
        reading.take(_figures(method, disk if method == Method.DF else text, holder_id, status, result.message))
    except ValueError as error:
        reading.problem = brief(str(error))
    return reading


def _figures(method: str, text: str, holder_id: str, status: str, complaint: str) -> Figures:
    if status in TIMED_OUT:
        raise ValueError("The quota command did not answer in time.")
    if method == Method.COMMAND and status != "0":
        raise ValueError(complaint or f"The site's command ended with the status {status}.")
    figures = {
        Method.QUOTA: lambda: formats.from_quota(text, holder_id),
        Method.LUSTRE: lambda: formats.from_lustre(text),
        Method.GPFS: lambda: formats.from_gpfs(text, holder_id),
        Method.DF: lambda: formats.from_df(text),
        Method.COMMAND: lambda: formats.from_command(text),
    }.get(Method(method), Figures)()
    if figures is None and (complaint or status != "0") and not NO_QUOTA.search(complaint + text):
        raise ValueError(complaint or text.strip().rpartition("\n")[2] or "The quota command failed.")
    return figures or Figures()


def brief(words: str) -> str:
    """Fit to be stored, whatever the cluster said."""
    return " ".join(words.replace("\0", "").split())[:MAX_PROBLEM_LENGTH]
