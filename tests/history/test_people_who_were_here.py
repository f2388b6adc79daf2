"""The main flows, for people whose accounts are older than the portal."""

import pytest

from accounts.approvals import lifecycle, memberships
from jobs.submission.services import cancel_job

pytestmark = pytest.mark.several_users


def settled(lab, row):
    """Its state after enough runs. `until` would wait a minute for what never comes."""
    for _run in range(3):
        lab.run("access")
    row.refresh_from_db()
    return row.state


def test_a_newcomer_is_admitted_where_every_job_must_name_a_partition(lab):
    lab.run("poll")
    with lab.partition_demanded():
        assert settled(lab, lab.approve()) == "ready"


def test_claiming_a_login_adds_no_account(lab):
    lab.run("poll")
    login = lab.claim(lab.twin_of("genomics01"))
    assert (settled(lab, login), lab.accounts_of(login.name)) == ("ready", {"genomics"})


def test_a_member_who_has_the_account_for_another_partition_gets_in(lab, astro, people):
    astro.partitions.create(cluster=lab.cluster, name="astro", account="astro")
    lab.run("poll")
    login = lab.until(lab.claim(lab.twin_of("astro_in_batch")), "ready", "access")
    assert settled(lab, memberships.add_member(astro, people.coordinator, login.user)) == "active"


@pytest.mark.parametrize(
    "name",
    [
        "uses_tcsh",
        "uses_zsh",
        "is_greeted",
        "execs_zsh",
        "is_asked",
    ],
)
def test_a_job_is_submitted_and_read_whatever_the_login_shell(lab, name):
    job = lab.submit(lab.login_of(name), "#SBATCH -p batch\nwhoami")
    assert job.scheduler_id
    assert lab.output(lab.until(job, "completed", "follow")) == f"{name}\n"


def test_someone_with_an_association_for_each_partition_is_suspended_and_reinstated(lab, people):
    lab.run("poll")
    login = lab.until(lab.claim(lab.twin_of("per_partition")), "ready", "access")
    rows = f"sacctmgr -nP show assoc user={login.name} account=chem format=Partition,QOS,MaxSubmit | sort"
    job = lab.until(lab.submit(login, "#SBATCH -p gpu\nsleep 300"), "running", "follow")
    cancel_job(job, login.user)
    lab.until(job, "cancelled", "follow")

    lifecycle.suspend(login.user, people.admin, "Left")
    assert not lab.run("access")
    assert all(lab.sandbox.run(login.name, "sbatch", "-p", name, "--wrap=true").returncode for name in ("batch", "gpu"))

    lifecycle.reinstate(login.user, people.admin)
    assert not lab.run("access")
    assert lab.as_admin(rows).split() == ["batch|cpuqos|", "gpu|gpuqos|"]
