import pytest

from accounts.approvals import memberships
from clusters.access import archiving
from tests.integration.conftest import new_name

pytestmark = pytest.mark.several_users


def test_archiving_takes_only_what_the_portal_granted_and_restoring_gives_it_back(lab, member, astro, people):
    def accepts(account, partition):
        options = ("-p", partition, "-A", account, "--test-only", "--wrap=true")
        return lab.sandbox.run(member.name, "sbatch", *options).returncode == 0

    def associations(user):
        return set(lab.as_admin(f"sacctmgr -nP show assoc user={user} format=account,MaxSubmit").split())

    astro.partitions.create(cluster=lab.cluster, name="astro", account="astro")
    membership = memberships.add_member(astro, people.coordinator, member.user)
    lab.until(membership, "active", "access")
    own, visitor = new_name(), new_name()
    lab.as_admin(
        f"sacctmgr -i add account {own}; sacctmgr -i add user {member.name} account={own};"
        f"sacctmgr -i add user {visitor} account=astro;"
        f"sacctmgr -i modify user {member.name} account=astro set MaxSubmitJobs=5"
    )
    lab.run("poll")
    lab.run("drift")
    assert visitor in [row.name for row in archiving.preview_archive(astro).staying]
    assert accepts("astro", "astro")

    archiving.archive(astro, people.admin, "The grant has ended")
    assert archiving.grants_left(astro).exists()
    lab.eventually(lambda: not lab.run("access") and not archiving.grants_left(astro).exists())
    assert (accepts("astro", "astro"), accepts("general", "batch")) == (False, True)
    assert (associations(member.name), associations(visitor)) == ({"general|", f"{own}|"}, {"astro|"})

    archiving.restore(astro, people.admin)
    lab.until(membership, "active", "access")
    assert accepts("astro", "astro")
    assert associations(member.name) == {"general|", f"{own}|", "astro|5"}
    lab.as_admin(f"sacctmgr -i delete user {visitor}")
