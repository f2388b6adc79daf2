"""A real PBS server where PORTAL_TEST_PBS describes one, and otherwise its recorded answers."""

import os
import tomllib
from copy import copy
from pathlib import Path

import pytest

from clusters import connections
from clusters.encryption import encrypt
from clusters.models import Cluster, Login
from clusters.shell import Command, bash
from clusters.ssh.keys import generate_private_key, public_key_of
from tests.pbs.tape import Tape
from tests.portal_driver import Portal

SERVER = tomllib.loads(Path(path).read_text()) if (path := os.environ.get("PORTAL_TEST_PBS")) else None
live_only = pytest.mark.skipif(not SERVER, reason="OpenPBS has no package; PORTAL_TEST_PBS names a server")

RESET = """
qmgr -c 'set server job_history_enable = False'
qselect | xargs -r qdel -W force
qmgr -c 'set server job_history_enable = True' && qmgr -c 'set server query_other_jobs = True'
qmgr -c 'unset server max_queued'
qmgr -c 'set queue proj_alpha acl_users = user01' && qmgr -c 'set node @default state -= offline'
"""


class PbsLab(Portal):
    project_partition = ("proj_alpha", "proj_alpha")
    pause = 1 if SERVER else 0

    def __init__(self, people):
        key = Path(SERVER["key_file"]).read_text() if SERVER else generate_private_key()
        self.people, self.key = people, encrypt(key)
        self.cluster = Cluster.objects.create(
            slug="gpu-server",
            name="GPU server",
            scheduler="pbs",
            host=SERVER["host"] if SERVER else "pbs.invalid",
            port=SERVER["port"] if SERVER else 22,
            host_keys=[SERVER["host_key"] if SERVER else public_key_of(key)],
            operator="portal",
            identity="key",
            encrypted_operator_key=self.key,
        )

    def admit(self, name="user02"):
        user = {"user01": self.people.teammate, "user02": self.people.student}[name]
        login = self.cluster.logins.create(user=user, name=name, origin="linked", proof="key", encrypted_key=self.key)
        self.until(login, "ready", "access")
        self.cluster.refresh_from_db()
        return login

    def as_admin(self, program):
        return self.as_user("manager", program)

    def as_user(self, name, program):
        """From a shell of their own, whatever the portal has decided about them."""
        cluster = copy(self.cluster)
        cluster.restored_at = None
        login = Login(
            cluster=cluster,
            user=self.people.admin,
            name=name,
            origin="linked",
            proof="key",
            state="ready",
            encrypted_key=self.key,
        )
        result = connections.shell_of(login).run(Command(bash('eval "$1"', program)))
        assert result.status == 0, result.message
        return result.text.strip()

    def copies_of(self, job):
        return self.as_admin("qstat -x -f -w").count(f"/jobs/{job.pk}/")

    def forget_history(self):
        self.as_admin("qmgr -c 'set server job_history_enable = False'")
        self.run("access")
        self.cluster.refresh_from_db()


@pytest.fixture
def pbs(request, transactional_db, people, monkeypatch):
    lab, tape = PbsLab(people), Tape(request.node.name.partition("@")[0], monkeypatch)
    is_recording = SERVER and os.environ.get("PORTAL_TEST_RECORD") and not request.node.get_closest_marker("skipif")
    if SERVER:
        lab.as_admin(RESET)
        if is_recording:
            tape.record()
    else:
        tape.replay()
    yield lab
    if is_recording:
        tape.save()
    connections.pool.close()


@pytest.fixture
def member(pbs):
    return pbs.admit()
