import subprocess

import pytest

from accounts import admission
from accounts.models import AccountRequest, AuditEvent
from clusters.access.logins import assign_login
from clusters.connections import shell_of
from clusters.models import Login
from clusters.shell import Command, NotSent
from clusters.ssh.keys import generate_private_key, public_key_of
from portal.data_dir import write_private
from tests.cluster.conftest import new_name
from tests.support import mail_to

pytestmark = pytest.mark.several_users


def whoami(login):
    return shell_of(login).run(Command(["whoami"])).text.strip()


def test_the_unix_account_comes_before_the_association_and_both_are_proven(lab, tmp_path):
    key = generate_private_key()
    login = lab.admit(ssh_key=public_key_of(key))

    actions = AuditEvent.objects.filter(subject__startswith=str(login)).reverse().values_list("action", flat=True)
    assert list(actions) == ["login.created", "grant.added", "login.ready"]
    assert login.uid == int(lab.sh(login.name, "id -u"))
    assert "Submitted" in lab.sh(login.name, "sbatch --wrap true")

    write_private(tmp_path / "key", key)
    (tmp_path / "hosts").write_text(f"[127.0.0.1]:{lab.cluster.port} {lab.sandbox.host_key}\n")
    ssh = (
        f"ssh -F none -i key -o UserKnownHostsFile=hosts -o BatchMode=yes -p {lab.cluster.port} {login.name}@127.0.0.1"
    )
    assert subprocess.check_output([*ssh.split(), "whoami"], cwd=tmp_path, text=True).strip() == login.name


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
    assert "doesn&#x27;t exist" in client.get(login.user.account_request.applicant_path).text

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


def test_a_sudoer_is_linked_only_by_adding_the_key_themselves(lab, people, as_user):
    name = new_name()
    lab.as_admin(f"useradd -m -p '*' -s /bin/bash -K UID_MIN=50000 {name}; echo '{name} ALL=(ALL) ALL' >>/etc/sudoers")
    login = Login(cluster=lab.cluster, user=people.admin, name=name, origin="linked")
    assign_login(login, people.admin)
    lab.run("access")
    assert "may use sudo" in Login.objects.get().problem

    login.uses_key = True
    assign_login(login, people.admin)
    lab.until(login, "exists", "access")
    line = f"restrict {login.public_key} portal"
    assert line in as_user(people.admin).get("/profile/").text

    lab.sh(name, 'mkdir -m 700 .ssh; echo "$1" >.ssh/authorized_keys', line)
    assert whoami(lab.until(login, "ready", "access")) == name


def test_on_a_shared_login_nothing_is_created_and_the_pages_say_so(lab, as_user):
    lab.configure(identity="shared")
    login = lab.admit()

    assert whoami(login) == "portal"
    assert login.name not in lab.as_admin("getent passwd; sacctmgr -nP show user")
    assert "not isolated" in as_user(login.user).get("/").text


def test_someone_who_becomes_a_sudoer_leaves_the_ca_and_keeps_their_association(lab, member, people):
    lab.as_admin(f"echo '{member.name} ALL=(ALL) ALL' >>/etc/sudoers")
    assign_login(member, people.admin)
    assert Login.objects.get().is_ready

    member.uses_key = True
    assign_login(member, people.admin)
    lab.run("access")

    assert "portal-users" not in lab.as_admin(f"id {member.name}")
    assert lab.sh(member.name, "cat .ssh/authorized_keys || true") == ""
    assert not AuditEvent.objects.filter(action__in=["grant.blocked", "grant.removed"]).exists()
    lab.sh(member.name, 'mkdir -m 700 .ssh; echo "$1" >.ssh/authorized_keys', member.public_key)
    assert whoami(lab.until(member, "ready", "access")) == member.name


def test_linking_the_account_that_was_found_taken_settles_the_request(lab, people):
    login = lab.approve()
    lab.as_admin(f"useradd -m -p '*' -K UID_MIN=50000 {login.name}")
    lab.until(login, "taken", "access").origin = "linked"
    assign_login(login, people.admin)

    assert whoami(lab.until(login, "ready", "access")) == login.name
    assert not admission.needs_other_login(AccountRequest.objects.get())
