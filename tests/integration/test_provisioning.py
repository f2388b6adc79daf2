import json

import pytest

from accounts.approvals import admission, lifecycle
from accounts.auth import own_keys
from accounts.models import AccountRequest, AuditEvent
from clusters.access import ownership
from clusters.access.logins import assign_login
from clusters.connections import shell_of
from clusters.models import Login
from clusters.shell import Command, NotSent
from clusters.ssh.keys import generate_private_key, public_key_of
from tests.integration.conftest import new_name
from tests.support import mail_to

pytestmark = pytest.mark.several_users


def whoami(login):
    return shell_of(login).run(Command(["whoami"])).text.strip()


def test_the_unix_account_comes_before_the_association_and_both_are_proven(lab):
    key = generate_private_key()
    login = lab.admit(ssh_key=public_key_of(key))

    actions = AuditEvent.objects.filter(subject__startswith=str(login)).reverse().values_list("action", flat=True)
    assert list(actions) == ["login.created", "grant.added", "login.ready"]
    assert login.uid == int(lab.sh(login.name, "id -u"))
    assert login.user.date_joined <= login.made_at < login.changed_at
    assert "Submitted" in lab.sh(login.name, "sbatch --wrap true")

    assert lab.opens(login.name, key)


def test_the_form_refuses_a_name_that_exists_on_the_cluster(lab, client):
    name = new_name()
    lab.as_admin(f"useradd {name}")
    assert "is taken" in client.post("/apply/", {"login": name}).context["form"].errors["login"][0]


@pytest.mark.parametrize(
    "meanwhile", ["useradd -m -p '*' -K UID_MIN=50000 -G portal-users {}", "sacctmgr -i add user {} account=astro"]
)
def test_a_name_found_taken_goes_back_to_the_applicant(lab, client, meanwhile):
    login, other_name = lab.approve(), new_name()
    lab.as_admin(meanwhile.format(login.name))
    lab.until(login, "taken", "access")
    lab.run("access")

    assert "general" not in lab.as_admin(f"sacctmgr -nP show assoc user={login.name}")
    with pytest.raises(NotSent):
        shell_of(login)
    assert [mail.subject for mail in mail_to(login.user.email)][1:] == ["Choose another login"]

    client.post(login.user.account_request.applicant_path, {"step": "login", "login": other_name})
    assert whoami(lab.until(login, "ready", "access")) == other_name


def test_a_step_that_fails_is_shown_and_finished_later(lab, client):
    lab.configure(default_account="missing")
    login = lab.approve()
    lab.until(login, "exists", "access")
    page = client.get(login.user.account_request.applicant_path).text
    assert "doesn&#x27;t exist" in page or "No account missing" in page  # Newer releases say the second.

    lab.configure(default_account="general")
    assert whoami(lab.until(login, "ready", "access")) == login.name


def test_a_listed_association_is_not_enough(lab):
    login = lab.approve()
    lab.as_admin("scontrol update partition=batch AllowGroups=root")
    try:
        lab.run("access")
    finally:
        lab.as_admin("scontrol update partition=batch AllowGroups=ALL")

    login.refresh_from_db()
    assert (login.state, login.grants.get().state) == ("exists", "listed")
    assert "not permitted" in login.problem


def test_in_key_mode_the_account_is_never_under_the_ca(lab):
    lab.configure(identity="key")
    login = lab.admit()

    assert whoami(login) == login.name
    assert "portal-users" not in login.groups
    assert "PRIVATE KEY" not in login.encrypted_key


def test_on_a_shared_login_nothing_is_created_and_the_pages_say_so(lab, as_user):
    lab.configure(identity="shared")
    login = lab.admit()

    assert whoami(login) == "portal"
    assert login.name not in lab.as_admin("getent passwd; sacctmgr -nP show user")
    assert "not isolated" in as_user(login.user).get("/").text


def test_linking_the_account_that_was_found_taken_settles_the_request(lab, people):
    login = lab.approve()
    lab.as_admin(f"useradd -m -p '*' -K UID_MIN=50000 {login.name}")
    lab.until(login, "taken", "access").origin = "linked"
    assign_login(login, people.admin)
    ownership.prove_by_directory(login.user, [login.name])

    assert whoami(lab.until(login, "ready", "access")) == login.name
    assert not admission.needs_other_login(AccountRequest.objects.get())


def test_a_sites_own_command_takes_the_helpers_place(lab):
    name = new_name()
    relay = lab.program(f"#!/bin/sh\ntee -a ~/asked-{name} | sudo {lab.cluster.helper}\n")
    lab.configure(helper=relay, helper_needs_sudo=False)
    assert whoami(lab.admit(name=name)) == name
    assert json.JSONDecoder().raw_decode(lab.sh("portal", f"cat asked-{name}"))[0][0]["action"] == "create"

    lab.configure(helper=lab.program("#!/bin/sh\necho done"))
    login = lab.approve()
    lab.run("access")
    assert "could not be read: done" in Login.objects.get(pk=login.pk).problem


def test_the_hook_follows_each_change_and_holds_the_account_back_until_it_works(lab, people):
    name = new_name()
    lab.configure(
        change_hook=lab.program(f"#!/bin/sh\n[ -e ~/{name} ] || {{ echo no scratch >&2; exit 3; }}; cat >~/{name}")
    )
    login = lab.approve(name)
    lab.run("access")
    login.refresh_from_db()
    assert (login.state, login.problem) == ("wanted", "The site's hook failed with status 3: no scratch")

    lab.sh("portal", f"touch {name}")
    lab.until(login, "ready", "access")
    assert json.loads(lab.sh("portal", f"cat {name}"))[0]["uid"] == login.uid
    lifecycle.suspend(login.user, people.admin, "Left")
    lab.run("access")
    assert json.loads(lab.sh("portal", f"cat {name}"))[0]["locked"]


def test_a_job_confirms_the_uid_on_a_compute_node(lab):
    lab.configure(confirms_on_node=True)
    lab.as_admin("scontrol update partition=batch state=down")
    try:
        login = lab.until(lab.approve(), "exists", "access")
        lab.run("access")
        assert lab.sh(login.name, "squeue --me -h -o %j") == "portal-check"
        # Every node here shares the login node's users, so a wrong answer has to be written for it.
        lab.sh(login.name, "scancel --me; echo ' cn01' >.cluster-portal/node-check")
        lab.run("access")
        login.refresh_from_db()
        assert (login.state, login.problem) == (
            "exists",
            f"On cn01, {login.name} has the uid none, and should have {login.uid}.",
        )
    finally:
        lab.as_admin("scontrol update partition=batch state=up")
    lab.until(login, "ready", "access")


def test_by_hand_staff_follow_the_checklist_and_the_portal_checks_their_work(lab, people, as_user):
    def tick(*, having_done):
        staff = as_user(people.admin)
        [(_login, version, steps)] = staff.get("/clusters/").context["tasks"]
        for _words, command in steps if having_done else []:
            lab.as_admin(command)
        staff.post("/clusters/", {"done": 1, "task": version})
        lab.run("access")
        login.refresh_from_db()

    lab.configure(helper="")
    key, stranger = generate_private_key(), new_name()
    lab.as_admin(f"useradd {stranger}")
    lab.until(lab.approve(stranger), "taken", "access")
    login = lab.approve(ssh_key=public_key_of(key))
    for _run in range(2):
        lab.run("access")
    assert [login.name in mail.body for mail in mail_to(people.admin.email)] == [True]

    tick(having_done=False)
    assert "knows no" in login.problem
    tick(having_done=True)
    assert (login.state, lab.opens(login.name, key)) == ("ready", True)

    lifecycle.suspend(login.user, people.admin, "Left")
    lab.run("access")
    assert "Not locked yet" in as_user(people.admin).get(login.user.get_absolute_url()).text
    tick(having_done=True)
    assert (login.state, lab.opens(login.name, key)) == ("closed", False)


@pytest.mark.parametrize("origin", ["created", "linked"])
def test_peoples_keys_come_and_go_and_those_added_by_hand_stay(lab, people, origin):
    own, by_hand, name = generate_private_key(), generate_private_key(), new_name()
    if origin == "linked":
        lab.as_admin(f"useradd -m -p '*' -s /bin/bash -K UID_MIN=50000 {name}")
        assign_login(Login(cluster=lab.cluster, user=people.student, name=name, origin=origin), people.admin)
        ownership.prove_by_directory(people.student, [name])
    login = lab.until(Login.objects.first() or lab.approve(name), "ready", "access")
    lab.sh(name, 'mkdir -p .ssh; printf %s "$1" >>.ssh/authorized_keys', public_key_of(by_hand))

    key = own_keys.add_key(login.user, public_key_of(own))
    assert not login.has_current_keys
    lab.run("access")
    assert (lab.opens(name, own), lab.opens(name, by_hand), Login.objects.get().has_current_keys) == (True, True, True)
    own_keys.remove_key(key, login.user)
    lab.run("access")
    assert (lab.opens(name, own), lab.opens(name, by_hand)) == (False, True)


def test_a_ticked_lock_counts_only_once_the_cluster_shows_it(lab, member, people, as_user):
    def tick():
        answer = staff.post("/clusters/", {"done": 1, "task": version}, follow=True)
        lab.run("access")
        member.refresh_from_db()
        return answer.text

    staff = as_user(people.admin)
    lab.as_admin(f"chage --expiredate 2099-01-01 {member.name}")
    lifecycle.suspend(member.user, people.admin, "Left")
    lab.run("access")
    assert "Open the checklist" in staff.get(member.user.get_absolute_url()).text
    [(_login, version, [(words, lock), _ending])] = staff.get("/clusters/").context["tasks"]
    assert "replaces any expiry date" in words

    assert f"the cluster shows no lock on: {member.name}" in tick()
    assert member.state != "closed"
    lab.as_admin(lock)
    tick()
    assert member.state == "closed"
