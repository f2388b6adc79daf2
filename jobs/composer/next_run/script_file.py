"""Finds the file that a job was submitted from, and tells whether it has changed since. All as the job's owner."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from clusters.schedulers.submit_lines import Invocation, SubmitRecord
from clusters.shell import Command, Shell, bash
from jobs.models import Job
from jobs.submission import script_text

INSPECT = """
for path; do
  if [ -f "$path" ] && [ -r "$path" ]; then
    echo "$(stat -L -c '%Y %Z' -- "$path") $(head -c 1 -- "$path" | grep -c '#')"
  else echo; fi
done
"""


@dataclass(frozen=True)
class Stamp:
    written: int
    touched: int
    """Also by a rename or a chmod. It is all that shows when an older file has been put in this one's place."""
    is_script: bool


def inspect(shell: Shell, paths: Sequence[str]) -> list[Stamp | None]:
    lines = shell.run(Command(bash(INSPECT, *paths), login_shell=False)).text.splitlines()
    rows = [line.split() for line in lines] + [[]] * (len(paths) - len(lines))
    return [Stamp(int(row[0]), int(row[1]), row[2] == "1") if len(row) == 3 else None for row in rows]


def read(shell: Shell, path: str) -> bytes | None:
    argv = bash('[ -f "$1" ] && head -c "$2" -- "$1"', path, str(script_text.MAX_BYTES + 1))
    result = shell.run(Command(argv, login_shell=False))
    return None if result.status else result.stdout


def submit_folder(job: Job, record: SubmitRecord, chdir: str | None) -> str | None:
    """Slurm records where the job ran. After --chdir, that leads back to where sbatch ran only if it went downwards."""
    if record.directory or not chdir:
        return record.directory or job.directory
    folder, step = posixpath.normpath(job.directory), posixpath.normpath(chdir)
    if step == ".":
        return folder
    return (folder.removesuffix(f"/{step}") or "/") if folder.endswith(f"/{step}") else None


def likeliest(shell: Shell, job: Job, record: SubmitRecord, readings: list[Invocation]) -> tuple[Invocation, bool]:
    """The reading that best agrees with what else is known, and whether it is the only one that does."""

    def is_queued_command(reading: Invocation) -> bool:
        return bool(reading.path) and f"/{record.command}".endswith("/" + " ".join([reading.path, *reading.arguments]))

    readings = _narrowed(readings, is_queued_command)
    readings = _narrowed(readings, lambda reading: reading.name == job.name)
    if len(readings) > 1:
        folders = [submit_folder(job, record, reading.chdir) or job.directory for reading in readings]
        paths = [posixpath.join(folder, reading.path) for folder, reading in zip(folders, readings, strict=True)]
        stamps = inspect(shell, paths)
        scripts = [reading for reading, stamp in zip(readings, stamps, strict=True) if stamp and stamp.is_script]
        # A later reading may owe its place only to the real script's being gone.
        if scripts:
            return scripts[0], scripts == readings[:1]
    return readings[0], len(readings) == 1


def _narrowed(readings: list[Invocation], agrees: Callable[[Invocation], bool]) -> list[Invocation]:
    return [reading for reading in readings if agrees(reading)] or readings
