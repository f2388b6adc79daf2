"""One real sandbox for all these tests. They do the worker's work themselves, a step at a time."""

import json
import secrets
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from django.db import connection

from accounts.approvals import admission
from accounts.models import AccountRequest
from clusters import connections
from clusters.ssh import SshShell
from portal.data_dir import write_private
from portal.demo.site import connect_sandbox
from portal.sandbox import Sandbox, SandboxError
from tests.integration.work import Work
from tests.pbs.conftest import pbs  # noqa: F401
from tests.portal_driver import Portal
from tests.support import missing, quicken_logins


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
        quicken_logins(sandbox)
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

    @property
    def gateway(self):
        """It starts when a test first needs it."""
        return self.fixture("gateway")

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

    def cancel_jobs(self):
        self.as_admin("squeue --noheader --format=%F | sort -u | xargs -r scancel")

    def copies_of(self, job):
        """By the controller's own records."""
        return self.as_admin("squeue --states=all --noheader --format=%o").count(str(job.pk))

    def program(self, text):
        """Installs a site's own program, and gives its path."""
        path = self.sandbox.layout.root / "bin" / new_name()
        path.write_text(text)
        path.chmod(0o755)
        return str(path)

    def accounts_of(self, name):
        return set(self.as_admin(f"sacctmgr -nP show assoc user={name} format=account").split())

    def opens(self, name, key):
        """Whether OpenSSH's own client gets in with this private key."""
        with TemporaryDirectory() as folder:
            write_private(Path(folder, "key"), key)
            Path(folder, "hosts").write_text(f"[127.0.0.1]:{self.cluster.port} {self.sandbox.host_key}\n")
            ssh = f"ssh -Fnone -ikey -oUserKnownHostsFile=hosts -oBatchMode=yes -p{self.cluster.port} {name}@127.0.0.1"
            return subprocess.run([*ssh.split(), "true"], cwd=folder, capture_output=True).returncode == 0

    @contextmanager
    def rewritten(self, path, change):
        before = self.as_admin(f"cat {path}")
        self.sh("root", 'echo "$2" >"$1"', str(path), change(before))
        try:
            yield
        finally:
            self.sh("root", 'echo "$2" >"$1"', str(path), before)

    def helper_configured(self, **keys):
        return self.rewritten("/etc/cluster-portal/helper.json", lambda text: json.dumps(json.loads(text) | keys))

    @contextmanager
    def partition(self, **settings):
        name = new_name()
        options = " ".join(f"{key}={value}" for key, value in settings.items())
        with self.rewritten(
            self.sandbox.layout.root / "etc/slurm.conf",
            lambda text: f"{text}\nPartitionName={name} Nodes=cn03 {options}",
        ):
            self.as_admin("scontrol reconfigure")
            self.run("poll")
            yield name
        self.as_admin(f"scancel -p {name}; scontrol reconfigure")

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
def lab_class():
    return Lab


@pytest.fixture
def lab(lab_class, sandbox, transactional_db, people, monkeypatch, request):
    def run_outside_transactions(shell, command, run=SshShell.run):
        assert not connection.in_atomic_block, "SSH inside a transaction would hold the database's lock"
        return run(shell, command)

    monkeypatch.setattr(SshShell, "run", run_outside_transactions)
    lab = lab_class(sandbox, people.professor)
    lab.fixture = request.getfixturevalue
    yield lab
    connections.pool.close()
    lab.cancel_jobs()


@pytest.fixture
def member(lab):
    return lab.admit()


@pytest.fixture
def work(lab, member, client):
    return Work(lab, member, client)
