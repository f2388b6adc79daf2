"""One site with history for all these tests. docs/test-sites.md describes its accounts, its people and their jobs.

Tests share the cast, so they change nobody in it. To change someone, take a `lab.twin_of` them.
"""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from accounts.models import User
from clusters.access import claims
from clusters.models import Login
from portal.sandbox.history.accounts import lines_of
from portal.sandbox.history.people import FIRST_UID, PEOPLE
from portal.sandbox.layout import Profile
from tests.integration.conftest import (
    Lab,
    lab,  # noqa: F401
    member,  # noqa: F401
    new_name,
    running_sandbox,
    work,  # noqa: F401
)

BY_NAME = {person.name: person for person in PEOPLE}


@pytest.fixture(scope="package")
def sandbox(tmp_path_factory):
    with running_sandbox(tmp_path_factory.mktemp("history"), profile=Profile.HISTORY) as sandbox:
        yield sandbox


class HistoryLab(Lab):
    def cancel_jobs(self):
        """The site's own standing jobs stay."""
        self.as_admin("squeue -ah -o '%F %j' | awk '$2 !~ /^sample-/ {print $1}' | sort -u | xargs -r scancel")

    def id_of(self, job_name):
        """Of one of the site's own jobs, such as sample-suspended."""
        return self.as_admin(f"squeue -ah -n {job_name} -o %F") or self.as_admin(
            f"sacct -anXP -S now-1days --name {job_name} -o JobID | tail -1 | cut -d_ -f1"
        )

    def twin_of(self, original):
        """The name of a new Unix user with the same associations, shell and home."""
        twin = replace(BY_NAME[original], name=new_name())
        self.as_admin(
            f"useradd -m -k /home/{original} -p '*' -s /usr/bin/{twin.shell} -K UID_MIN={FIRST_UID} {twin.name}"
        )
        dump = "\n".join(["Cluster - 'sandbox'", *lines_of(twin)])
        self.sh("root", 'echo "$1" >twin.cfg; sacctmgr -i load twin.cfg', dump)
        return twin.name

    def claim(self, name):
        """The login of a new portal user who has just proven that account theirs. No routine has run yet."""
        user = User.objects.create_user(name, f"{name}@example.org", name=f"Sample {name}", supervisor=self.professor)
        claim = claims.start(self.cluster, name, user)
        self.sh(name, 'mkdir -p -m 700 .ssh; echo "$1" >.ssh/authorized_keys', claim.public_key)
        return claims.prove(claim)

    def login_of(self, name):
        """Claimed and marked ready, with no association changed. With one of the cast, do not run "access"."""
        login = self.claim(name)
        login.state, login.groups = Login.State.READY, self.sh(name, "id -Gn").split()
        login.save()
        return login

    @contextmanager
    def partition_demanded(self):
        """The submit plug-in asks every job for a partition, and not only the laboratories'."""
        switch = self.sandbox.layout.root / "etc/job_submit.strict"
        switch.touch()
        try:
            yield
        finally:
            switch.unlink()


@pytest.fixture
def lab_class():
    return HistoryLab
