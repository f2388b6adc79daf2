"""A cluster that was in use before the portal: import, claims and drift."""

import html
import re

import pytest
from django.core.management import call_command
from django.test import Client

from accounts.models import AuditEvent, User
from adoption.importing import survey
from clusters.models import Drift, Login
from clusters.ssh import SshShell
from tests.integration.conftest import new_name
from tests.support import link_in, mail_to

pytestmark = pytest.mark.several_users
PASSWORDS = dict.fromkeys(["new_password1", "new_password2"], "a long password")


def old_account(lab, account=""):
    name = new_name()
    lab.as_admin(f"useradd -m -p '*' -s /bin/bash -c 'Sample veteran' -K UID_MIN=50000 {name}")
    if account:
        lab.as_admin(f"sacctmgr -i add user {name} account={account}")
    return name


def claim(name):
    visitor, address = Client(), f"{new_name()}@example.org"
    visitor.post(
        "/claim/", {"cluster": "sandbox", "name": name, "full_name": "Sample", "email": address, "accept_policy": 1}
    )
    return visitor, link_in(mail_to(address)[0])


def command_on(page):
    return html.unescape(re.search(r'id="claim-command">(.*?)</pre>', page.text)[1])


@pytest.mark.parametrize("by_release", [False, True])
def test_an_imported_account_is_claimed_by_its_owner_alone_and_keeps_its_project(
    lab, astro, people, as_user, by_release
):
    name, left_out, staff = old_account(lab, "astro"), old_account(lab), as_user(people.admin)
    astro.partitions.create(cluster=lab.cluster, name="astro", account="astro")
    lab.run("poll")
    if by_release:
        uid = lab.as_admin(f"id -u {name}")
        lab.cluster.imported.create(name=name, uid=uid, accounts=["astro"], importer=people.admin)
    else:
        others = {one.login for one in survey.read(lab.cluster, in_full=False).people} - {name}
        call_command("import_cluster", "sandbox", "--leave-out", ",".join(others))
    lab.run("access")
    lab.run("drift")
    problems, _heading, unclaimed = staff.get("/clusters/").text.partition("Unclaimed accounts")
    assert (lab.accounts_of(name), name in problems, name in unclaimed) == ({"astro"}, False, by_release)

    (owner, link), (stranger, other_link) = claim(name), claim(name)
    lab.sh(name, command_on(owner.get(link)))
    assert "could not log in" in stranger.post(other_link, PASSWORDS).text
    assert owner.post(link, PASSWORDS).url == "/"
    assert owner.post(link, PASSWORDS).status_code == 404
    login = lab.until(Login.objects.get(name=name), "ready", "access")
    assert lab.until(login.user.memberships.get(), "active", "access").project.slug == "astro"
    assert "portal-users" not in login.groups

    visitor, link = claim(left_out)
    lab.sh(left_out, command_on(visitor.get(link)))
    assert "not imported" in visitor.post(link, PASSWORDS).text
    assert not User.objects.filter(username=left_out).exists()


def test_an_applicant_whose_name_was_found_taken_claims_it(lab, as_user):
    login = lab.until(lab.approve(old_account(lab)), "taken", "access")
    client = as_user(login.user)
    link = client.post("/claim/", {"cluster": "sandbox", "name": login.name}).url
    lab.sh(login.name, command_on(client.get(link)))
    client.post(link)
    assert lab.until(Login.objects.get(), "ready", "access").origin == "linked"


def test_what_nobody_approved_is_shown_and_stays_until_staff_choose(lab, astro, people, as_user):
    astro.partitions.create(cluster=lab.cluster, name="astro", account="astro")
    stranger, kept, dropped, staff = old_account(lab, "astro"), lab.admit(), lab.admit(), as_user(people.admin)
    lab.as_admin(f"sacctmgr -i add user {kept.name},{dropped.name} account=astro")
    for routine in ("poll", "access", "drift"):
        lab.run(routine)
    assert all("astro" in lab.accounts_of(name) for name in (stranger, kept.name, dropped.name))

    for name, choice in {stranger: "fix", kept.name: "adopt", dropped.name: "fix"}.items():
        assert name in staff.get("/clusters/").text
        staff.post("/clusters/", {choice: Drift.objects.get(name=name).pk})
    for routine in ("access", "drift"):
        assert not lab.run(routine)
    assert ["astro" in lab.accounts_of(name) for name in (stranger, kept.name, dropped.name)] == [False, True, False]
    assert not Drift.objects.filter(name__in=[stranger, kept.name, dropped.name]).exists()
    assert AuditEvent.objects.get(action="drift.fixed").actor == people.admin


def test_an_account_that_was_removed_by_hand_comes_back_only_when_asked(lab, member, people, as_user):
    lab.as_admin(f"pkill -u {member.name} -f 'sshd: {member.name}'; userdel -f -r {member.name} 2>&1")
    for routine in ("poll", "access", "drift"):
        lab.run(routine)
    assert lab.sandbox.run("root", "id", member.name).returncode

    as_user(people.admin).post("/clusters/", {"fix": Drift.objects.get(kind="no_account").pk})
    assert lab.until(member, "ready", "access").uid == int(lab.as_admin(f"id -u {member.name}"))


def test_staff_hear_once_that_a_projects_partition_is_open(lab, astro, people, as_user):
    astro.partitions.create(cluster=lab.cluster, name="astro", account="astro")
    astro.partitions.create(cluster=lab.cluster, name="gpu", account="astro")
    for routine in ("poll", "drift", "drift"):
        lab.run(routine)
    assert [mail.body.split()[0] for mail in mail_to(people.admin.email)] == ["gpu"]
    assert "AllowAccounts=astro" in as_user(people.admin).get("/clusters/").text
    assert "from people outside" in as_user(people.coordinator).get("/projects/astro/").text


def test_unchanged_people_cost_no_command_each(lab, member, monkeypatch):
    def commands():
        ran = []
        with monkeypatch.context() as patch:
            patch.setattr(
                SshShell, "run", lambda shell, command, run=SshShell.run: ran.append(1) or run(shell, command)
            )
            assert (lab.run("access"), lab.run("drift")) == ("", "")
        return len(ran)

    lab.run("poll")
    with_one, others = commands(), [lab.approve() for _number in range(5)]
    lab.until(others[-1], "ready", "access")
    assert commands() == with_one


def test_claiming_one_name_after_another_does_not_get_the_portal_blocked(lab, people, as_user):
    client = as_user(people.student)
    links = [client.post("/claim/", {"cluster": "sandbox", "name": new_name()}).url for _name in range(2)]
    answers = [client.post(link).text for link in links * 3]
    assert ["could not log in" in answer for answer in answers] == [True] * 3 + [False] * 3
