"""Steps that fail halfway, with a helper that only notes what it is asked."""

from types import SimpleNamespace

import pytest
from django.utils import timezone

from accounts.approvals import lifecycle, memberships
from accounts.auth import own_keys
from clusters.access import checklist, claims, drift, unix_accounts
from clusters.access.restored.unix_state import UnixState
from clusters.access.site_commands import Answer
from clusters.access.turns import Turn
from clusters.models import Claim, Drift, Login
from clusters.shell import CommandFailed
from clusters.ssh.keys import generate_private_key, public_key_of


@pytest.fixture
def site(cluster, monkeypatch):
    site = SimpleNamespace(
        accounts={}, hook_fails=False, uid=1, run=lambda: unix_accounts.provision(cluster, Turn(), ())
    )

    site.is_locked = site.helper_fails = site.inspection_fails = False

    def helper(_cluster, requests):
        if site.helper_fails:
            raise CommandFailed("sudo failed.")
        for request in requests:
            site.accounts[request["name"]] = request
            site.is_locked = site.is_locked if request.get("locked") is None else request["locked"]
        return [Answer("ok", site.uid) for _request in requests]

    def inspect(_cluster, logins):
        if logins and site.inspection_fails:
            raise CommandFailed("It timed out.")
        return {login: UnixState(locked=site.is_locked) for login in logins}

    def hook(_cluster, _changes):
        if site.hook_fails:
            raise CommandFailed("Ansible failed.")

    cluster.helper = "/usr/local/sbin/helper"
    cluster.save()
    monkeypatch.setattr(unix_accounts, "ask_helper", helper)
    monkeypatch.setattr(unix_accounts.unix_state, "ask_helper", inspect)
    monkeypatch.setattr(unix_accounts, "run_hook", hook)
    monkeypatch.setattr(unix_accounts.survey, "check", lambda cluster, logins: {})
    return site


@pytest.fixture
def wanted(cluster, people):
    return Login.objects.create(cluster=cluster, user=people.student, name="student")


def test_an_account_that_was_made_but_held_back_is_locked_too(site, wanted, people):
    site.hook_fails = True
    site.run()
    lifecycle.suspend(people.student, people.admin, "Abuse")
    site.run()
    assert site.accounts["student"]["locked"]


def test_none_is_made_for_someone_suspended_before_the_first_try(site, wanted, people):
    lifecycle.suspend(people.student, people.admin, "Abuse")
    site.run()
    assert site.accounts == {}


def test_a_suspension_follows_a_reinstatement_that_got_halfway(site, wanted, people):
    site.run()
    lifecycle.suspend(people.student, people.admin, "Abuse")
    site.run()
    site.hook_fails = True
    lifecycle.reinstate(people.student, people.admin)
    site.run()
    lifecycle.suspend(people.student, people.admin, "Again")
    site.run()
    assert site.accounts["student"]["locked"]


@pytest.mark.parametrize("doubt", ["the inspection failed", "the portal was restored"])
def test_a_lock_that_may_be_the_sites_is_left_to_staff(site, wanted, cluster, people, doubt):
    site.run()
    site.is_locked, site.inspection_fails = True, doubt == "the inspection failed"
    cluster.restored_at = None if site.inspection_fails else timezone.now()
    lifecycle.suspend(people.student, people.admin, "Abuse")
    site.run()
    assert Login.objects.get().state == "closed"
    cluster.restored_at, site.inspection_fails = None, False
    lifecycle.reinstate(people.student, people.admin)
    site.run()
    login = Login.objects.get()
    assert (site.is_locked, login.state) == (True, "closed")
    [(words, command)] = checklist.steps_for(login, login.for_staff)
    assert ("could not tell" in words, command) == (True, "chage --expiredate -1 student")
    checklist.tick(cluster, people.admin, {checklist.version_of(login)})
    site.run()
    assert site.is_locked
    assert Login.objects.values_list("state", "for_staff", "has_site_lock").get() == ("exists", None, False)


def test_a_helper_that_was_down_for_a_while_still_lifts_its_own_lock(site, wanted, people):
    site.run()
    lifecycle.suspend(people.student, people.admin, "Abuse")
    for is_down in (True, False):
        site.helper_fails = site.inspection_fails = is_down
        site.run()
    assert site.is_locked
    lifecycle.reinstate(people.student, people.admin)
    site.run()
    assert (site.is_locked, Login.objects.get().for_staff) == (False, None)


def test_a_key_whose_adding_got_halfway_is_removed(site, wanted, people):
    site.run()
    site.hook_fails = True
    key = own_keys.add_key(people.student, public_key_of(generate_private_key()))
    site.run()
    own_keys.remove_key(key, people.student)
    site.hook_fails = False
    site.run()
    assert site.accounts.pop("student")["keys"] == []
    site.run()
    assert site.accounts == {}


def test_the_checklist_locks_an_account_that_staff_may_have_made(cluster, wanted, people, monkeypatch):
    monkeypatch.setattr(unix_accounts.name_service, "users", lambda shell, names: {})
    unix_accounts.provision(cluster, Turn(), ())
    lifecycle.suspend(people.student, people.admin, "Abuse")
    unix_accounts.provision(cluster, Turn(), ())
    assert Login.objects.get().for_staff["locked"]


def test_an_answer_about_another_uid_settles_nothing(site, wanted):
    Login.objects.update(origin="linked", state="ready", uid=7)
    site.run()
    assert "uid 1" in Login.objects.get().problem


def test_a_linked_account_that_is_gone_does_not_pass_to_the_names_next_owner(site, wanted, cluster, people):
    Login.objects.update(origin="linked", state="ready", uid=7)
    drift.fix(cluster.drift.create(kind=Drift.Kind.NO_ACCOUNT, name="student"), people.admin)
    site.run()
    assert (site.accounts["student"]["uid"], Login.objects.get().exists) == (7, False)


@pytest.mark.parametrize("was_revoked", [False, True])
def test_a_claim_does_not_undo_a_revocation(cluster, people, astro, was_revoked):
    imported = cluster.imported.create(name="old", uid=1500, accounts=["astro"], importer=people.admin)
    cluster.drift.create(kind=Drift.Kind.EXTRA_ASSOCIATION, name="old", place="astro", is_unclaimed=True)
    if was_revoked:
        memberships.revoke(memberships.add_member(astro, people.coordinator, people.student), people.coordinator)
    claims._link(Claim.objects.create(cluster=cluster, name="old", user=people.student), 1500, imported)
    assert people.student.memberships.granted().exists() != was_revoked
