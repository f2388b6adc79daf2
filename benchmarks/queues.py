"""The portal's queues of work: how to put a person's work in each, and how to see what is still waiting."""

from itertools import count as numbers
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.approvals import admission
from accounts.mail.outbox import queue_mail
from accounts.models import AccountRequest, Mail, User
from benchmarks.held_jobs import hold_jobs
from benchmarks.installation import Installation
from benchmarks.timing import wait_for
from clusters.encryption import encrypt
from clusters.interventions import intervene
from clusters.models import Cluster, Intervention, Login, Routine
from clusters.routines import request_run
from jobs.models import ChatMessage, Job, NoticeSettings, Submission
from jobs.notifications import notices, webhooks
from jobs.submission.services import cancel_job
from portal.demo.site import sample_identity


class Queue:
    rhythm: float = 0.3
    """The seconds over which to spread the tries, so that they meet every phase of a routine."""

    def __init__(self, site: Installation) -> None:
        self.site, self.cluster = site, Cluster.objects.get()

    def prepare(self, person: User, count: int) -> None:
        """Whatever `add` will need, outside the time that is measured."""

    def add(self, person: User, count: int) -> None:
        raise NotImplementedError

    def waiting(self, person: User) -> QuerySet[Any]:
        raise NotImplementedError

    def clear(self) -> None:
        """Leaves the cluster idle for the next measurement."""
        for name in self.site.people:
            self.site.as_root('scancel --user="$1"', name)
        request_run(self.cluster, Routine.POLL)
        wait_for(lambda: not Job.objects.unfinished().exists(), 300, 0.5)


class Submitting(Queue):
    """From the call of the API until the job has the scheduler's id."""

    def add(self, person: User, count: int) -> None:
        for _job in range(count):
            self.site.submit(person.username, "#SBATCH --hold", "true")

    def waiting(self, person: User) -> QuerySet[Any]:
        return Submission.objects.filter(user=person, due_at__isnull=False)


class Cancelling(Queue):
    """From the owner's request until the job is shown as cancelled."""

    rhythm = Cluster().follow_seconds

    def prepare(self, person: User, count: int) -> None:
        hold_jobs(self.site.sandbox, person.username, count)
        request_run(self.cluster, Routine.POLL)
        wait_for(lambda: self._jobs(person).count() >= count, 120, 0.2)
        self._jobs(person).update(is_followed=True)  # As if the portal had submitted them.

    @transaction.atomic
    def add(self, person: User, count: int) -> None:
        for job in self._jobs(person)[:count]:
            cancel_job(job, person)

    def waiting(self, person: User) -> QuerySet[Any]:
        return self._jobs(person).exclude(cancel_requested_at=None)

    def _jobs(self, person: User) -> QuerySet[Job]:
        return Job.objects.queued().filter(login__user=person)


class Intervening(Queue):
    """From staff's request to cancel somebody's job until that has been read back."""

    def prepare(self, person: User, count: int) -> None:
        hold_jobs(self.site.sandbox, person.username, count)
        request_run(self.cluster, Routine.POLL)
        wait_for(lambda: len(self._untouched(person)) >= count, 120, 0.2)

    @transaction.atomic
    def add(self, person: User, count: int) -> None:
        admin = User.objects.get(username="admin")
        for job_id in self._untouched(person)[:count]:
            intervene(admin, self.cluster, Intervention.Action.CANCEL, job_id, "Sample")

    def waiting(self, person: User) -> QuerySet[Any]:
        return Intervention.objects.filter(owner=person.username).exclude(state=Intervention.State.COMPLETED)

    def _untouched(self, person: User) -> list[str]:
        entries = self.cluster.queue.filter(owner=person.username)
        return list(entries.exclude(job_id__in=Intervention.objects.values("target")).values_list("job_id", flat=True))


class Mailing(Queue):
    """Until the mail server has taken it."""

    @transaction.atomic
    def add(self, person: User, count: int) -> None:
        for number in range(count):
            queue_mail(
                f"pupil{number}@example.org", "accounts/mail/reopened.txt", caused_by=person.email, person=person
            )

    def waiting(self, person: User) -> QuerySet[Any]:
        return Mail.objects.filter(caused_by=person.email, sent_at=None)


class Posting(Queue):
    """Until the webhook has taken it."""

    def prepare(self, person: User, count: int) -> None:
        address = encrypt(f"{settings.PORTAL_WEBHOOK_HOSTS[0]}/hook")
        NoticeSettings.objects.update_or_create(user=person, defaults={"encrypted_webhook": address})

    @transaction.atomic
    def add(self, person: User, count: int) -> None:
        for _message in range(count):
            webhooks.queue_message(person, "Sample")

    def waiting(self, person: User) -> QuerySet[Any]:
        return ChatMessage.objects.filter(user=person)


class Endings(Queue):
    """Its jobs are written straight to the database, as a poll would write them."""

    def add(self, person: User, count: int) -> None:
        now, login = timezone.now(), person.logins.get()
        ended = {"state": "completed", "partition": "batch", "cpus": 1, "started_at": now, "ended_at": now}
        Job.objects.bulk_create(
            Job(cluster=self.cluster, login=login, owner=login.name, is_measured=True, **ended) for _job in range(count)
        )


class Noticing(Endings):
    """From the record of a job's end until its notice is in the outbox."""

    rhythm = notices.PAUSE_SECONDS

    def prepare(self, person: User, count: int) -> None:
        NoticeSettings.objects.update_or_create(user=person, defaults={"on_end": True})

    def waiting(self, person: User) -> QuerySet[Any]:
        return Job.objects.filter(login__user=person).exclude(noticed=Job.Noticed.END)

    def clear(self) -> None:
        NoticeSettings.objects.all().delete()
        wait_for(lambda: not Mail.objects.filter(sent_at=None).exists(), 300, 0.5)


class Provisioning(Queue):
    """From a professor's approval until the login is proven."""

    rhythm = 1
    _names = (f"pupil{number}" for number in numbers())

    def prepare(self, person: User, count: int) -> None:
        User.objects.filter(pk=person.pk).update(is_supervisor=True)
        person.refresh_from_db()

    @transaction.atomic
    def add(self, person: User, count: int) -> None:
        for _pupil in range(count):
            name = next(self._names)
            fields = {"state": AccountRequest.State.PENDING, "supervisor": person, **sample_identity(name)}
            admission.approve(AccountRequest.objects.create(login=name, **fields), person)

    def waiting(self, person: User) -> QuerySet[Any]:
        return Login.objects.filter(user__account_request__supervisor=person).exclude(state=Login.State.READY)


QUEUES = {
    "jobs": Submitting,
    "actions": Cancelling,
    "interventions": Intervening,
    "mail": Mailing,
    "webhooks": Posting,
    "notices": Noticing,
    "provisioning": Provisioning,
}
