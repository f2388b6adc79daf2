"""Steps that fail halfway, with a helper that only notes what it is asked."""

from types import SimpleNamespace

import pytest

from accounts.approvals import lifecycle, memberships
from accounts.auth import own_keys
from clusters.access import claims, drift, unix_accounts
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

    def helper(_cluster, requests):
        site.accounts |= {request["name"]: request for request in requests}
        return [Answer("ok", site.uid) for _request in requests]

    def hook(_cluster, _changes):
        if site.hook_fails:
            raise CommandFailed("Ansible failed.")

    cluster.helper = "/usr/local/sbin/helper"
    cluster.save()
    monkeypatch.setattr(unix_accounts, "ask_helper", helper)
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
