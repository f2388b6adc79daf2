"""The variables that a job had from its shell, and that a job sent by the portal would not have."""

import re
import shlex
from collections.abc import Mapping

from django.utils.translation import gettext as _

from clusters.schedulers.scripts import Component, JobShell
from clusters.schedulers.submit_lines import SubmitRecord
from clusters.shell import Command, Shell
from core import lossless
from jobs.composer.next_run.review import Review, note

NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# These belong to the terminal's session or to the scheduler, and would be false in another job.
TRANSIENT = re.compile(
    r"(?:SLURMD?|SBATCH|SALLOC|PBS|SSH|XDG|DBUS|TMUX|VSCODE|TERM|MOTD)_.*"
    r"|_|PWD|OLDPWD|SHLVL|TERM|COLORTERM|LS_COLORS|COLUMNS|LINES|PS1|DISPLAY|XAUTHORITY|TMUX|STY|WINDOW|HOSTNAME"
    r"|KRB5CCNAME"
)
SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
UNRECORDED = re.compile(r"(?:^|,)(?!(?:ALL|NONE|NIL)(?:,|$))(\w+)(?=,|$)", re.IGNORECASE)


def exports(shell: Shell, record: SubmitRecord, asked: Component, job_shell: JobShell, review: Review) -> str:
    """Lines of shell that set them."""
    if record.variables is None:
        _doubt_inherited(asked, review)
        return ""
    at_login, directives = _at_login(shell), ",".join(asked.options.values())
    own = {
        name: value
        for name, value in record.variables.items()
        if NAME.fullmatch(name) and not TRANSIENT.fullmatch(name)
        if f",{name}={value}," not in f",{directives},"
        if value != at_login.get(name) or _is_named(name, record)
    }
    # An export line comes after the scheduler's own value, and would give the job another's GPU, for example.
    if overridden := sorted(own.keys() & job_shell.overrides):
        doubt = _("The scheduler may set these variables for each job, so your values were not copied: %(names)s")
        review.doubts.append(note(doubt, names=", ".join(overridden)))
        own = {name: value for name, value in own.items() if name not in overridden}
    # One that was only inherited was never meant for this job, and must not end up in a shared template.
    secrets = [name for name in own if SECRET.search(name) and not _is_named(name, record)]
    copied = {name: value for name, value in own.items() if name not in secrets}
    if copied:
        review.found.append(note(_("Variables, now export lines: %(names)s"), names=", ".join(copied)))
    if secrets:
        doubt = _("These variables look like secrets, and were not copied: %(names)s")
        review.doubts.append(note(doubt, names=", ".join(secrets)))
    if escaped := [name for name, value in copied.items() if "\\" in value]:
        doubt = _("The scheduler may have recorded quotes or backslashes wrongly in: %(names)s")
        review.doubts.append(note(doubt, names=", ".join(escaped)))
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in copied.items())


def _is_named(name: str, record: SubmitRecord) -> bool:
    return bool(re.search(rf"(?:[ ,=]|-v){name}(?:[ ,=]|$)", record.line))


def _doubt_inherited(asked: Component, review: Review) -> None:
    export = asked.options.get("export", "")
    if names := UNRECORDED.findall(export):
        doubt = _("The job took these variables from your shell, and their values were not recorded: %(names)s")
        review.doubts.append(note(doubt, names=", ".join(names)))
    if export.upper() != "NONE":
        review.doubts.append(
            _(
                "The variables of your shell were not recorded. If the job needs one that you had exported, a module "
                "that you had loaded or an environment that you had activated, add it to the script."
            )
        )


def _at_login(shell: Shell) -> Mapping[str, str]:
    entries = lossless.to_text(shell.run(Command(["env", "-0"])).stdout).split("\0")
    return dict(entry.partition("=")[::2] for entry in entries)
