import pytest

from accounts.approvals import memberships
from clusters.models import Grant
from tests.integration.conftest import new_name
from tests.support import eventually

pytestmark = pytest.mark.several_users


@pytest.fixture
def join(lab, member, astro, people):
    astro.partitions.create(cluster=lab.cluster, name="astro", account="astro")

    def join():
        membership = memberships.request_access(astro, member.user, "Galaxies")
        memberships.approve(membership, people.coordinator)
        return lab.until(membership, "active", "access")

    return join


def accepts(lab, login, *options):
    return (
        lab.sandbox.run(login.name, "sbatch", "-p", "astro", "-A", "astro", *options, "--wrap=sleep 300").returncode
        == 0
    )


def accounts(lab, login):
    return set(lab.as_admin(f"sacctmgr -nP show assoc user={login.name} format=account").split())


def test_revocation_blocks_at_once_and_deletes_after_the_last_job(lab, member, join, people):
    qos = new_name()
    assert not accepts(lab, member)
    membership = join()
    lab.as_admin(
        f"sacctmgr -i add qos {qos} MaxSubmitJobsPerUser=9; sacctmgr -i modify user {member.name} set qos+={qos}"
    )
    assert accepts(lab, member, f"--qos={qos}")
    eventually(lambda: lab.sh(member.name, "squeue --me -h -t running"))

    memberships.revoke(membership, people.coordinator)
    lab.run("access")
    assert not accepts(lab, member)
    assert not accepts(lab, member, f"--qos={qos}")
    assert lab.sh(member.name, "squeue --me -h -o %T") == "RUNNING"
    assert Grant.objects.get(account="astro").state == "blocked"

    lab.sh(member.name, "scancel --me")
    eventually(lambda: not lab.run("access") and accounts(lab, member) == {"general"})
    assert list(member.grants.values_list("account", flat=True)) == ["general"]
    assert not accepts(lab, member)


def test_joining_again_lifts_the_block_and_restores_the_sites_limit(lab, member, join, people):
    membership = join()
    lab.as_admin(f"sacctmgr -i modify user {member.name} account=astro set MaxSubmitJobs=5")
    assert accepts(lab, member)
    eventually(lambda: lab.sh(member.name, "sacct -nX"))
    memberships.revoke(membership, people.coordinator)
    lab.run("access")

    assert not accepts(lab, member)

    join()
    assert accepts(lab, member)
    assert lab.as_admin(f"sacctmgr -nP show assoc user={member.name} account=astro format=MaxSubmit,GrpSubmit") == "5|"


def test_the_default_account_is_moved_before_it_is_removed(lab, member, join):
    membership = join()
    lab.as_admin(f"sacctmgr -i modify user {member.name} set DefaultAccount=astro")
    memberships.withdraw(membership, member.user)
    lab.run("access")

    assert accounts(lab, member) == {"general"}
    assert "Submitted" in lab.sh(member.name, "sbatch --wrap true")


def test_the_portal_restores_its_own_associations_and_leaves_others(lab, member, join):
    lab.as_admin(f"sacctmgr -i add user {member.name} account=astro")
    lab.as_admin(f"sacctmgr -i modify user {member.name} set DefaultAccount=astro")
    lab.as_admin(f"sacctmgr -i delete user {member.name} account=general")
    lab.run("access")
    assert accounts(lab, member) == {"general", "astro"}


def test_a_decision_made_while_accounting_is_down_is_shown_waiting_and_then_applied(lab, member, join, people, as_user):
    membership = join()
    with lab.stopped("slurmdbd"):
        memberships.revoke(membership, people.coordinator)
        assert lab.run("access")
        assert "has not reached the cluster" in as_user(people.coordinator).get(membership.get_absolute_url()).text
    eventually(lambda: not lab.run("access") and not accepts(lab, member, "--test-only"), 60)
