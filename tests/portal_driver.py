"""The portal, connected to a cluster, with the tests doing the worker's work a step at a time."""

from datetime import timedelta

import pytest
from django.utils import timezone

from clusters import connections, routines
from clusters.models import Cluster, Routine
from clusters.schedulers.scripts import Flavour
from clusters.shell import Command, bash
from jobs.detail.output import read_output
from jobs.models import Submission
from jobs.submission import sender
from jobs.submission.services import submit_job
from tests.support import eventually


class Portal:
    cluster: Cluster
    pause = 0.2

    def eventually(self, check):
        return eventually(check, 60, self.pause)

    def configure(self, **fields):
        Cluster.objects.filter(pk=self.cluster.pk).update(**fields)
        self.cluster.refresh_from_db()

    def run(self, name):
        """Runs a routine now, and returns its error."""
        routines.request_run(self.cluster, name)
        self.cluster.routines.filter(name=name).update(leased_until=timezone.now())
        routines.run_if_due(self.cluster.pk, name)
        return Routine.objects.get(cluster=self.cluster, name=name).error

    def until(self, row, state, routine):
        def reached():
            self.run(routine)
            row.refresh_from_db()
            return row.state == state

        try:
            self.eventually(reached)
        except AssertionError:
            pytest.fail(f"{row} is {row.state}, not {state}: {getattr(row, 'problem', '')} {self.run(routine)}")
        return row

    def send(self):
        Submission.objects.exclude(due_at=None).update(due_at=timezone.now() - timedelta(seconds=1))
        sender.send_due(self.cluster)

    def submit(self, login, body, directory="", *, send=True, **options):
        job = submit_job(login.user, self.cluster, f"#!/bin/bash\n{body}\n", directory, **options)
        if send:
            self.send()
            job.refresh_from_db()
        return job

    def script(self, body, **fields):
        """In this scheduler's dialect."""
        script = f"#!/bin/bash\n{body}\n"
        for name, value in fields.items():
            script = self.cluster.dialect.set_field(script, 0, name, value, Flavour())
        return script

    def start(self, login, script, directory=""):
        job = submit_job(login.user, self.cluster, script, directory)
        self.send()
        job.refresh_from_db()
        return job

    def output(self, job, **options):
        job.refresh_from_db()
        return read_output(job, job.login.user, offset=0, **options).text

    def typed_by(self, login, program, *arguments):
        return connections.shell_of(login).run(Command(bash(program, *arguments)))
