"""Closing stops every association that a person has, and reopening leaves sacctmgr exactly as it was."""

import os
from contextlib import contextmanager
from datetime import timedelta
from random import Random

import pytest
from django.urls import reverse
from django.utils import timezone

from accounts.approvals import lifecycle, memberships
from accounts.models import Membership
from clusters.models import Closure, SavedAssociation
from tests.integration.conftest import new_name
from tests.support import eventually

pytestmark = pytest.mark.several_users

SEEDS = range(40 if os.environ.get("PORTAL_TEST_THOROUGH") else 2)
CHOICES = {
    "MaxSubmitJobs": ["4", "70"],
    "GrpSubmitJobs": ["9"],
    "MaxJobs": ["3"],
    "GrpJobs": ["5"],
    "MaxJobsAccrue": ["2"],
    "GrpJobsAccrue": ["6"],
    "MaxWall": ["2:00:00", "3-0"],
    "GrpWall": ["900:00:00"],
    "MaxTRES": ["cpu=8", "cpu=4,mem=9G"],
    "MaxTRESPerNode": ["mem=1500M"],
    "MaxTRESMins": ["cpu=90000"],
    "MaxTRESRunMins": ["cpu=80000"],
    "GrpTRES": ["cpu=9,node=2"],
    "GrpTRESMins": ["cpu=123456789"],
    "GrpTRESRunMins": ["cpu=5000"],
    "Fairshare": ["0", "25", "parent"],
    "Priority": ["7"],
    "MinPrioThresh": ["3"],
    "QOS": ["normal", "normal,short", "+short", "-short"],
    "DefaultQOS": ["normal"],
}
COLUMNS = ",".join(["Account", "Partition", *CHOICES])


def associations_of(lab, name):
    """Both as each is stored, and with what it inherits."""
    show = f"sacctmgr -nP show assoc user={name} format={COLUMNS}"
    default = f"sacctmgr -nP show user {name} format=DefaultAccount"
    return lab.as_admin(f"{show} woplimits withrawqos | sort; {show} | sort; {default}")


def scatter(lab, name, accounts, random):
    """Gives the user random associations in those accounts, and returns each as sbatch's options."""
    commands, places = [], []
    for account in accounts:
        for partition in random.sample(["", "batch", "gpu"], random.randint(1, 3)):
            settings = [f"{key}={random.choice(CHOICES[key])}" for key in random.sample(list(CHOICES), 7)]
            where = f"partition={partition}" if partition else ""
            commands.append(f"sacctmgr -i add user {name} account={account} {where} {' '.join(settings)}")
            places.append(["-A", account, "-p", partition or "batch"])
    commands.append(f"sacctmgr -i modify user {name} set DefaultAccount={random.choice(accounts)}")
    lab.as_admin(" && ".join(commands))
    return places


def takes_jobs(lab, name, *options):
    return lab.sandbox.run(name, "sbatch", "--hold", "-t1", "--mem=10M", *options, "--wrap=true").returncode == 0


def new_account(lab, settings="MaxSubmitJobs=50 MaxWall=9:00:00 QOS=normal,short"):
    lab.as_admin(f"sacctmgr -i add account {(account := new_name())} {settings}")
    return account


def settle(lab):
    eventually(lambda: not lab.run("access") and not Closure.objects.exists())


def reinstate(lab, login, people):
    lifecycle.reinstate(login.user, people.admin)
    lab.until(login, "ready", "access")


def expire(lab, membership):
    Membership.objects.filter(pk=membership.pk).update(ends_on=timezone.localdate() - timedelta(days=1))
    lifecycle.expire()
    assert lab.run("access") == ""


@pytest.fixture
def project_account(lab, astro):
    account = new_account(lab)
    astro.partitions.create(cluster=lab.cluster, name="batch", account=account)
    return account


@contextmanager
def overriding_qos(lab):
    name = new_name()
    lab.as_admin(f"sacctmgr -i add qos {name} GrpSubmitJobs=100 MaxSubmitJobsPerUser=10")
    try:
        yield name
    finally:
        lab.as_admin(f"sacctmgr -i modify qos {name} set GrpSubmitJobs=-1")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_suspension_blocks_random_associations_and_reinstating_restores_them(lab, member, people, seed):
    places = scatter(lab, member.name, [new_account(lab), new_account(lab)], Random(seed))
    before = associations_of(lab, member.name)

    lifecycle.suspend(member.user, people.admin, "Stolen laptop")
    settle(lab)
    assert [place for place in [*places, ["-A", "general"]] if takes_jobs(lab, member.name, *place)] == []
    assert associations_of(lab, member.name).count("\n") == before.count("\n")
    assert (lab.run("drift"), lab.cluster.drift.filter(name=member.name).count()) == ("", 0)

    reinstate(lab, member, people)
    assert associations_of(lab, member.name) == before
    assert takes_jobs(lab, member.name, "-A", "general")
    assert not SavedAssociation.objects.exists()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_renewed_membership_gets_its_random_associations_back(lab, member, astro, project_account, people, seed):
    scatter(lab, member.name, [project_account], Random(seed))
    membership = memberships.add_member(astro, people.coordinator, member.user)
    lab.run("access")
    before = associations_of(lab, member.name)

    expire(lab, membership)
    assert lab.accounts_of(member.name) == {"general"}
    assert takes_jobs(lab, member.name)

    memberships.add_member(astro, people.coordinator, member.user)
    lab.run("access")
    assert associations_of(lab, member.name) == before


def test_what_was_changed_or_decided_during_a_suspension_stays_so(lab, member, astro, project_account, people):
    name, lab_account, left = member.name, new_account(lab), new_account(lab)
    membership = lab.until(memberships.add_member(astro, people.coordinator, member.user), "active", "access")
    lab.as_admin(f"sacctmgr -i add user {name} account={lab_account},{left} MaxSubmitJobs=4 GrpSubmitJobs=6")
    lifecycle.suspend(member.user, people.admin, "Stolen laptop")
    settle(lab)

    memberships.revoke(membership, people.coordinator)
    lab.as_admin(f"sacctmgr -i delete user {name} account={left}")
    lab.as_admin(f"sacctmgr -i modify user {name} account={lab_account} set MaxSubmitJobs=2 MaxJobs=1")
    settle(lab)
    assert not takes_jobs(lab, name, "-A", lab_account)
    reinstate(lab, member, people)

    assert lab.accounts_of(name) == {"general", lab_account}
    limits = f"sacctmgr -nP show assoc user={name} account={lab_account} format=MaxSubmit,GrpSubmit,MaxJobs"
    assert lab.as_admin(limits) == "2|6|1"


def test_an_association_whose_qos_overrides_a_block_is_removed_and_made_again(lab, member, people):
    with overriding_qos(lab) as qos:
        account = new_account(lab, f"QOS={qos},normal,short")
        lab.as_admin(f"sacctmgr -i add user {member.name} account={account} MaxSubmitJobs=0 GrpSubmitJobs=0")
        eventually(lambda: takes_jobs(lab, member.name, "-A", account, "-q", qos))
        lab.as_admin(f"scancel -u {member.name}; sacctmgr -i modify user {member.name} set DefaultAccount={account}")
        before = associations_of(lab, member.name)

        lifecycle.suspend(member.user, people.admin, "Stolen laptop")
        settle(lab)
        assert not takes_jobs(lab, member.name, "-A", account, "-q", qos)
        assert lab.accounts_of(member.name) == {"general"}
        reinstate(lab, member, people)
    assert associations_of(lab, member.name) == before


def test_where_limits_are_not_enforced_associations_are_removed_and_made_again(lab, member, people):
    places = scatter(lab, member.name, [new_account(lab), new_account(lab)], Random(5))
    before, settings = associations_of(lab, member.name), lab.sandbox.layout.root / "etc/slurm.conf"
    try:
        with lab.rewritten(settings, lambda text: f"{text}\nAccountingStorageEnforce=associations"):
            lab.sandbox.stop("slurmctld")
            lab.sandbox.up()
            lifecycle.suspend(member.user, people.admin, "Stolen laptop")
            settle(lab)
            assert (lab.accounts_of(member.name), takes_jobs(lab, member.name, *places[0])) == (set(), False)
            reinstate(lab, member, people)
    finally:
        lab.sandbox.stop("slurmctld")
        lab.sandbox.up()
    assert associations_of(lab, member.name) == before


def test_limits_that_cannot_be_restored_are_not_replaced_by_none(lab, member, astro, project_account, people, as_user):
    qos = new_name()
    lab.as_admin(f"sacctmgr -i add qos {qos}; sacctmgr -i add user {member.name} account={project_account} QOS={qos}")
    membership = memberships.add_member(astro, people.coordinator, member.user)
    lab.run("access")
    expire(lab, membership)
    lab.as_admin(f"sacctmgr -i delete qos {qos}")

    renewed = memberships.add_member(astro, people.coordinator, member.user)
    lab.run("access")
    assert lab.accounts_of(member.name) == {"general"}
    assert qos in as_user(people.admin).get(reverse("upkeep")).text

    lab.as_admin(f"sacctmgr -i add user {member.name} account={project_account} MaxJobs=1")
    lab.until(renewed, "active", "access")
