"""Sends each job to its scheduler at most once, and keeps trying while it is certain that it has not."""

import contextlib
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from clusters.connections import checking_afresh, shell_of
from clusters.models import Cluster, Routine
from clusters.routines import request_run
from clusters.schedulers.values import JobState, SubmitReply, Verdict
from clusters.shell import ClusterError, CommandFailed, LoginEnded, NotSent
from clusters.ssh import LoginRefused
from core.background import after, enqueue_on_commit, next_try
from core.turns import Turns
from jobs.models import UNSENT_STATES, Job, Submission
from jobs.submission.receipts import JobFolder, Outcome, Receipt
from jobs.submission.services import FOLLOW

Problem = Submission.Problem

# The ticket on the cluster keeps a second sender harmless, so this need not outlast the slowest send.
LEASE_SECONDS = 40
MAX_RETRY_SECONDS = 20
LOGIN_PATIENCE = timedelta(hours=1)
# For each cluster, so that one that hangs cannot hold all of a worker's threads.
SENDERS = 4

_turns: dict[int, Turns] = {}


def start_due() -> None:
    for cluster_id in set(_due().values_list("job__cluster_id", flat=True)):
        enqueue_on_commit("jobs.tasks.send_jobs", cluster_id)


def send_due(cluster: Cluster) -> None:
    if cluster.awaits_review:
        return
    turns = _turns.setdefault(cluster.pk, Turns(at_once=SENDERS, whose="user", since="due_at"))
    turns.serve(lambda: _due().filter(job__cluster=cluster).select_related("job__login__cluster"), _lease_and_send)


def _lease_and_send(submission: Submission) -> None:
    lease = after(LEASE_SECONDS)
    not_leased = Submission.objects.filter(pk=submission.pk, due_at=submission.due_at, maybe_sent=submission.maybe_sent)
    if not_leased.update(due_at=lease, tries=F("tries") + 1):
        Sender(submission, lease).send()


def _due() -> QuerySet[Submission]:
    return Submission.objects.filter(due_at__lte=timezone.now())


class Sender:
    """One try at one job. It writes only while it holds the lease, which a cancellation can also end."""

    def __init__(self, submission: Submission, lease: datetime) -> None:
        self.submission, self.job = submission, submission.job
        self.mine = Submission.objects.filter(pk=submission.pk, due_at=lease)
        name = self.job.name if self.job.title else ""
        self.command = self.job.cluster.dialect.submit_command(name, submission.script)

    def send(self) -> None:
        submission = self.submission
        with contextlib.ExitStack() as stack:
            try:
                shell = stack.enter_context(shell_of(self.job.login).logging_in(interactive=self.command.interactive))
                folder = JobFolder(shell, self.job.pk, submission.script_name)
                with checking_afresh(shell, since=self.job.created_at):
                    if not submission.maybe_sent:
                        folder.upload(submission.script)
            except CommandFailed as error:
                return self._reject(Problem.HOME, error)
            except ClusterError as error:
                return self._unconfirmed(error) if submission.maybe_sent else self._wait(error)
            return self._submit(folder)

    def _submit(self, folder: JobFolder) -> None:
        if not self.mine.update(maybe_sent=True):
            return None
        try:
            receipt = self._use_ticket(folder)
        except ClusterError as error:
            certain = isinstance(error, NotSent) and not self.submission.maybe_sent
            if certain and isinstance(error, LoginEnded):
                return self._reject(Problem.LOGIN_FILES, error)
            return self._wait(error) if certain else self._unconfirmed(error)
        return self._act_on(receipt)

    def _use_ticket(self, folder: JobFolder) -> Receipt:
        submission = self.submission
        if self._cancel_requested():
            return folder.withdraw(submission.ticket)
        return folder.submit(
            submission.ticket, self.command, submission.directory, make_directory=submission.make_directory
        )

    def _act_on(self, receipt: Receipt) -> None:
        match receipt.outcome:
            case Outcome.REPLIED:
                self._act_on_reply(self.job.cluster.dialect.read_submit_reply(receipt.status, receipt.output))
            case Outcome.WITHDRAWN:
                self._settle(JobState.CANCELLED)
            case Outcome.NO_DIRECTORY:
                self._reject(Problem.DIRECTORY, receipt.output)
            case Outcome.NO_TICKET:
                self._reject(Problem.HOME, receipt.output)
            case Outcome.BUSY:
                self._unconfirmed("")
            case Outcome.LOST:
                self._unconfirmed("", again=False)

    def _act_on_reply(self, reply: SubmitReply) -> None:
        match reply.verdict:
            case Verdict.ACCEPTED:
                self._settle(JobState.PENDING, message=reply.message, scheduler_id=reply.job_id)
            case Verdict.REFUSED:
                self._reject(Problem.REFUSED, reply.message)
            case Verdict.NEVER_SEEN:
                self._wait(reply.message, next_ticket=True)
            case Verdict.UNCLEAR:
                self._unconfirmed(reply.message, again=False)

    @transaction.atomic
    def _wait(self, cause: object, *, next_ticket: bool = False) -> None:
        """The scheduler certainly does not have the job."""
        if self._cancel_requested():
            return self._settle(JobState.CANCELLED)
        is_refused = isinstance(cause, LoginRefused)
        if is_refused and timezone.now() - self.job.created_at > LOGIN_PATIENCE:
            return self._reject(Problem.LOGIN, cause)
        if self._write(
            due_at=self._next_try(cause),
            maybe_sent=False,
            ticket=self.submission.ticket + next_ticket,
            problem=Problem.LOGIN if is_refused else Problem.UNREACHABLE,
            message=str(cause),
        ):
            self._unsent_job().update(state=JobState.SUBMITTING)
        return None

    @transaction.atomic
    def _unconfirmed(self, cause: object, *, again: bool = True) -> None:
        """The scheduler may have it. Every poll looks for it; `again` says that a receipt may yet tell."""
        if self._write(due_at=self._next_try(cause) if again else None, problem=Problem.REPLY_LOST, message=str(cause)):
            self._unsent_job().update(state=JobState.UNCONFIRMED)
            if self.job.state != JobState.UNCONFIRMED:
                request_run(self.job.cluster, Routine.POLL)

    def _reject(self, problem: Problem, cause: object) -> None:
        self._settle(JobState.REJECTED, problem=problem, message=str(cause))

    @transaction.atomic
    def _settle(self, state: JobState, *, problem: str = "", message: str = "", scheduler_id: str = "") -> None:
        if self._write(due_at=None, problem=problem, message=message):
            now = timezone.now()
            ended_at = None if scheduler_id else now
            self._unsent_job().update(state=state, scheduler_id=scheduler_id, known_at=now, ended_at=ended_at)
            if scheduler_id:
                request_run(self.job.cluster, FOLLOW)

    def _write(self, **fields: object) -> bool:
        """The job's row is locked first, as by a poll or a cancellation, or PostgreSQL could find a deadlock."""
        Job.objects.select_for_update().values("pk").get(pk=self.job.pk)
        return bool(self.mine.update(**fields))

    def _unsent_job(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, state__in=UNSENT_STATES)

    def _cancel_requested(self) -> bool:
        return self._unsent_job().exclude(cancel_requested_at=None).exists()

    def _next_try(self, cause: object) -> datetime:
        # Refused logins in quick succession could get the portal's address banned.
        if isinstance(cause, LoginRefused):
            return next_try(self.submission.tries + 5, at_most=900)
        return next_try(self.submission.tries, at_most=MAX_RETRY_SECONDS)
