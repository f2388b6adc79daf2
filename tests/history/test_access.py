"""People keep the associations that the site gave them, and get only those that someone decided on."""

import pytest

from accounts.approvals import lifecycle, memberships
from clusters.access import drift
from clusters.access.logins import change_identity
from clusters.models import Drift, Login
from clusters.snapshot.capacity import offers

pytestmark = pytest.mark.several_users


@pytest.fixture
def project(lab, astro):
    astro.partitions.create(cluster=lab.cluster, name="astro", account="astro")
    return astro


def admitted(lab, original):
    lab.run("poll")
    return lab.until(lab.claim(lab.twin_of(original)), "ready", "access")


def associations(lab, name):
    return lab.as_admin(f"sacctmgr -nP show assoc user={name} format=Account,Partition | sort").split()


def default_of(lab, name):
    return lab.as_admin(f"sacctmgr -nP show user {name} format=DefaultAccount")


def test_someone_who_may_use_one_partition_is_proven_there_and_on_its_nodes(lab):
    lab.configure(confirms_on_node=True)
    assert associations(lab, admitted(lab, "gpu_only").name) == ["chem|gpu"]


def test_someone_with_no_association_gets_everyones(lab):
    assert associations(lab, admitted(lab, "no_association").name) == ["general|"]


def test_neither_reopening_nor_losing_the_last_account_adds_everyones(lab, people):
    login = admitted(lab, "genomics01")
    lifecycle.suspend(login.user, people.admin, "Away")
    assert not lab.run("access")
    lifecycle.reinstate(login.user, people.admin)
    lab.until(login, "ready", "access")
    assert associations(lab, login.name) == ["genomics|"]

    lab.as_admin(f"sacctmgr -i delete user {login.name}")
    assert not lab.run("access")
    change_identity(Login.objects.filter(pk=login.pk))
    assert not lab.run("access")
    assert associations(lab, login.name) == []


def test_someone_who_was_given_everyones_account_moves_with_it(lab):
    login = admitted(lab, "no_association")
    lab.as_admin("sacctmgr -i add account everyone")
    lab.configure(default_account="everyone")
    assert not lab.run("access")
    assert (associations(lab, login.name), default_of(lab, login.name)) == (["everyone|"], "everyone")


def test_the_account_that_is_offered_is_their_own(lab):
    login = admitted(lab, "genomics01")
    assert not lab.run("catalog")
    user = type(login.user).objects.get(pk=login.user_id)
    lab.cluster.refresh_from_db()
    assert {offer.name: offer.accounts for offer in offers(lab.cluster, user)}["batch"] == ["genomics"]


def test_a_member_gets_the_projects_partition_and_no_other_and_keeps_their_default(lab, project, people):
    login = admitted(lab, "astro_in_batch")
    lab.until(memberships.add_member(project, people.coordinator, login.user), "active", "access")
    assert associations(lab, login.name) == ["astro|astro", "astro|batch", "optics|"]
    assert default_of(lab, login.name) == "optics"


@pytest.mark.parametrize("has_login", [True, False])
def test_removing_someones_default_account_moves_it_to_their_other_lab(lab, project, people, has_login):
    name = admitted(lab, "two_labs").name if has_login else lab.twin_of("two_labs")
    lab.as_admin(f"sacctmgr -i add user {name} account=general")
    lab.run("poll")
    assert not lab.run("drift")

    drift.fix(Drift.objects.get(name=name, place="astro"), people.admin)
    assert not lab.run("access")
    assert not lab.run("drift")
    assert (associations(lab, name), default_of(lab, name)) == (["general|", "neuro|"], "neuro")
    assert not lab.sandbox.run(name, "sbatch", "--test-only", "-p", "batch", "--wrap=true").returncode
