import json
import uuid

import pytest

from clusters.ssh.keys import generate_private_key, public_key_of
from tests.integration.conftest import new_name

pytestmark = pytest.mark.several_users
KEY = public_key_of(generate_private_key())


@pytest.fixture
def ask(lab):
    tag = str(uuid.uuid4())

    def ask(name, action="create", **fields):
        request = {"action": action, "name": name, "tag": tag, "full_name": "Zoë", "keys": [], "join": True} | fields
        done = lab.sandbox.run("portal", "sudo", lab.cluster.helper, stdin=json.dumps([request]))
        return json.loads(done.stdout)[0]

    return ask


def test_creating_is_repeatable_but_only_with_the_same_tag(ask, lab):
    name = new_name()
    assert ask(name) == ask(name) == {"status": "ok", "uid": int(lab.sh(name, "id -u")), "locks": True}
    assert ask(name, tag=str(uuid.uuid4()))["status"] == "taken"
    assert lab.sh(name, "stat -c %a .") == "700"


@pytest.mark.parametrize("existing", ["useradd", "groupadd", "cd /home; mkdir"])
def test_an_existing_account_group_or_home_is_taken(ask, lab, existing):
    name = new_name()
    lab.as_admin(f"{existing} {name}")
    assert ask(name)["status"] == "taken"
    assert name not in lab.as_admin("getent group portal-users")


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "../etc"},
        {"name": "-o"},
        {"name": "ok\n"},
        {"name": 7},
        {"tag": "x:0:0"},
        {"keys": [f"{KEY}\n{KEY}"]},
        {"keys": [f'command="sh" {KEY}']},
        {"action": "delete"},
    ],
)
def test_malformed_requests_are_refused(ask, fields):
    assert ask(**{"name": new_name()} | fields)["status"] == "refused"


def test_a_full_name_cannot_add_fields_or_lines(ask, lab):
    name = new_name()
    ask(name, full_name="a:0:0\nb,,,,cluster-portal=x")
    assert lab.as_admin(f"getent passwd {name}").split(":")[4].split(",")[0] == "a00bcluster-portalx"


def test_nobody_with_powers_is_put_under_the_ca(ask, lab):
    sudoer, manager, ordinary, future_sudoer = (new_name() for _ in range(4))
    for name in (sudoer, manager, ordinary):
        lab.as_admin(f"useradd -K UID_MIN=50000 -K UID_MAX=51000 {name}")
    lab.as_admin(f"echo '{sudoer},{future_sudoer} ALL=(root) /bin/ls' >>/etc/sudoers")
    lab.as_admin(f"sacctmgr -i add user {manager} account=general adminlevel=admin")

    for name in ("root", "daemon", "portal", sudoer, manager):
        assert ask(name, "link")["status"] == "refused"
    assert ask(future_sudoer)["status"] == "taken"
    assert ask(ordinary, "link")["status"] == "ok"
    members = set(lab.as_admin("getent group portal-users").split(":")[3].split(","))
    assert members & {"root", "daemon", "portal", sudoer, manager, future_sudoer, ordinary} == {ordinary}


def test_keys_added_by_hand_stay(ask, lab):
    name = new_name()
    ask(name, keys=[KEY])
    lab.sh(name, "printf 'ssh-rsa AAAA mine' >>.ssh/authorized_keys")
    ask(name, keys=[])
    assert lab.sh(name, "cat .ssh/authorized_keys") == "ssh-rsa AAAA mine"


def test_a_link_planted_in_the_home_cannot_make_it_write_elsewhere(ask, lab):
    name = new_name()
    ask(name)
    lab.sh(name, "ln -s /etc/cluster-portal .ssh")

    assert ask(name, keys=[KEY])["status"] == "failed"
    assert lab.as_admin("ls /etc/cluster-portal") == "helper.json"


def test_a_configuration_that_others_could_edit_is_refused(lab):
    lab.as_admin("chmod g+w /etc/cluster-portal/helper.json")
    done = lab.sandbox.run("portal", "sudo", lab.cluster.helper, stdin="[]")
    lab.as_admin("chmod g-w /etc/cluster-portal/helper.json")
    assert (done.returncode, "writable by nobody else" in done.stderr) == (1, True)


def test_a_pbs_manager_or_operator_is_not_put_under_the_ca(ask, lab):
    """qmgr is a stand-in that prints these lines as the real one does."""
    manager, operator, ordinary = (new_name() for _ in range(3))
    for name in (manager, operator, ordinary):
        lab.as_admin(f"useradd -K UID_MIN=50000 -K UID_MAX=51000 {name}")
    lines = f"set server managers = {manager}@*\nset server operators = portal@*\nset server operators += {operator}@vm"
    config, qmgr = "/etc/cluster-portal/helper.json", lab.sandbox.layout.root / "bin/qmgr"
    lab.as_admin(f"printf '#!/bin/sh\necho \"{lines}\"' >{qmgr}; chmod +x {qmgr}")
    lab.as_admin(f"""sed -i.slurm 's|"sacctmgr"|"qmgr": "{qmgr}", "unused"|' {config}""")
    try:
        assert [ask(name, "link")["status"] for name in (manager, operator, ordinary)] == ["refused", "refused", "ok"]
    finally:
        lab.as_admin(f"mv {config}.slurm {config}")


def test_only_the_groups_that_the_configuration_lists_are_touched(ask, lab):
    name = new_name()
    assert "does not list" in ask(name, groups={"sudo": True})["message"]
    assert "sudo" not in lab.as_admin(f"id {name}")


def test_an_existing_account_is_locked_only_if_the_site_allows_and_never_over_its_own_expiry(ask, lab):
    plain, dated = new_name(), new_name()
    lab.as_admin(f"useradd -K UID_MIN=50000 {plain}; useradd -K UID_MIN=50000 -e 2090-01-01 {dated}")
    assert not ask(plain, "link", locked=True)["locks"]
    with lab.helper_configured(lock_linked=True):
        assert [ask(name, "link", locked=True)["locks"] for name in (plain, dated)] == [True, False]
        assert not ask("root", "link", locked=True)["locks"]
    assert lab.as_admin(f"getent shadow {plain} {dated} root | cut -d: -f8").split() == ["1", "43830"]


def test_a_name_that_has_passed_to_another_uid_is_left_alone(ask, lab):
    name = new_name()
    lab.as_admin(f"useradd -K UID_MIN=50000 -K UID_MAX=51000 {name}")
    assert ask(name, "link", uid=49999)["status"] == "refused"
    assert name not in lab.as_admin("getent group portal-users")


def test_a_key_is_removed_though_the_rest_is_refused(ask, lab):
    name, other = new_name(), public_key_of(generate_private_key())
    ask(name, keys=[KEY, other])
    assert ask(name, keys=[KEY], groups={"unlisted": True})["status"] == "refused"
    assert lab.sh(name, "cat .ssh/authorized_keys") == f"{KEY} cluster-portal"

    lab.as_admin(f"echo '{name} ALL=(root) /bin/ls' >>/etc/sudoers")
    ask(name, keys=[other], join=False)
    assert lab.sh(name, "cat .ssh/authorized_keys") == ""


def test_a_check_says_what_rights_an_account_has_and_changes_nothing(ask, lab):
    sudoer, manager, ordinary = (new_name() for _ in range(3))
    for name in (sudoer, manager, ordinary):
        lab.as_admin(f"useradd -K UID_MIN=50000 -K UID_MAX=51000 {name}")
    lab.as_admin(f"echo '{sudoer} ALL=(root) /bin/ls' >>/etc/sudoers")
    lab.as_admin(f"sacctmgr -i add user {manager} account=general adminlevel=admin")

    powers = [ask(name, "link", check="all")["power"] for name in (sudoer, manager, ordinary, "portal")]
    assert (powers, ask(manager, "link", check="sudo")["power"]) == (["sudo", "scheduler", "", "protected"], "")
    assert ordinary not in lab.as_admin("getent group portal-users")
