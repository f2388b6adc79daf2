"""The program that sets ACLs, run here on real files. getfacl is the judge, and system users the colleagues."""

import errno
import itertools
import os

import pytest

from storage.sharing.remote import acl
from tests.support import eventually

ODD = r"""
cd work/data; mkdir plain narrow; touch run wide hand own bare deep/$'caf\xe9\n'; ln file deep/again; mkfifo pipe
ln -s ../../.ssh keys; chmod 750 run; chmod 2770 plain; setfacl -d -m g::rwx plain; setfacl -m u:bin:r,m::rwx wide
setfacl -m u:nobody:rx,m::r hand; setfacl -m u:$(id -u):r own; setfacl -m m::rw bare
setfacl -m g:bin:rx,d:g:bin:rx,d:u:$(id -u):rx narrow; setfacl -m u:daemon:r,m::- ../..
"""


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_shares_taken_back_in_any_order_leave_exactly_what_was_there(home, order):
    home.sh(ODD)
    before, keys = home.acls(), home.acls(".ssh")
    asked = [("work/data", "nobody", True), ("work/data", "daemon", True), ("work/more", "nobody", False)]
    shares = [home.give(*one) for one in asked]
    assert (home.acls(".ssh"), home.path.stat().st_mode & 0o022) == (keys, 0)
    assert home.sh("getfacl -ce work/data/deep/caf* work/data/run | grep nobody").split() == [
        *("user:nobody:rw-", "#effective:rw-", "user:nobody:rwx", "#effective:rwx")
    ]
    for count, number in enumerate(order, 1):
        home.take(shares[number])
        for other, (folder, user, can_write) in enumerate(asked):
            expected = "none" if other in order[:count] else "write" if can_write else "read"
            assert home.reach(folder).get(("user", user), ["none"])[0] == expected
    assert home.acls() == before
    assert home.sh("ls .cluster-portal/shares") == "lock\n"


def test_new_files_are_shared_with_nobody_else_and_are_plain_again_afterwards(home):
    share = home.give("work/data", can_write=True)
    home.sh("mkdir work/data/new; touch work/data/new/file")
    assert home.sh("getfacl -cE work/data/new/file | grep -v ^user:[r:]").split() == [
        *("user:nobody:rwx", "group::---", "mask::rw-", "other::---")
    ]
    home.take(share)
    assert home.sh("getfacl -Rs . ; stat -c %a work/data/new{,/file}").split() == ["700", "600"]


@pytest.mark.parametrize(
    ("prepare", "folder", "fields", "cause", "paths"),
    [
        ("touch notes; chmod 644 notes", "work/data", {}, "exposes", ["notes"]),
        ("chmod 701 work/more", "work/data", {}, "exposes", ["work/more"]),
        ("chmod 755 work", "work/data", {}, "exposes", ["work"]),
        ("setfacl -m u:nobody:rx work/more", "work/data", {}, "exposes", ["work/more"]),
        (":", "work/data", {"may_pass": False}, "private", [""]),
        ("chmod 711 .", "work/data", {"may_pass": False}, "private", ["work"]),
        (":", "work/data", {"umask": 0o022}, "umask", [""]),
        ("setfacl -d -m o::r work", "work/data", {}, "inherits", ["work"]),
        ("setfacl -m u:bin:rx,m::r .", "work/data", {}, "mask", [""]),
        ("setfacl -m u:bin:rw,m::r work/data/file", "work/data", {"can_write": True}, "mask", ["work/data/file"]),
        ("ln .ssh/authorized_keys work/data/deep/x", "work/data", {}, "hard_link", ["work/data/deep/x"]),
        ("ln -s .ssh door", "door", {}, "link", [".ssh"]),
        (":", "", {}, "home", []),
        (":", ".ssh", {}, "settings", [".ssh", ".ssh/authorized_keys"]),
        ("ln -sf ../work/data/file .ssh/authorized_keys", "work", {}, "settings", [".ssh/authorized_keys"]),
        ("ln -s work/data/file .bashrc", "work/data", {"can_write": True}, "settings", [".bashrc"]),
        (":", "work/data/file", {}, "gone", []),
        (":", "work/data", {"user": "no such"}, "unknown", []),
    ],
)
def test_what_would_open_anything_else_is_refused_and_changes_nothing(home, prepare, folder, fields, cause, paths):
    home.sh(prepare)
    before = home.acls()
    answer = home.ask("give", home.share(folder), **fields)
    assert (answer["cause"], answer["paths"]) == (cause, [str(home.path / path) for path in paths])
    assert home.acls() == before


@pytest.mark.several_users
def test_members_whom_the_directory_does_not_list_may_be_in_the_owners_other_groups(home):
    home.groups = ["users", "nogroup"]  # Neither lists anyone.
    home.sh("touch notes own; chmod 640 notes own; chgrp users notes")
    assert home.ask("give", home.share("work/data"), group="nogroup").get("paths") == [f"{home.path}/notes"]


def test_a_trash_in_the_folder_stays_private(home):
    home.sh("mkdir work/data/.cluster-portal-trash-1; touch work/data/.cluster-portal-trash-1/old")
    share = home.give("work/data")
    assert "nobody" not in home.acls("work/data/.cluster-portal-trash-1")
    home.sh("mv work/data/file work/data/.cluster-portal-trash-1")
    home.take(share)
    assert home.sh("getfacl -Rs .") == ""


def test_one_share_does_not_open_another_or_overlap_it(home):
    home.sh("chmod 755 work/data")
    home.give("work/data")
    assert home.ask("give", home.share("work/more", "daemon"))["paths"] == [f"{home.path}/work/data"]
    assert home.ask("give", home.share("work/data/deep"))["cause"] == "overlap"
    home.give("work/more")


def test_a_share_does_not_wake_an_entry_that_another_will_put_back(home):
    home.sh("setfacl -m u:nobody:rw,m::r work/data/file")
    home.give("work/data")
    assert home.ask("give", home.share("work/data", "daemon", can_write=True))["cause"] == "mask"


def test_a_check_follows_a_new_name_and_sees_what_is_exposed_later(home):
    share = home.give("work/data")
    home.sh("mv work/data work/renamed")
    assert home.ask("check", share)["record"]["path"] == f"{home.path}/work/renamed"
    home.sh("touch late; chmod 604 late")
    assert home.ask("check", share)["paths"] == [f"{home.path}/late"]


def test_a_share_that_was_shut_by_hand_says_so_and_is_checked_anew_before_it_opens(home):
    share = home.give("work/data")
    home.sh("chmod 700 .; touch late; chmod 644 late")
    assert home.ask("check", share)["shut_at"] == str(home.path)
    assert home.ask("give", share)["paths"] == [f"{home.path}/late"]
    home.sh("rm late")
    assert home.ask("give", share)["status"] == "ok"
    assert home.reach("work/data")["user", "nobody"] == ("read", "")


@pytest.mark.parametrize(
    "change",
    [
        "mv work/data work/more/moved; mkdir work/data",
        "mv work other",
        "rm -r work/data; mkdir work/data",
        "cp -a work/data copy; rm -r work/data; mv copy work/data",
        "rm -r .cluster-portal; mv work/data .",
    ],
)
def test_no_entry_stays_behind_when_the_folder_has_gone(home, change):
    share = home.give("work/data", can_write=True)
    home.sh(change)
    assert home.ask("check", share)["cause"] == "gone"
    home.take(share)
    assert home.sh("getfacl -Rs .") == ""


def test_a_change_goes_on_by_itself_and_may_be_asked_for_again(home):
    home.sh("cd work/data/deep; seq 2000 | xargs touch")
    before, share = home.acls(), home.share("work/data", can_write=True)
    eventually(lambda: home.ask("give", share, ticket="one", patience=0)["status"] == "ok")
    assert home.acls("work/data").count("\nuser:nobody:rw") == 2003
    assert home.ask("give", share)["status"] == "ok"
    forgotten, share = share, home.give("work/data")  # As by a portal that was restored from before the first.
    assert "nobody:rw" not in home.acls()
    home.take(forgotten)
    assert home.reach("work/data")["user", "nobody"] == ("read", "")
    home.take(share)
    assert home.acls() == before


def test_reach_is_read_from_the_whole_path(home):
    home.sh("chmod 755 work work/data; setfacl -m u:daemon:rwx,u:bin:rwx,m::rx work/data")
    home.sh("setfacl -m u:daemon:x,g:sys:x .")
    found = home.reach("work/data")
    assert found["user", "daemon"] == found["group", "sys"] == ("read", "")
    assert found["user", "bin"] == found["other", ""] == ("none", str(home.path))


def test_rights_are_the_kernels(home):
    if os.getuid():
        pytest.skip("needs root")
    entries = itertools.product(("u:nobody:r", "u:nobody:-", "g:nogroup:w", "u:bin:w"), ("m::-", "m::r", "m::rw"))
    home.sh("chmod 755 .; " + "; ".join(f"touch {n}; setfacl -m {e},{m},o::r {n}" for n, (e, m) in enumerate(entries)))
    tries = "for n in {0..11}; do echo $((4 * $(test -r $n; echo !$?) + 2 * $(test -w $n; echo !$?))); done"
    real = home.sh(f"setpriv --reuid nobody --regid nogroup --clear-groups bash -c '{tries}'").split()
    lists = (acl.read(f"{home.path}/{number}", acl.ACCESS) for number in range(12))
    assert [acl.rights_of(acl.person_named("nobody"), one, 0, 0) for one in lists] == list(map(int, real))


def test_it_says_what_the_cluster_lacks(home, monkeypatch):
    def only_nfs4(path, attribute):
        if attribute != "system.nfs4_acl":
            raise OSError(errno.EOPNOTSUPP, "Operation not supported")

    assert home.ask("give", home.share("") | {"path": "/proc/sys"})["cause"] == "no_acls"
    monkeypatch.setattr(os, "getxattr", only_nfs4)
    assert acl.kind_at("/") == "nfs4"
