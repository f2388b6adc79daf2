from datetime import timedelta

import pytest
from django.utils import timezone

from accounts import ends, memberships
from accounts.models import User
from clusters.connections import shell_of
from clusters.shell import ClusterError, Command
from clusters.ssh import Pool, SshShell
from clusters.ssh.keys import generate_private_key, public_key_of
from tests.support import eventually

pytestmark = pytest.mark.several_users
KEY = generate_private_key()


@pytest.fixture
def member(lab):
    return lab.admit(ssh_key=public_key_of(KEY))


def test_suspension_shuts_every_door_spares_the_job_and_is_wholly_undone(lab, member, astro, people):
    astro.partitions.create(cluster=lab.cluster, name="astro", account="astro")
    lab.until(memberships.add_member(astro, people.coordinator, member.user), "active", "access")
    limits = f"sacctmgr -nP show assoc user={member.name} account=astro format=MaxJobs,MaxSubmit,MaxWall,GrpTRES,QOS"
    by_hand = "MaxJobs=3 MaxSubmitJobs=7 MaxWall=2:00:00 GrpTRES=cpu=9 QOS=normal"
    lab.as_admin(f"sacctmgr -i modify user {member.name} account=astro set {by_hand}")
    job = lab.until(lab.submit(member, "until [ -e go ]; do sleep 0.2; done; echo kept >result"), "running", "follow")
    eventually(lambda: lab.sh(member.name, "sacct -nX"))
    unsent = lab.submit(member, "true", send=False)
    in_another_process = SshShell(Pool(), shell_of(member).route)
    assert in_another_process.run(Command(["true"])).status == 0

    ends.suspend(member.user, people.admin, "Shared their password")
    lab.until(member, "closed", "access")
    assert not lab.opens(member.name, KEY)
    with pytest.raises(ClusterError):
        in_another_process.run(Command(["true"]))
    assert lab.sandbox.run(member.name, "sbatch", "--wrap=true").returncode
    assert lab.accounts_of(member.name) == {"general"}
    unsent.refresh_from_db()
    assert unsent.state == "cancelled"

    lab.sh(member.name, "touch go")
    lab.until(job, "completed", "follow")
    eventually(lambda: not lab.run("access") and not lab.accounts_of(member.name))

    ends.reinstate(member.user, people.admin)
    lab.until(member, "ready", "access")
    assert (lab.opens(member.name, KEY), lab.sh(member.name, "cat result")) == (True, "kept")
    assert lab.as_admin(limits) == "3|7|02:00:00|cpu=9|normal"
    assert "Submitted" in lab.sh(member.name, "sbatch --wrap true && sbatch -p astro -A astro -t 1 --wrap true")


def test_staff_can_have_the_jobs_cancelled_too(lab, member, people):
    job = lab.until(lab.submit(member, "sleep 300"), "running", "poll")
    ends.suspend(member.user, people.admin, "Mining", cancel_jobs=True)
    lab.run("intervene")
    lab.until(job, "cancelled", "follow")


def test_an_expired_account_is_locked_even_while_the_accounting_is_down(lab, member):
    User.objects.filter(pk=member.user_id).update(ends_on=timezone.localdate() - timedelta(days=1))
    ends.expire()
    with lab.stopped("slurmdbd"):
        assert lab.run("access")
        assert not lab.opens(member.name, KEY)
    eventually(lambda: not lab.run("access") and not lab.accounts_of(member.name), 60)
