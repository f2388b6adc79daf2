"""Submits a script that is on the cluster, from its own folder, as `sbatch` or `qsub` would from a shell there."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clusters.schedulers import dialects_in
from clusters.schedulers.scripts import Severity
from files.paths import RemotePath
from files.previews.document import Document, read_document
from jobs.composer.checks import script_checks
from jobs.composer.checks.messages import describe
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.models import Job, Submission
from jobs.submission import script_text
from jobs.submission.services import submit_job

SUFFIXES = ("sh", "bash", "sbatch", "slurm", "pbs", "qsub")


class HasErrors(ValidationError):
    """The composer's checks found these, and it can mend many."""


def is_script(place: RemotePath, document: Document) -> bool:
    """Documents quote directives too, so those count only in a file that begins with a comment."""
    text = document.text
    has_directives = text.startswith("#") and place.suffix != "md" and bool(dialects_in(text))
    return document.is_whole and bool(text) and (text.startswith("#!") or place.suffix in SUFFIXES or has_directives)


def submit_script(place: RemotePath, *, key: str = "", despite_errors: bool = False) -> Job:
    """It goes as it is, but for Windows line ends. Repeated with the same `key`, it gives the same job."""
    login, folder = place.login, str(place.parent)
    with place.opened() as files:
        document = read_document(files, place, files.describe(place.path), script_text.MAX_BYTES + 1)
    script = script_text.decode(document.start)
    if not script_text.tidy(script).strip():
        raise ValidationError(_("The script is empty."))
    # The first job may itself be why the checks would now refuse a second.
    is_repeat = bool(key) and Submission.objects.filter(user=login.user, idempotency_key=key).exists()
    if not (despite_errors or is_repeat):
        problems = script_checks.check(Composer(ComposerContext(login)), script_text.tidy(script), folder).problems
        if errors := [describe(problem)[0] for problem in problems if problem.severity is Severity.ERROR]:
            raise HasErrors(errors)
    return submit_job(login.user, login.cluster, script, folder, script_name=place.name, key=key)
