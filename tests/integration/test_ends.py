from datetime import timedelta
from pathlib import Path

import pytest
from django.urls import reverse
from django.utils import timezone

from accounts.approvals import lifecycle, memberships
from accounts.models import AuditEvent, User
from clusters.connections import shell_of
from clusters.models import Closure
from clusters.shell import ClusterError, Command
from clusters.ssh import Pool, SshShell
from clusters.ssh.keys import generate_private_key, public_key_of
from tests.support import eventually, mail_to

pytestmark = pytest.mark.several_users
KEY = generate_private_key()


@pytest.fixture
def member(lab):
    return lab.admit(ssh_key=public_key_of(KEY))


def alarms(people):
    return [mail.body for mail in mail_to(people.admin.email) if "still open" in mail.subject]


def processes_of(lab, name):
    return lab.as_admin(f"ps -ww -u {name} -o args; true")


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

    lifecycle.suspend(member.user, people.admin, "Shared their password")
    lab.until(member, "closed", "access")
    assert not lab.opens(member.name, KEY)
    with pytest.raises(ClusterError):
        in_another_process.run(Command(["true"]))
    assert lab.sandbox.run(member.name, "sbatch", "--wrap=true").returncode
    assert lab.accounts_of(member.name) == {"general", "astro"}
    unsent.refresh_from_db()
    assert unsent.state == "cancelled"

    lab.sh(member.name, "touch go")
    lab.until(job, "completed", "follow")
    assert (lab.run("access"), lab.accounts_of(member.name)) == ("", {"general", "astro"})
    assert alarms(people) == []

    lifecycle.reinstate(member.user, people.admin)
    lab.until(member, "ready", "access")
    assert (lab.opens(member.name, KEY), lab.sh(member.name, "cat result")) == (True, "kept")
    assert lab.as_admin(limits) == "3|7|02:00:00|cpu=9|normal"
    assert "Submitted" in lab.sh(member.name, "sbatch --wrap true && sbatch -p astro -A astro -t 1 --wrap true")


def test_a_lock_ends_what_runs_on_the_login_node_and_spares_jobs(lab, member, people):
    job = lab.until(lab.submit(member, "(sleep 301 &); sleep 302"), "running", "follow")
    loop = "while :; do setsid sleep 303 & sleep 0.05; kill $!; done"
    lab.typed_by(
        member, f"SLURM_JOB_ID=1 setsid nohup bash -c 'exec -a slurmstepd bash -c \"{loop}\"' &>/dev/null </dev/null &"
    )
    eventually(lambda: "sleep 303" in processes_of(lab, member.name))

    lifecycle.suspend(member.user, people.admin, "Mining")
    lab.until(member, "closed", "access")
    left = processes_of(lab, member.name)
    assert ("sleep 301" in left, "sleep 302" in left, "303" in left, "sshd" in left) == (True, True, False, False)
    assert lab.until(job, "running", "follow")


def test_a_lock_in_a_sandbox_sees_no_process_outside_it(lab):
    namespaces = lab.sh("root", "readlink /proc/self/ns/pid /proc/1/ns/pid").split()
    assert namespaces[0] == namespaces[1] != str(Path("/proc/self/ns/pid").readlink())
    assert shell_of(lab.admit()).run(Command(["readlink", "/proc/self/ns/pid"])).text.strip() == namespaces[0]


def test_jobs_are_cancelled_by_owner_however_new_they_are(lab, member, people):
    job = lab.until(lab.submit(member, "sleep 300"), "running", "poll")
    other = lab.until(lab.submit(lab.admit(), "sleep 300"), "running", "follow")
    lifecycle.suspend(member.user, people.admin, "Mining", cancel_jobs=True)
    lab.sh(member.name, "sbatch --wrap 'sleep 300'; sbatch --hold --array=1-5 --wrap true")
    eventually(lambda: not lab.run("access") and not Closure.objects.exists())

    assert lab.as_admin(f"squeue -h -t R,PD -u {member.name}") == ""
    lab.until(job, "cancelled", "follow")
    lab.until(other, "running", "follow")
    assert AuditEvent.objects.filter(action="jobs.cancelled", actor=people.admin).count() == 1
    assert alarms(people) == []


def test_an_expired_account_is_locked_even_while_the_accounting_is_down(lab, member, people):
    User.objects.filter(pk=member.user_id).update(ends_on=timezone.localdate() - timedelta(days=1))
    lifecycle.expire()
    with lab.stopped("slurmdbd"):
        assert lab.run("access")
        assert not lab.opens(member.name, KEY)
    [alarm] = alarms(people)
    assert ("new jobs are blocked" in alarm, "lock on the Unix account" in alarm) == (True, False)
    eventually(lambda: not lab.run("access") and not Closure.objects.exists(), 60)
    eventually(lambda: lab.sandbox.run(member.name, "sbatch", "--wrap=true").returncode)


@pytest.mark.parametrize("fault", ["helper", "sshd"])
def test_staff_hear_once_and_at_once_of_a_lock_that_failed(lab, member, people, as_user, fault):
    lifecycle.suspend(member.user, people.admin, "Mining")
    with lab.helper_configured(group="missing") if fault == "helper" else lab.stopped("sshd"):
        lab.run("access")
        lab.run("access")
    [alarm] = alarms(people)
    pages = [as_user(people.admin).get(url).text for url in (member.user.get_absolute_url(), reverse("upkeep"))]
    assert all("lock on the Unix account is not confirmed" in text and member.name in text for text in [alarm, *pages])
    [told] = [mail.body for mail in mail_to(member.user.email) if "suspended" in mail.subject]
    assert "log in" not in told

    lab.until(member, "closed", "access")
    assert "not confirmed" not in as_user(people.admin).get(reverse("upkeep")).text
