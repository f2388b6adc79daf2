"""Fills an empty SQLite database with a year of a made-up site. Every count is for a `scale` of 1."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import connection, models, transaction
from django.utils import timezone

from accounts.models import AccountRequest, AuditEvent, Membership, Project, Renewal, User
from allocations.ledger.polled import Polled
from allocations.ledger.storing import Book
from allocations.models import Ledger
from clusters.encryption import new_encrypted_key
from clusters.models import Cluster, Grant, Login, QueueEntry, Routine
from clusters.schedulers.accounting import RunRecord
from clusters.schedulers.values import JobKind, JobReport, JobState, NodeReport, NodeState, PartitionReport
from clusters.snapshot import poll
from jobs.composer.sizes import refresh_proposals
from jobs.models import Job, JobTemplate, Submission

PEOPLE, PROFESSORS, PROJECTS = 500, 25, 5
NODES, NODES_OF_A_PROJECT = 100, 4
QUEUED, PAST = 5_000, 100_000
# One week is made here, and SQL repeats it.
WEEKS, EVENTS_A_WEEK = 50, 200
WEEK = 7 * 86400
WAITING_REQUESTS = 4
# Of all jobs, past and queued.
HEAVY_SHARE = 0.1
ENDINGS = {"completed": 80, "failed": 10, "cancelled": 7, "timeout": 3}
SCRIPT = "#!/bin/bash\n#SBATCH --job-name=sample\n#SBATCH --time=1:00:00\n\necho sample\n"


class SampleSite:
    """Its cast: `admin`, `professor0`, `coordinator` of project0, `student`, and `heavy`, who runs a tenth of all."""

    def __init__(self, scale: int) -> None:
        self.scale, self.now, self.random = scale, timezone.now(), random.Random(0)

    def fill(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA journal_mode=OFF")
            cursor.execute("PRAGMA cache_size=-1000000")
        with transaction.atomic():
            self.cluster = Cluster.objects.create(
                slug="sample", name="Sample", host="127.0.0.1", operator="portal", default_account="general"
            )
            self._people()
            self._projects()
            self._requests()
            self._snapshot()
            with _indexed_afterwards(Job, AuditEvent):
                self._history()
                self._queued_jobs()
                self._audit()
            self._ledger()
        connection.close()  # The next has the portal's own settings.

    def _ago(self, days: float) -> datetime:
        return self.now - timedelta(seconds=int(self.random.random() * days * 86400))

    def _owner(self) -> Login:
        """After the heavy user, a few do most of the work."""
        if self.random.random() < HEAVY_SHARE:
            return self.logins[0]
        return self.logins[int(len(self.logins) * self.random.random() ** 2)]

    def _people(self) -> None:
        def person(name: str, **fields: object) -> User:
            return User(username=name, name=f"Sample {name}", email=f"{name}@example.org", affiliation="Lab", **fields)

        person("admin", is_staff=True, is_superuser=True).save()
        professors = User.objects.bulk_create(
            person(f"professor{number}", is_supervisor=True) for number in range(PROFESSORS * self.scale)
        )
        names = [f"person{number}" for number in range((PEOPLE - PROFESSORS) * self.scale - 1)]
        names[0], names[1], names[len(names) // 4] = "heavy", "coordinator", "student"
        self.people = User.objects.bulk_create(
            person(name, supervisor=professors[number % len(professors)], ends_on=self._ago(-700).date())
            for number, name in enumerate(names)
        )
        key = new_encrypted_key()
        self.logins = Login.objects.bulk_create(
            Login(cluster=self.cluster, user=user, name=user.username, state="ready", encrypted_key=key)
            for user in self.people
        )
        Grant.objects.bulk_create(Grant(login=login, account="general", state="proven") for login in self.logins)

    def _projects(self) -> None:
        """Half of the people are in one."""
        self.projects = Project.objects.bulk_create(
            Project(slug=f"project{number}", name=f"Sample project {number}", description="A sample. " * 12)
            for number in range(PROJECTS * self.scale)
        )
        for number, project in enumerate(self.projects):
            project.coordinators.add(self.people[1 + number])
            project.partitions.create(cluster=self.cluster, name=project.slug, account=project.slug)
            members = self.logins[2 * number :: 2 * len(self.projects)]
            Membership.objects.bulk_create(
                Membership(project=project, user=login.user, state="active", reason="A sample") for login in members
            )
            Grant.objects.bulk_create(Grant(login=login, account=project.slug, state="proven") for login in members)
        JobTemplate.objects.bulk_create(
            JobTemplate(cluster=self.cluster, owner=user, site_wide=number < 5, name=f"Sample {number}", script=SCRIPT)
            for number, user in enumerate(self.people + self.people[:1] * 10)
        )

    def _requests(self) -> None:
        def application(name: str, **fields: object) -> AccountRequest:
            return AccountRequest(name=f"Sample {name}", email=f"{name}@example.org", login=name, **fields)

        AccountRequest.objects.bulk_create(
            application(
                user.username, state="approved", user=user, supervisor=user.supervisor, decided_at=self._ago(350)
            )
            for user in self.people
        )
        for number in range(WAITING_REQUESTS * self.scale):
            user, project = self.people[-1 - number], self.projects[number % len(self.projects)]
            supervisor = self.people[number].supervisor
            application(f"applicant{number}", state="pending", supervisor=supervisor, purpose="A sample").save()
            Membership.objects.get_or_create(project=project, user=user, defaults={"reason": "A sample"})
            Renewal.objects.create(user=user, ends_on=self._ago(-700).date(), reason="A sample")

    def _snapshot(self) -> None:
        partitions = [_partition(name, []) for name in ("batch", "long", "gpu")]
        partitions += [_partition(project.slug, [project.slug]) for project in self.projects]
        nodes = [self._node(number) for number in range(NODES * self.scale)]
        reports = [self._report(node) for node in nodes for _job in range(node.cpus_used // 8)]
        reports += [self._report(None) for _job in range(QUEUED * self.scale - len(reports))]
        numbers = map(str, range(PAST * self.scale, 10**9))
        reports = [replace(report, id=id, job_id=id) for report, id in zip(reports, numbers, strict=False)]
        poll.store(self.cluster, reports, nodes, partitions)
        refresh_proposals(self.cluster)
        self.cluster.routines.create(name=Routine.POLL, succeeded_at=self.now)

    def _node(self, number: int) -> NodeReport:
        owner, used = number // NODES_OF_A_PROJECT, self.random.choice([0, 32, 48, 56, 64, 64, 64, 64])
        if owner < len(self.projects):
            partitions = [self.projects[owner].slug]
        else:
            partitions = ["batch", "long"] if number % 5 else ["gpu"]
        state = {0: NodeState.IDLE, 64: NodeState.ALLOCATED}.get(used, NodeState.MIXED)
        gpus, gpus_used = ({"a100": 8}, {"a100": used // 8}) if partitions == ["gpu"] else ({}, {})
        return NodeReport(
            name=f"cn{number:04}",
            state=state,
            raw_state=state,
            reason="",
            partitions=partitions,
            features=["ib"],
            cpus=64,
            cpus_used=used,
            memory_mib=262144,
            memory_used_mib=used * 4096,
            gpus=gpus,
            gpus_used=gpus_used,
        )

    def _report(self, node: NodeReport | None) -> JobReport:
        """It runs on the node, or else waits."""
        partition = node.partitions[0] if node else self.random.choice(["batch", "batch", "long", "gpu"])
        return JobReport(
            id="",
            job_id="",
            raw_id="",
            kind=JobKind.JOB,
            member="",
            name=f"sample-{self.random.randrange(1000)}",
            owner=self._owner().name,
            account="general",
            partition=partition,
            state=JobState.RUNNING if node else JobState.PENDING,
            raw_state="RUNNING" if node else "PENDING",
            reason="" if node else self.random.choice(["Priority", "Priority", "Resources", "QOSMaxJobsPerUserLimit"]),
            submitted_at=self._ago(1) - timedelta(hours=5),
            started_at=self._ago(0.2) if node else None,
            ended_at=None,
            time_limit=self.random.choice([21600, 43200, 86400]),
            nodes=1,
            cpus=8,
            gpus=int(partition == "gpu"),
            node_list=node.name if node else "",
            command="/home/sample/job.sh",
            directory="/home/sample",
        )

    def _history(self) -> None:
        jobs = Job.objects.bulk_create(self._past_job(number) for number in range(PAST * self.scale // WEEKS))
        _repeat_weekly(Job, id="lower(hex(randomblob(16)))", scheduler_id=f"scheduler_id + {len(jobs)} * week")
        # A quarter came through the portal.
        source = "jobs_job job JOIN clusters_login login ON login.id = login_id WHERE scheduler_id % 4 = 0"
        _insert(Submission(script=SCRIPT, due_at=None), f"{source} ORDER BY job.id", job_id="job.id", user_id="user_id")

    def _ledger(self) -> None:
        now = int(self.now.timestamp())
        read = {"read_from": 0, "read_until": now, "has_whole_past": True, "time_zone": settings.TIME_ZONE}
        book = Book(Ledger.objects.create(cluster=self.cluster, basis=Ledger.Basis.RECORDS, **read), now)
        week = Polled(self.cluster).runs(now - WEEK - 3600, now - 3600)
        week = [run for run in week if run.ended and int(run.scheduler_id) < PAST * self.scale // WEEKS]
        for ago in range(WEEKS):
            book.enter([_earlier(run, ago, step=len(week)) for run in week])

    def _past_job(self, number: int) -> Job:
        login, at = self._owner(), self.now - timedelta(days=1 + number % 7)
        [state] = self.random.choices(list(ENDINGS), list(ENDINGS.values()))
        partition = self.random.choice(["batch", "batch", "long", "gpu", self.projects[login.user.pk % PROJECTS].slug])
        return Job(
            cluster=self.cluster,
            login=login,
            owner=login.name,
            scheduler_id=str(number),
            name=f"sample-{number}",
            partition=partition,
            state=state,
            raw_state=state.upper(),
            exit_code=int(state == "failed"),
            created_at=at,
            submitted_at=at,
            started_at=at,
            ended_at=at + timedelta(seconds=self.random.randrange(20000)),
            time_limit=21600,
            nodes=1,
            cpus=8,
            gpus=int(partition == "gpu"),
            node_list="cn0042",
            command=f"/home/{login.name}/sample/job.sh",
            directory=f"/home/{login.name}/sample",
            noticed=Job.Noticed.END,
            is_measured=True,
        )

    def _queued_jobs(self) -> None:
        shared = {field.column for field in Job._meta.fields} & {field.column for field in QueueEntry._meta.fields}
        columns = {name: f'entry."{name}"' for name in shared} | {
            "id": "lower(hex(randomblob(16)))",
            "login_id": "login.id",
            "created_at": "submitted_at",
            "noticed": "iif(started_at, 'start', 'nothing')",
        }
        _insert(Job(), "clusters_queueentry entry JOIN clusters_login login ON login.name = owner", **columns)

    def _audit(self) -> None:
        AuditEvent.objects.bulk_create(
            AuditEvent(
                at=self._ago(7),
                actor=user.supervisor,
                action=self.random.choice(AuditEvent.Action.values),
                subject=f"{user.username} on sample",
                detail="A sample",
            )
            for user in self.random.choices(self.people, k=EVENTS_A_WEEK * self.scale)
        )
        _repeat_weekly(AuditEvent, id="NULL")


def _earlier(run: RunRecord, weeks: int, step: int) -> RunRecord:
    times: dict[str, Any] = {
        name: getattr(run, name) - weeks * WEEK for name in ("submitted", "eligible", "started", "ended")
    }
    return run._replace(scheduler_id=str(int(run.scheduler_id) + weeks * step), **times)


def _partition(name: str, accounts: list[str]) -> PartitionReport:
    return PartitionReport(
        name=name,
        is_default=name == "batch",
        is_hidden=False,
        accepts_jobs=True,
        raw_state="UP",
        max_seconds=172800,
        default_seconds=3600,
        max_nodes=None,
        allowed_accounts=accounts,
    )


def _insert(like: models.Model, source: str, **columns: str) -> None:
    """A row for each in `source`. A column that is given no expression is as in `like`."""
    rest = [field for field in like._meta.fields if field.column not in columns]
    names = ", ".join(f'"{name}"' for name in [*columns, *(field.column for field in rest)])
    values = ", ".join([*columns.values(), *["%s"] * len(rest)])
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {like._meta.db_table} ({names}) SELECT {values} FROM {source.replace('%', '%%')}",
            [field.get_db_prep_save(getattr(like, field.attname), connection) for field in rest],
        )


def _repeat_weekly(model: type[models.Model], **columns: str) -> None:
    def earlier(field: "models.Field[object, object]") -> str:
        function = {"DateField": "date", "DateTimeField": "datetime"}.get(field.get_internal_type())
        return f"{function}({field.column}, (-7 * week) || ' days')" if function else f'"{field.column}"'

    weeks = " UNION ALL ".join(f"SELECT {week} AS week" for week in range(1, WEEKS))
    copied = {str(field.column): earlier(field) for field in model._meta.fields}
    _insert(model(), f"({weeks}) CROSS JOIN {model._meta.db_table}", **copied | columns)


@contextmanager
def _indexed_afterwards(*tables: type[models.Model]) -> Iterator[None]:
    with connection.cursor() as cursor:
        cursor.execute("SELECT tbl_name, name, sql FROM sqlite_master WHERE type = 'index' AND sql NOT NULL")
        names = {model._meta.db_table for model in tables}
        indexes = {name: sql for table, name, sql in cursor.fetchall() if table in names}
        for name in indexes:
            cursor.execute(f'DROP INDEX "{name}"')
        yield
        for sql in indexes.values():
            cursor.execute(sql)
