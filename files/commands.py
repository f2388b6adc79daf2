"""A command that is run in a folder as a short job, since the login node is not for work."""

import uuid

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from files.paths import RemotePath
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.composer.starters import with_partitions
from jobs.models import Job
from jobs.submission.services import submit_job

SECONDS = 15 * 60
KEY = "command-"


def run_here(place: RemotePath, command: str, key: uuid.UUID) -> Job:
    """Its output goes beside the portal's scripts, and leaves nothing in the folder. A repeated `key` runs once."""
    if not command.strip() or "\n" in command or "\r" in command:
        raise ValidationError(_("Give one line of commands."))
    composer = Composer(ComposerContext(place.login))
    script = with_partitions(composer, "#!/bin/bash -l\n\nexport GIT_TERMINAL_PROMPT=0\n")
    asked = composer.context.read(script).components[0]
    fields = {
        "name": "command",  # Others see a job's name and its title, and a command may hold a token.
        "time_seconds": composer.context.time_allowed(asked, SECONDS),
        "stdout": f"{place.home}/.cluster-portal/command-{key}.out",
        **composer.context.dialect.joined_output,
        **composer.context.dialect.live_output,
    }
    script = composer.adopt(composer.in_folder(composer.for_this_version(composer.set_fields(script, 0, fields))))
    login = place.login
    return submit_job(login.user, login.cluster, f"{script}{command}\n", place.path, key=f"{KEY}{key}")


def command_of(job: Job) -> str:
    """The line that was typed, if it is a job of `run_here`. Only its script has it, and that is its owner's alone."""
    if not (job.from_portal and job.submission.idempotency_key.startswith(KEY)):
        return ""
    return job.submission.script.rstrip("\n").rpartition("\n")[2]
