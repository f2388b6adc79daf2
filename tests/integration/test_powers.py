"""Whoever gains sudo or scheduler rights leaves the CA, and goes on with a key."""

from datetime import timedelta

import pytest

from accounts.auth import own_keys
from accounts.models import Attempt, AuditEvent
from clusters.connections import files_of
from clusters.models import Drift, Login
from clusters.powers import finding, gate
from clusters.setup import diagnosis
from clusters.shell import NotSent
from clusters.ssh.keys import generate_private_key, public_key_of
from tests.integration.conftest import new_name
from tests.integration.test_existing import old_account
from tests.integration.test_ldap import directory  # noqa: F401
from tests.integration.test_ownership import edit, is_under_ca, key_command, portal_opens
from tests.support import subjects_to

pytestmark = pytest.mark.several_users

SUDO = "echo '{} ALL=(ALL) NOPASSWD: ALL' >>/etc/sudoers"
SUDO_WITH_PASSWORD = "echo '{} ALL=(ALL) ALL' >>/etc/sudoers"
ADMIN_LEVEL = "sacctmgr -i modify user {} set AdminLevel=Operator"
# Passes on only the released fields, so it answers as a command does that knows nothing of `check`.
OLD_COMMAND = """#!/usr/bin/python3
import json, subprocess, sys
requests = [{{k: v for k, v in request.items() if k != "check"}} for request in json.load(sys.stdin)]
subprocess.run(["sudo", "{}"], input=json.dumps(requests).encode())
"""
STRICT_COMMAND = """#!/bin/bash
requests=$(cat); [[ $requests != *'"check"'* ]] || {{ echo unknown field >&2; exit 2; }}
sudo {} <<<"$requests"
"""


@pytest.fixture(autouse=True)
def _leave_no_sudoer_under_the_ca(lab):
    """The sandbox serves later tests too."""
    members = lab.as_admin("getent group portal-users | cut -d: -f4")
    yield
    lab.as_admin(f"gpasswd --members '{members}' portal-users")
    finding._resting.clear()


@pytest.fixture
def later(monkeypatch):
    return lambda: monkeypatch.setattr(gate, "TRUSTED_FOR", timedelta(0))


def use(lab, way):
    if way == "by hand":
        lab.configure(helper="")
    elif way != "helper":
        text = {"old command": OLD_COMMAND, "strict command": STRICT_COMMAND}[way]
        lab.configure(helper=lab.program(text.format(lab.cluster.helper)), helper_needs_sudo=False)


def fresh(login):
    return Login.objects.get(pk=login.pk)


def add_the_portals_key(lab, login, browser):
    lab.sh(login.name, key_command(browser))
    browser.post("/profile/logins/check/")


def finding_of(lab):
    return next(found for found in diagnosis.examine(lab.cluster) if found.link == "Elevated privileges")


@pytest.mark.parametrize("way", ["helper", "old command", "strict command", "by hand"])
@pytest.mark.parametrize("gain", [SUDO, ADMIN_LEVEL], ids=["sudo", "AdminLevel"])
@pytest.mark.parametrize("seconds", [0, 3600], ids=["checked long ago", "just checked"])
def test_a_job_sent_after_the_gain_over_a_pooled_connection_does_not_run(lab, member, monkeypatch, way, gain, seconds):
    monkeypatch.setattr(gate, "TRUSTED_FOR", timedelta(seconds=seconds))
    use(lab, way)
    assert lab.submit(member, "true").state == "pending"
    lab.as_admin(gain.format(member.name))

    job = lab.submit(member, "sudo -n id -u")
    assert (job.state, lab.copies_of(job)) == ("submitting", 0)
    assert "elevated privileges" in job.submission.message
    lab.run("access")
    assert (portal_opens(member), is_under_ca(lab, member.name)) == (False, way == "by hand")
    assert lab.accounts_of(member.name) == {"general"}


def test_the_person_is_told_and_the_key_brings_their_waiting_job_through(lab, member, people, as_user):
    owner = as_user(member.user)
    lab.as_admin(SUDO.format(member.name))
    job = lab.submit(member, "whoami")
    lab.run("access")
    assert subjects_to(member.user)[-1] == "The portal needs a key for your account on Sandbox"
    assert subjects_to(people.admin) == [f"The account {member.name} has elevated privileges on Sandbox"]
    assert AuditEvent.objects.get(action="login.has_power").detail == "sudo"
    assert fresh(member).public_key not in lab.sh(member.name, "cat .ssh/authorized_keys || true")

    for _run in range(4):
        lab.run("access")
    assert Attempt.objects.count() == 1, "The key is tried once, and then only when its owner says so."
    add_the_portals_key(lab, member, owner)
    lab.until(member, "ready", "access")
    lab.send()
    assert lab.output(lab.until(job, "completed", "follow")).strip() == member.name
    assert (is_under_ca(lab, member.name), finding_of(lab).level) == (False, "ok")


@pytest.mark.parametrize("use_of", ["command", "files"])
def test_an_open_connection_is_checked_again_before_any_other_use(lab, member, later, use_of):
    def look():
        if use_of == "command":
            return lab.typed_by(member, "true")
        with files_of(member) as files:
            return files.find(".")

    assert look()
    lab.as_admin(SUDO_WITH_PASSWORD.format(member.name))
    later()
    with pytest.raises(NotSent, match="elevated privileges"):
        look()


@pytest.mark.parametrize("gain", [SUDO_WITH_PASSWORD, ADMIN_LEVEL], ids=["sudo", "AdminLevel"])
def test_the_comparison_finds_someone_who_does_not_use_the_portal(lab, member, gain):
    ordinary = lab.admit()
    lab.as_admin(gain.format(member.name))
    lab.run("poll")
    lab.run("drift")
    assert Drift.objects.filter(kind="power_under_ca", name=member.name).exists()
    lab.run("access")
    lab.run("drift")
    assert not Drift.objects.filter(name__in=[member.name, ordinary.name]).exists()
    assert [is_under_ca(lab, login.name) for login in (member, ordinary)] == [False, True]


def test_by_hand_it_is_reported_until_staff_have_taken_it_out(lab, member, people, as_user):
    use(lab, "by hand")
    staff = as_user(people.admin)
    lab.as_admin(f"gpasswd --add {member.name} sudo")
    assert (finding_of(lab).level, member.name in finding_of(lab).words) == ("FAILED", True)
    lab.run("access")
    [(_login, version, [(_words, command)])] = staff.get("/clusters/").context["tasks"]
    staff.post("/clusters/", {"done": 1, "task": version})
    lab.run("access")
    assert member.name in finding_of(lab).words.partition("The CA can log in to")[2]

    lab.as_admin(command)
    assert member.name not in finding_of(lab).words.partition("The CA can log in to")[2]


def test_a_sudoer_whom_the_site_put_under_the_ca_is_reported_once(lab, people, as_user):
    name = old_account(lab)
    lab.as_admin(f"gpasswd --add {name} portal-users; {SUDO.format(name)}")
    for routine in ("poll", "drift", "drift"):
        lab.run(routine)
    assert f"gpasswd --delete {name} portal-users" in as_user(people.admin).get("/clusters/").text
    assert subjects_to(people.admin) == ["The portal's CA can log in to an account with elevated privileges on Sandbox"]


@pytest.mark.parametrize("way", ["helper", "by hand"])
def test_a_rule_that_the_site_calls_harmless_moves_nobody(lab, member, way):
    use(lab, way)
    lab.as_admin(f"echo '{member.name} ALL=(root) NOPASSWD: /bin/true' >>/etc/sudoers")
    with lab.helper_configured(harmless_sudo_rules=["(root) NOPASSWD: /bin/true"]):
        assert lab.submit(member, "true").state == "pending"
    assert lab.submit(member, "true").state == "submitting"


def test_without_the_accounting_jobs_still_go_and_sudo_is_still_found(lab, member):
    gate._ordinary_at.clear()
    with lab.stopped("slurmdbd"):
        assert lab.submit(member, "true").state == "pending"
        lab.as_admin(SUDO.format(member.name))
        assert lab.submit(member, "true").state == "submitting"


def test_a_command_that_is_too_slow_for_a_check_is_done_without(lab, member, later):
    later()
    lab.configure(helper=lab.program("#!/bin/sh\nsleep 20"), helper_needs_sudo=False)
    assert lab.submit(member, "true").state == "pending"
    lab.as_admin(SUDO.format(member.name))
    assert lab.submit(member, "true").state == "submitting"


def test_if_it_cannot_check_it_does_not_log_in(lab, member, later):
    lab.configure(operator=new_name())
    later()
    assert (portal_opens(member), fresh(member).power) == (False, "")


def test_jobs_that_follow_a_check_do_not_wait_for_the_helper(lab, member, monkeypatch):
    monkeypatch.setattr(gate, "TRUSTED_FOR", timedelta(hours=1))
    log = lab.sh("portal", "mktemp")
    lab.configure(helper=lab.program(f"#!/bin/sh\necho asked >{log}\n"), helper_needs_sudo=False)
    assert [lab.submit(member, "true").state for _number in range(3)] == ["pending"] * 3
    assert lab.sh("portal", f"cat {log}") == ""


@pytest.mark.parametrize("identity", ["key", "certificate"])
def test_a_sudoers_key_is_called_up_to_date_only_once_it_opens_the_account(lab, as_user, identity):
    lab.configure(identity=identity)
    login, key = lab.admit(), generate_private_key()
    owner = as_user(login.user)
    lab.as_admin(SUDO_WITH_PASSWORD.format(login.name))
    row = own_keys.add_key(login.user, public_key_of(key))
    for _run in range(2):
        lab.run("access")
    assert ("Up to date" in owner.get("/profile/keys/").text, lab.opens(login.name, key)) == (False, False)
    assert "cluster-portal" not in lab.sh(login.name, "cat .ssh/authorized_keys || true")

    add_the_portals_key(lab, login, owner)
    lab.until(login, "ready", "access")
    assert ("Up to date" in owner.get("/profile/keys/").text, lab.opens(login.name, key)) == (True, True)
    own_keys.remove_key(row, login.user)
    lab.run("access")
    assert (lab.opens(login.name, key), portal_opens(login)) == (False, True)


def test_it_is_the_same_for_an_account_in_a_directory(lab, directory, as_user):  # noqa: F811
    login, key = lab.admit(), generate_private_key()
    lab.as_admin(SUDO.format(login.name))
    assert lab.submit(login, "true").state == "submitting"
    own_keys.add_key(login.user, public_key_of(key))
    lab.run("access")
    assert not is_under_ca(lab, login.name)
    add_the_portals_key(lab, login, as_user(login.user))
    lab.until(login, "ready", "access")
    assert lab.opens(login.name, key)


def test_staff_can_put_back_only_someone_who_has_lost_the_rights(lab, member, people, as_user):
    with lab.rewritten("/etc/sudoers", lambda text: f"{text}\n{member.name} ALL=(ALL) NOPASSWD: ALL"):
        lab.submit(member, "true")
        lab.run("access")
        edit(as_user(people.admin), member)
        lab.run("access")
        assert (fresh(member).power, is_under_ca(lab, member.name)) == ("sudo", False)
    edit(as_user(people.admin), member)
    assert portal_opens(lab.until(member, "ready", "access"))
