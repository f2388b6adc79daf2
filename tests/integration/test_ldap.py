"""The helper writes to a real slapd, through which the sandbox finds its users, groups and keys."""

import base64
import re
import subprocess
from contextlib import ExitStack

import pytest

from accounts.approvals import lifecycle, memberships
from accounts.auth import own_keys
from accounts.models import Project
from clusters.models import Login
from clusters.ssh.keys import generate_private_key, public_key_of
from storage.project_folders.asking import ask_for_folder
from tests.directory import BASE, GROUPS, MANAGER, PASSWORD, PEOPLE, running_directory
from tests.integration.conftest import new_name
from tests.integration.group_access import walk_group_access
from tests.restoring import Backup, review
from tests.support import HOSTILE, eventually

pytestmark = pytest.mark.several_users


@pytest.fixture
def directory(lab, tmp_path):
    etc, first_uid = lab.sandbox.layout.root / "etc", 56000 + 100 * len(list(tmp_path.parent.glob("*/slapd.conf")))
    with ExitStack() as stack:
        directory = stack.enter_context(running_directory(tmp_path))
        for name, number in {"portal-users": 42001, "chem-ldap": 41000}.items():
            directory.add(f"cn={name},{GROUPS}", objectClass="posixGroup", cn=name, gidNumber=number)
        lab.sh(
            "root",
            'umask 077; printf %s "$1" >/etc/ldap.secret; printf "uri $2\nbase $3\n" >/etc/nslcd.conf',
            PASSWORD,
            directory.uri,
            BASE,
        )
        lab.as_admin("mkdir -p /run/nslcd")
        nslcd = stack.enter_context(subprocess.Popen(lab.sandbox.command("root", ["nslcd", "--nofork"])))
        stack.callback(nslcd.terminate)
        stack.enter_context(
            lab.rewritten(
                "/etc/nsswitch.conf", lambda text: re.sub(r"(?m)^(passwd|group|shadow):.*", r"\1: files ldap", text)
            )
        )
        eventually(lambda: lab.sandbox.run("root", "getent", "group", "chem-ldap").stdout)

        keys = f'ldapsearch -xLLL -o ldif-wrap=no -H {directory.uri} -b {BASE} "uid=$1" | sed -n "s/^sshPub.*: //p"'
        lab.sh("root", 'printf "#!/bin/sh\n%s\n" "$1" >/etc/ldap-keys; chmod 755 /etc/ldap-keys', keys)
        stack.callback(lambda: (lab.sandbox.stop("sshd"), lab.sandbox.start("sshd")))
        lines = "Match all\nAuthorizedKeysCommand /etc/ldap-keys %u\nAuthorizedKeysCommandUser nobody"
        stack.enter_context(lab.rewritten(etc / "sshd_config", lambda text: f"{text}\n{lines}"))
        lab.sandbox.stop("sshd")
        lab.sandbox.start("sshd")

        ldap = {
            "uri": directory.uri,
            "bind_dn": MANAGER,
            "password_file": "/etc/ldap.secret",
            "people": PEOPLE,
            "groups": GROUPS,
        }
        stack.enter_context(lab.helper_configured(ldap=ldap, groups=["chem-ldap"], uid_min=first_uid))
        yield directory


def test_an_account_its_keys_and_its_lock_live_in_the_directory(lab, directory, people):
    own, by_hand = generate_private_key(), generate_private_key()
    login = lab.approve(ssh_key=public_key_of(own))
    login.user.name = f"{HOSTILE}\nuidNumber: 0"
    login.user.save()
    lab.until(login, "ready", "access")
    assert login.name not in lab.as_admin("cat /etc/passwd /etc/group")
    entry = directory.tool("ldapsearch", "-LLL", "-o", "ldif-wrap=no", "-b", f"uid={login.name},{PEOPLE}")
    assert base64.b64decode(re.search(r"(?m)^cn:: (.*)", entry)[1]).decode() == f"{HOSTILE}uidNumber: 0"
    job = lab.until(lab.submit(login, "whoami; stat -c '%U %a' ~"), "completed", "follow")
    assert lab.output(job).split() == [login.name, login.name, "700"]
    assert lab.opens(login.name, own)

    directory.tool(
        "ldapmodify",
        stdin=f"dn: uid={login.name},{PEOPLE}\nadd: sshPublicKey\nsshPublicKey: {public_key_of(by_hand)}\n",
    )
    own_keys.remove_key(login.user.ssh_keys.get(), login.user)
    lab.run("access")
    assert (lab.opens(login.name, own), lab.opens(login.name, by_hand)) == (False, True)

    lifecycle.suspend(login.user, people.admin, "Left")
    assert not lab.opens(lab.until(login, "closed", "access").name, by_hand)
    lifecycle.reinstate(login.user, people.admin)
    assert lab.opens(lab.until(login, "ready", "access").name, by_hand)

    name = new_name()
    directory.add(f"uid={name},{PEOPLE}", objectClass="account", uid=name)
    lab.until(lab.approve(name), "taken", "access")


def test_a_restore_reads_locks_and_keys_from_the_directory(lab, directory, people):
    kept, careless, miner = (lab.admit(ssh_key=public_key_of(generate_private_key())) for _number in range(3))
    backup = Backup()
    own_keys.remove_key(careless.user.ssh_keys.get(), careless.user)
    lifecycle.suspend(miner.user, people.admin, "Mining")
    lab.until(miner, "closed", "access")
    backup.restore()
    found = {(item["kind"], item["person"]) for item in review()["items"] if not item["suggested"]}
    assert found == {("key", careless.name), ("unlock", miner.name), ("key", miner.name)}
    assert Login.objects.get(pk=kept.pk).has_current_keys


def test_a_group_in_the_directory_opens_and_closes_a_partition(lab, directory, people, as_user):
    walk_group_access(lab, people, as_user, "chem-ldap")


def test_a_project_folders_group_is_made_in_the_directory(lab, directory, people):
    project = Project.objects.create(slug=new_name(), name="Sample project")
    folder = lab.until(ask_for_folder(project, lab.cluster, people.admin), "ready", "folders")
    member = lab.admit()
    lab.until(memberships.add_member(project, people.admin, member.user), "active", "access")
    assert lab.sh(member.name, 'cd "$1"; touch file; stat -c %G file', folder.path) == folder.group.name
    assert folder.group.name not in lab.as_admin("cat /etc/group")
