"""A project is an account of a site that was here first. Its new members get what is usual; the old ones, nothing."""

import pytest

from accounts.approvals import memberships
from accounts.models import Mail, Project, User
from clusters.access import archiving
from clusters.models import Drift, Grant, Login
from clusters.snapshot.capacity import offers
from tests.integration.conftest import new_name
from tests.restoring import Backup, differences, review

pytestmark = pytest.mark.several_users


def rows_of(lab, name):
    """As they take effect."""
    columns = "Account,Partition,QOS,DefaultQOS,MaxJobs,MaxWall"
    return lab.as_admin(f"sacctmgr -nP show assoc user={name} format={columns} | sort").split()


def adopted(lab, project, original):
    name = lab.twin_of(original)
    user = User.objects.create_user(name, f"{name}@example.org", name=f"Sample {name}")
    login = lab.cluster.logins.create(user=user, name=name, origin="linked", state="exists")
    return login, project.memberships.create(user=user, state="active", is_adopted=True)


def test_an_adopted_membership_changes_nothing_until_it_ends(lab, astro, people):
    astro.accounts.create(cluster=lab.cluster, name="astro")
    astro.partitions.create(cluster=lab.cluster, name="astro", account="astro")
    chem = Project.objects.get(slug="chem")
    chem.accounts.create(cluster=lab.cluster, name="chem")
    (proven, of_proven), (forgotten, of_forgotten) = (adopted(lab, astro, "astro_in_batch") for _twin in range(2))
    unproven, of_unproven = adopted(lab, chem, "per_partition")
    before = {login: rows_of(lab, login.name) for login in (proven, forgotten, unproven)}
    lab.run("poll")
    assert not lab.run("access")

    Login.objects.filter(pk__in=[proven.pk, forgotten.pk]).update(proof="directory", uses_key=True)
    for login in (proven, forgotten):
        lab.sh(login.name, 'mkdir -p -m 700 .ssh; echo "$1" >.ssh/authorized_keys', login.public_key)
    lab.until(proven, "ready", "access")
    assert not lab.run("drift")
    assert not Drift.objects.filter(name__in=[login.name for login in before]).exists()
    assert Drift.objects.filter(name="gpu_only", place="chem").exists()
    of_forgotten.delete()
    assert not lab.run("access")
    assert {login: rows_of(lab, login.name) for login in before} == before
    assert (Grant.objects.count(), Mail.objects.exclude(recipient=people.admin.email).count()) == (0, 0)

    memberships.revoke(of_proven, people.coordinator, "Left")
    archiving.archive(chem, people.admin, "Ended")
    assert not lab.run("access")
    assert (lab.accounts_of(proven.name), lab.accounts_of(unproven.name)) == ({"optics"}, set())

    archiving.restore(chem, people.admin)
    lab.until(of_unproven, "active", "access")
    assert (rows_of(lab, unproven.name), Grant.objects.exists()) == (before[unproven], False)


@pytest.mark.lengthy
def test_a_restore_asks_about_adopted_access_that_has_ended_and_not_about_the_sites_own_lock(lab, astro, people):
    chem = Project.objects.get(slug="chem")
    chem.accounts.create(cluster=lab.cluster, name="chem")
    (left, of_left), (mistaken, of_mistaken), (expired, _) = (adopted(lab, chem, "per_partition") for _ in range(3))
    lab.as_admin(f"usermod --expiredate 1 {expired.name}")
    before, expiry = rows_of(lab, expired.name), f"getent shadow {expired.name} | cut -d: -f8"
    with lab.helper_configured(lock_linked=True):
        assert not lab.run("access")
        backup = Backup()
        for membership in (of_left, of_mistaken):
            memberships.revoke(membership, people.admin, "Left")
        assert not lab.run("access")

        backup.restore()
        assert not lab.run("access")
        to_refuse, to_accept = (f"membership:sandbox/{login.name}/chem" for login in (left, mistaken))
        assert differences() == {to_refuse, to_accept}
        review("--finish", "--by", people.admin.email, "--accept", "all", "--refuse", to_refuse)
        assert not lab.run("access")
    assert [rows_of(lab, login.name) for login in (left, mistaken, expired)] == [[], before, before]
    assert (lab.as_admin(expiry), chem.memberships.granted().count()) == ("1", 2)


def test_a_new_student_starts_in_the_labs_account_as_most_of_its_members_have_it(lab, astro, people):
    account, members = new_name(), [new_name() for _member in range(3)]
    add = f"sacctmgr -i add user account={account}"
    lab.as_admin(
        f"sacctmgr -i add account {account} parent=chemistry; "
        f"{add} name={','.join(members)} partition=gpu qos=gpuqos defaultqos=gpuqos; "
        f"{add} name={','.join(members[1:])} partition=batch maxjobs=3; "
        f"{add} name={members[0]} partition=batch qos=+premium maxwall=2-0; "
        f"{add} name={members[0]} partition=prio qos=premium defaultqos=premium"
    )
    astro.accounts.create(cluster=lab.cluster, name=account)
    astro.memberships.create(user=people.professor, state="active")
    lab.run("poll")
    login = lab.approve(purpose="A thesis")
    assert not lab.run("access")
    assert lab.accounts_of(login.name) == set(), "its coordinator has not decided yet"

    membership = login.user.memberships.get()
    memberships.approve(membership, people.coordinator)
    lab.until(membership, "active", "access")
    usual = [f"{account}|batch|normal,short|normal|3|04:00:00", f"{account}|gpu|gpuqos|gpuqos||04:00:00"]
    assert rows_of(lab, login.name) == usual
    assert not lab.sandbox.run(login.name, "sbatch", "--test-only", "-p", "gpu", "-t1", "--wrap=true").returncode
    assert not lab.run("catalog")
    lab.cluster.refresh_from_db()
    offered = {offer.name: offer.accounts for offer in offers(lab.cluster, User.objects.get(pk=login.user_id))}
    assert {name: names for name, names in offered.items() if names} == {"batch": [account], "gpu": [account]}

    lab.configure(default_account_for_all=True)
    astro.coordinators.add(people.professor)
    second = lab.admit()
    assert lab.accounts_of(second.name) == {account, "general"}
    assert lab.as_admin(f"sacctmgr -nP show user {second.name} format=DefaultAccount") == account
    assert rows_of(lab, login.name) == usual
