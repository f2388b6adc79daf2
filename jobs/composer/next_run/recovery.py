"""Makes one script of a job from a shell, from what the scheduler recorded, and lists what could not be known."""

import posixpath
import shlex
from dataclasses import dataclass, replace

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from clusters.connections import request_shell, shell_of
from clusters.schedulers import SCHEDULERS
from clusters.schedulers.submit_lines import Invocation, SubmitRecord
from clusters.shell import Shell
from core.formats import amounts, duration
from jobs.composer.composition import GPU_FIELDS, Composer
from jobs.composer.next_run import preamble, review, script_file, variables
from jobs.models import Job
from jobs.submission import script_text


@dataclass(frozen=True)
class Recovered:
    script: str
    script_name: str
    directory: str


def recover(composer: Composer, job: Job) -> Recovered:
    """Raises ValidationError if its commands cannot be had, or ClusterError."""
    with request_shell(job.cluster, shell_of(job.login)) as shell:
        if (record := _record(shell, job)).is_early:
            raise ValidationError(_("The scheduler has not yet recorded that job's options. Reload in a few seconds."))
        return Recovery(composer, shell, job, record).run()


def as_submitted(job: Job) -> SubmitRecord:
    """Raises ClusterError."""
    with request_shell(job.cluster, shell_of(job.login)) as shell:
        return _record(shell, job)


def _record(shell: Shell, job: Job) -> SubmitRecord:
    scheduler = SCHEDULERS[job.cluster.scheduler](shell)
    record = scheduler.submit_record(job.scheduler_id, job.owner, job.ended_at or timezone.now())
    is_evidence = job.cluster.dialect.queue_names_script or not record.line
    return replace(record, command=record.command or job.command) if is_evidence else record


class Recovery:
    def __init__(self, composer: Composer, shell: Shell, job: Job, record: SubmitRecord) -> None:
        self.composer, self.context, self.shell, self.job, self.record = composer, composer.context, shell, job, record
        self.review = review.Review()

    def run(self) -> Recovered:
        invocation = self._invocation()
        script, name = self._script(invocation), script_text.file_name(invocation.path)
        try:
            script, directory = self._in_its_folder(self._with_options(script, invocation))
            script = self._as_it_ran(script, name)
        except ValueError:
            raise self._refusal(_("An option of that job cannot be written in a script.")) from None
        asked = self.context.read(script).components[0]
        exports = variables.exports(self.shell, self.record, asked, self.context.dialect.job_shell, self.review)
        if lines := exports + self._arguments(invocation):
            script = preamble.prepend(self.composer, script, lines)
        return Recovered(review.add(script, self.review), name, directory)

    def _found(self, note: str, **details: object) -> None:
        self.review.found.append(review.note(note, **details))

    def _doubt(self, note: str, **details: object) -> None:
        self.review.doubts.append(review.note(note, **details))

    def _refusal(self, cause: str) -> ValidationError:
        return ValidationError(" ".join([cause, *self.review.found[:1]])[: review.MAX_NOTE])

    def _invocation(self) -> Invocation:
        readings = self.context.dialect.invocations(self.record, self.context.flavour)
        invocation, is_certain = script_file.likeliest(self.shell, self.job, self.record, readings)
        if line := self.record.line or self.record.command:
            self._found(_("It was submitted as: %(line)s"), line=line)
        if invocation.is_interactive:
            raise self._refusal(_("That job was interactive, and what was typed in it is not recorded."))
        if not is_certain:
            self._doubt(_("That line is recorded without its quotes, and can be read in more than one way."))
        if invocation.unquoted:
            note = _("Quotes are not recorded, so each of these is taken as a word of its own: %(words)s")
            self._doubt(note, words=invocation.unquoted)
        if invocation.maybe_options:
            note = _("This is taken as the end of the command, but may have been options of sbatch: %(words)s")
            self._doubt(note, words=invocation.maybe_options)
        return invocation

    # The script

    def _script(self, invocation: Invocation) -> str:
        if invocation.script:
            self._found(_("The command, which is now the script's last part."))
            return invocation.script
        if self.record.script is None:
            return self._todays_file(invocation)
        script = script_text.decode(self.record.script)
        self._found(_("The script as it was submitted, from the scheduler's own copy."))
        if invocation.path:
            self._compare(script, invocation)
        return script

    def _compare(self, script: str, invocation: Invocation) -> None:
        chdir = invocation.chdir or self.context.read(script).components[0].directory
        folder = script_file.submit_folder(self.job, self.record, chdir)
        path = posixpath.join(folder or "", invocation.path)
        if not posixpath.isabs(path):
            self._doubt(_("%(path)s may have changed since. Any changes are not in this script."), path=path)
        elif (today := script_file.read(self.shell, path)) is None:
            self._doubt(_("%(path)s is gone, or you can no longer read it."), path=path)
        elif today != self.record.script:
            self._doubt(_("%(path)s has changed since. Those changes are not in this script."), path=path)

    def _todays_file(self, invocation: Invocation) -> str:
        if not invocation.path:
            raise self._refusal(_("That job had no script file, and the scheduler no longer has its commands."))
        folder = script_file.submit_folder(self.job, self.record, invocation.chdir) or self.job.directory
        path = posixpath.join(folder, invocation.path)
        today, (stamp,) = script_file.read(self.shell, path), script_file.inspect(self.shell, [path])
        if today is None or stamp is None:
            cause = _("%(path)s is gone, or you can no longer read it.") % {"path": path}
            raise self._refusal(f"{cause} {_('The scheduler has no copy of it.')}")
        # A requeue moves the time of submission, but not this.
        submitted = int(self.job.created_at.timestamp())
        if stamp.written > submitted:
            note = _("%(path)s has changed since the job was submitted. This is today's file: no copy was kept.")
            self._doubt(note, path=path)
        elif stamp.touched >= submitted:
            note = _("%(path)s may have changed since the job was submitted. This is today's file: no copy was kept.")
            self._doubt(note, path=path)
        else:
            self._found(_("The script %(path)s, which has not changed since."), path=path)
        return script_text.tidy(script_text.decode(today))

    # What the command line added

    def _with_options(self, script: str, invocation: Invocation) -> str:
        if invocation.options is None:
            had = next(iter(self.job.members()), self.job)
            sizes = {name: amount for name in ("gpus", "cpus", "memory_mib") if (amount := getattr(had, name))}
            note = _("The options of its command line were not recorded, so check the request. The job had %(had)s.")
            self._doubt(note, had=amounts(sizes) or "?")
            return script
        if invocation.options:
            self._found(_("Options, now directives: %(options)s"), options=" ".join(map(str, invocation.options)))
        return self.context.dialect.with_options(script, invocation.options, self.context.flavour)

    def _arguments(self, invocation: Invocation) -> str:
        if not invocation.arguments:
            return ""
        line = f"set -- {shlex.join(invocation.arguments)}"
        self._found(_("Arguments, now this line of the script: %(line)s"), line=line)
        return f"{line}\n"

    def _in_its_folder(self, script: str) -> tuple[str, str]:
        chdir = self.context.read(script).components[0].directory
        if folder := script_file.submit_folder(self.job, self.record, chdir):
            return script, folder
        if not self.job.directory:
            raise self._refusal(_("The folder of that job was not recorded."))
        note = _("The job ran in %(path)s. The folder that it was submitted from was not recorded, so that is used.")
        self._doubt(note, path=self.job.directory)
        return self.composer.set_fields(script, 0, {"directory": self.job.directory}), self.job.directory

    # What came from somewhere else

    def _as_it_ran(self, script: str, script_name: str) -> str:
        """SBATCH_ variables, later changes to the job and edits of the file all show only in the job itself."""
        job = next(iter(self.job.members()), self.job)
        asked = self.context.read(script).components[0]
        if job.name and job.name != (asked.name or script_name):
            script = self.composer.set_fields(script, 0, {"name": job.name})
        if not self.context.dialect.routes_jobs:
            script = self._where_it_ran(script, job)
        if job.gpus and not any(getattr(asked, name) for name in GPU_FIELDS):
            note = _("The job had %(had)s, which the script does not request.")
            self._doubt(note, had=amounts({"gpus": job.gpus}))
        return script

    def _where_it_ran(self, script: str, job: Job) -> str:
        asked, ran_in = self.context.read(script).components[0], self.context.offers.get(job.partition)
        usual = self.context.offer_for(asked)
        usual_seconds = ran_in and (ran_in.partition.default_seconds or ran_in.partition.max_seconds)
        differs = {
            "partition": ran_in and job.partition not in (usual.name if usual else asked.partition or "").split(","),
            "account": job.account and job.account != self.context.account_of(asked),
            "time_seconds": job.time_limit and job.time_limit != (asked.time_seconds or usual_seconds),
        }
        had = {"partition": job.partition, "account": job.account, "time_seconds": job.time_limit}
        fields = {name: value for name, value in had.items() if differs[name]}
        for name, value in fields.items():
            script = self.context.set_field(script, 0, name, value)
        if fields:
            shown = [duration(value) if isinstance(value, int) else str(value) for value in fields.values()]
            note = _("The job got these without requesting them, so the script now requests them: %(had)s")
            self._doubt(note, had=", ".join(shown))
        return script
