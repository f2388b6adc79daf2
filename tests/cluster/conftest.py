"""One real sandbox for all these tests. They do the worker's work themselves, a step at a time."""

import secrets
from contextlib import contextmanager

import pytest
from django.db import connection

from accounts import admission
from accounts.models import AccountRequest
from clusters import connections
from clusters.ssh import SshShell
from portal.demo.site import connect_sandbox
from portal.sandbox import Sandbox, SandboxError
from tests.pbs.conftest import pbs  # noqa: F401
from tests.portal_driver import Portal
from tests.support import missing


@contextmanager
def running_sandbox(data_dir, **options):
    sandbox = Sandbox(data_dir)
    try:
        try:
            sandbox.up(**options)
        except SandboxError as error:
            if sandbox.exists:
                raise
            missing(str(error))
        yield sandbox
    finally:
        sandbox.wipe()


@pytest.fixture(scope="package")
def sandbox(tmp_path_factory):
    with running_sandbox(tmp_path_factory.mktemp("sandbox")) as sandbox:
        yield sandbox


class Lab(Portal):
    """The portal, connected to a sandbox."""

    project_partition = ("astro", "astro")

    def __init__(self, sandbox, professor):
        self.sandbox, self.professor = sandbox, professor
        self.cluster = connect_sandbox(sandbox, is_new=False)

    def approve(self, name=None, **fields):
        name = name or new_name()
        request = AccountRequest.objects.create(
            state="pending", name="Sample", login=name, email=f"{name}@example.org", supervisor=self.professor, **fields
        )
        return admission.approve(request, self.professor).logins.get(cluster=self.cluster)

    def admit(self, **fields):
        return self.until(self.approve(**fields), "ready", "access")

    def sh(self, user, program, *arguments):
        done = self.sandbox.run(user, "bash", "-c", program, "bash", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def as_admin(self, program):
        return self.sh(self.sandbox.layout.owner, program)

    def copies_of(self, job):
        """By the controller's own records."""
        return self.as_admin("squeue --states=all --noheader --format=%o").count(str(job.pk))

    @contextmanager
    def stopped(self, daemon):
        self.sandbox.stop(daemon)
        try:
            yield
        finally:
            self.sandbox.up()

    @contextmanager
    def frozen(self, daemon):
        process = self.sandbox.processes.find(daemon)
        family = [process, *process.children(recursive=True)] if daemon == "sshd" else [process]
        for member in family:
            member.suspend()
        try:
            yield
        finally:
            for member in family:
                member.resume()


def new_name():
    return f"u{secrets.token_hex(4)}"


@pytest.fixture
def lab(sandbox, transactional_db, people, monkeypatch):
    def run_outside_transactions(shell, command, run=SshShell.run):
        assert not connection.in_atomic_block, "SSH inside a transaction would hold the database's lock"
        return run(shell, command)

    monkeypatch.setattr(SshShell, "run", run_outside_transactions)
    lab = Lab(sandbox, people.professor)
    yield lab
    connections.pool.close()
    lab.as_admin("squeue --noheader --format=%F | sort -u | xargs -r scancel")


@pytest.fixture
def member(lab):
    return lab.admit()
