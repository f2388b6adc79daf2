"""The server moves on after a backup. Then the backup is restored, and qsub says who has access."""

import pytest

from accounts.approvals import lifecycle, memberships
from clusters import routines
from clusters.schedulers.pbs.limits import ENTITY
from tests.restoring import Backup, differences, review

BY = ("--by", "admin@example.org")


@pytest.fixture
def membership(pbs, member, astro, people):
    astro.partitions.create(cluster=pbs.cluster, name="proj_alpha", account="proj_alpha")
    return pbs.until(memberships.add_member(astro, people.coordinator, member.user), "active", "access")


@pytest.fixture
def miner(pbs, membership):
    """The site itself has put them in proj_alpha's list, and given them a limit."""
    pbs.as_admin("""qmgr -c 'set server max_queued = "[u:user01=7]"'""")
    return pbs.admit("user01")


def work(pbs):
    """All that a worker would do, except to read activity and usage, which change nothing and are not recorded."""
    pbs.cluster.refresh_from_db()
    for name in sorted(routines._registry.keys() - {"activity", "ledger"}):
        assert pbs.run(name) == ""


def restore(pbs, backup):
    backup.restore()
    work(pbs)


def finish(pbs, *arguments):
    review("--finish", *arguments)
    work(pbs)


def on_the_server(pbs):
    """Who is in proj_alpha's list, and each person's max_queued."""
    listed = pbs.as_admin("qstat -Q -f -w proj_alpha | sed -n 's/^ *acl_users = //p'")
    limits = pbs.as_admin("qstat -B -f -w | sed -n 's/^ *max_queued = //p'")
    return set(filter(None, listed.split(","))), {name: int(most) for _kind, name, most in ENTITY.findall(limits)}


def queues_open_to(pbs, login):
    program = 'for queue in pair proj_alpha; do qsub -f -h -z -q "$queue" -- /bin/true && echo "$queue"; done; true'
    return pbs.as_user(login.name, program).split()


def fresh(row):
    return type(row).objects.get(pk=row.pk)


@pytest.fixture
def restored(pbs, member, membership, miner, people):
    """After the backup, one person was suspended and another's membership was revoked."""
    work(pbs)
    assert on_the_server(pbs) == ({"user01", "user02"}, {"user01": 7})
    backup = Backup()
    lifecycle.suspend(fresh(miner.user), people.admin, "Mining")
    memberships.revoke(membership, people.coordinator)
    work(pbs)
    assert on_the_server(pbs) == (set(), {"user01": 0})
    restore(pbs, backup)


def test_after_a_restore_refusing_keeps_access_away(pbs, restored, member, membership, miner, people):
    assert on_the_server(pbs) == (set(), {"user01": 0})
    assert (queues_open_to(pbs, member), queues_open_to(pbs, miner)) == (["pair"], [])
    assert differences() == {"unlock:gpu-server/user01", "membership:gpu-server/user02/astro"}

    finish(pbs, "--refuse", "unlock", "membership", *BY)
    assert on_the_server(pbs) == (set(), {"user01": 0})
    assert (fresh(miner.user).is_suspended, fresh(membership).state) == (True, "revoked")

    lifecycle.reinstate(fresh(miner.user), people.admin)
    pbs.until(miner, "ready", "access")
    assert on_the_server(pbs) == ({"user01"}, {"user01": 7})


def test_after_a_restore_accepting_gives_back_what_the_backup_knew(pbs, restored, member, membership, miner):
    [unlock] = [item for item in review()["items"] if item["kind"] == "unlock"]
    finish(pbs, "--accept", "all")
    assert on_the_server(pbs) == ({"user01", "user02"}, {"user01": 7})
    assert "proj_alpha" in unlock["detail"]
    assert [queues_open_to(pbs, login) for login in (member, miner)] == [["pair", "proj_alpha"]] * 2
    assert (fresh(member).state, fresh(miner).state, fresh(membership).state) == ("ready", "ready", "active")


def test_after_a_restore_the_sites_own_block_is_not_taken_for_a_suspension(pbs, member, astro):
    astro.partitions.create(cluster=pbs.cluster, name="proj_alpha", account="proj_alpha")
    pbs.as_admin("""qmgr -c 'set server max_queued = "[u:user02=0]"'""")
    work(pbs)
    restore(pbs, Backup())
    assert differences() == set()

    finish(pbs)
    assert on_the_server(pbs) == ({"user01"}, {"user02": 0})


@pytest.mark.parametrize("choice", ["accept", "refuse"])
def test_after_a_restore_staff_decide_on_someone_reinstated(pbs, member, membership, people, choice):
    lifecycle.suspend(fresh(member.user), people.admin, "Mining")
    work(pbs)
    backup = Backup()
    lifecycle.reinstate(fresh(member.user), people.admin)
    pbs.until(member, "ready", "access")

    restore(pbs, backup)
    assert on_the_server(pbs) == ({"user01", "user02"}, {})
    assert differences() == {"lock:gpu-server/user02"}
    finish(pbs, f"--{choice}", "lock", *BY)
    assert queues_open_to(pbs, member) == ([] if choice == "accept" else ["pair", "proj_alpha"])
