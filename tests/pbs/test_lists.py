"""A queue's access lists as sites write them, each judged by what qsub then does."""

import pytest

from accounts.approvals import lifecycle, memberships
from clusters.models import Drift
from tests.pbs.sites import site  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
def join(pbs, member, astro, people):
    astro.partitions.create(cluster=pbs.cluster, name="proj_alpha", account="proj_alpha")

    def join():
        membership = memberships.request_access(astro, member.user, "Galaxies")
        memberships.approve(membership, people.coordinator)
        return membership

    return join


def is_taken(pbs, login):
    return pbs.typed_by(login, "qsub -f -h -q proj_alpha -- /bin/true").status == 0


def listed(pbs):
    return set(pbs.as_admin("qstat -Q -f -w proj_alpha | sed -n 's/^ *acl_users = //p'").split(","))


@pytest.mark.parametrize(
    ("entries", "is_admitted"),
    [("user02@vm", True), ("user02@other", False), ("+,-user02@other", True), ("+,-user02@*m", False)],
    ids=["here", "elsewhere", "all but elsewhere", "all but here"],
)
def test_an_entry_holds_only_on_its_host(pbs, member, site, entries, is_admitted):
    site.qmgr(f'set queue proj_alpha acl_users = "{entries}"')
    assert (site.look(member).offers["proj_alpha"].is_open, is_taken(pbs, member)) == (is_admitted, is_admitted)


@pytest.mark.parametrize(("kind", "entries"), [("group", "+,-user02"), ("host", "other")], ids=["group", "host"])
def test_a_list_of_groups_or_hosts_can_shut_a_member_out(pbs, member, site, join, kind, entries):
    site.qmgr(f"set queue proj_alpha acl_{kind}_enable = True", f'set queue proj_alpha acl_{kind}s = "{entries}"')
    join()
    pbs.run("access")
    assert (is_taken(pbs, member), f"acl_{kind}s" in member.grants.get().problem) == (False, True)


@pytest.mark.parametrize(
    ("before", "added"), [("user02@other", "user02"), ("-user02@other", "user02@vm")], ids=["listed", "shut out"]
)
def test_a_member_with_an_entry_for_another_host_gets_in(pbs, member, site, join, before, added):
    site.qmgr(f'set queue proj_alpha acl_users = "{before}"')
    pbs.until(join(), "active", "access")
    assert (is_taken(pbs, member), listed(pbs)) == (True, {before, added})


def test_a_member_whom_the_site_shuts_out_is_not_called_active(pbs, member, site, join):
    site.qmgr('set queue proj_alpha acl_users = "-user02@vm"')
    membership = join()
    pbs.run("access")
    membership.refresh_from_db()
    assert (membership.state, is_taken(pbs, member), listed(pbs)) == ("approved", False, {"-user02@vm"})
    assert "-user02@vm" in member.grants.get().problem


def test_access_is_not_called_removed_while_the_list_is_off(pbs, member, site, join, people):
    membership = pbs.until(join(), "active", "access")
    site.qmgr("set queue proj_alpha acl_user_enable = False")
    site.look(member)
    memberships.revoke(membership, people.coordinator)
    assert (pbs.run("access"), pbs.run("drift")) == ("", "")
    assert (is_taken(pbs, member), "acl_user_enable" in member.grants.get().problem) == (True, True)
    assert pbs.cluster.drift.filter(kind=Drift.Kind.OPEN_PARTITION).exists()

    site.qmgr("set queue proj_alpha acl_user_enable = True")
    site.look(member)
    pbs.run("access")
    assert (is_taken(pbs, member), member.grants.exists()) == (False, False)


def test_the_comparison_finds_strangers_on_any_host_and_not_those_shut_out(pbs, member, site, join):
    site.qmgr('set queue proj_alpha acl_users = "user01@other,-user02@vm"')
    site.look(member)
    assert pbs.run("drift") == ""
    assert list(pbs.cluster.drift.values_list("kind", "name")) == [(Drift.Kind.EXTRA_ASSOCIATION, "user01")]


def test_closing_and_reopening_leave_the_sites_entries_as_they_were(pbs, member, site, people):
    entries = {"user02@vm", "+user02@*.example.org", "-user02@other"}
    site.qmgr(f'set queue proj_alpha acl_users = "{",".join(sorted(entries))}"')

    lifecycle.suspend(member.user, people.admin, "Mining")
    pbs.run("access")
    assert (listed(pbs), "[u:user02=0]" in pbs.as_admin("qstat -B -f")) == ({"-user02@other"}, True)

    lifecycle.reinstate(member.user, people.admin)
    pbs.until(member, "ready", "access")
    assert (listed(pbs), is_taken(pbs, member)) == (entries, True)
