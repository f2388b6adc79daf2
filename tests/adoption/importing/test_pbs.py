"""The server's answers are those that OpenPBS gave. The name service's and qselect's are constructed."""

import json

import pytest
from django.core.management import CommandError, call_command

from accounts.approvals import memberships
from accounts.models import Membership, Project, User
from adoption.importing import drafts
from adoption.models import Arrivals
from clusters.access.grants import plan_grants
from clusters.models import Cluster
from clusters.shell import Result
from clusters.ssh import SshShell
from tests.support import ROOT

TAPE = "tests/recordings/pbs/tapes/test_a_suspended_person_can_submit_nowhere_until_they_are_reinstated_pbs.json"
PASSWD = """\
daemon:x:1:1::/:/bin/sh
portal:x:1000:1000::/home/portal:/bin/bash
service:x:1001:1001::/:/usr/sbin/nologin
user01:x:2001:3000:Sample One <one@example.org>:/home/user01:/bin/bash
user02:x:2002:2002:Sample Two,,,two@example.org,sponsor@example.org:/home/user02:/bin/bash
user03:x:2003:2003::/home/user03:/bin/zsh
"""
GROUP = "sudo:x:27:user01,user02\nvision:x:3000:user02\neveryone:x:3001:user01,user02,user03\nuser02:x:2002:\n"
LASTLOG = """\
Username         Port     From                                       Latest
user01                                                              **Never logged in**
user03           pts/0    192.0.2.1                                 Mon Mar  3 12:00:00 +0000 2025
"""


@pytest.fixture
def answers(monkeypatch):
    tape = json.loads((ROOT / TAPE).read_text())
    answers = {"getent passwd": PASSWD, "getent group": GROUP, "lastlog": LASTLOG, "qselect -x": "17.vm\n"}

    def run(shell, command):
        line = " ".join(command.argv)
        if numbers := tape["calls"].get(f"portal: {line}"):
            status, *streams = tape["answers"][numbers[0]]
            return Result(status, *("\n".join(lines).encode("latin-1") for lines in streams))
        assert not line.startswith("q") or line.startswith("qselect -x"), line
        return Result(0, next((text for words, text in answers.items() if words in line), "").encode(), b"")

    monkeypatch.setattr(SshShell, "run", run)
    return answers


@pytest.fixture
def server(cluster):
    cluster.project_partitions.all().delete()
    cluster.project_accounts.all().delete()
    Cluster.objects.update(scheduler="pbs", default_account="", identity="key")
    return Cluster.objects.get()


def test_unix_groups_and_queue_lists_become_projects(server, answers, capsys):
    call_command("import_cluster", "lab")
    logins = {login.name: login for login in server.logins.all()}
    details = {name: (login.user.name, login.user.email) for name, login in logins.items()}
    assert details == {
        "user01": ("Sample One", "one@example.org"),
        "user02": ("Sample Two", ""),
        "user03": ("user03", ""),
    }
    assert [name for name, login in logins.items() if login.last_active_on] == ["user02", "user03"]
    members = Membership.objects.values_list("project__slug", "user__username")
    assert sorted(members) == [("proj_alpha", "user01"), ("vision", "user01"), ("vision", "user02")]
    assert list(server.project_partitions.values_list("name", "account")) == [("proj_alpha", "proj_alpha")]
    assert (plan_grants(server), server.project_accounts.count()) == ([], 0)
    call_command("import_cluster", "lab")
    assert "There is nothing to import." in capsys.readouterr().out


def test_a_user_whom_the_scheduler_lists_is_imported_with_an_old_uid_and_named_if_passed_over(server, answers, capsys):
    answers["getent passwd"] = PASSWD.replace("user01:x:2001", "user01:x:100").replace("user03:x:2003", "user03:x:503")
    call_command("import_cluster", "lab")
    assert "a system's uid or no shell, and are not imported: user01" in capsys.readouterr().out
    answers["getent passwd"] = answers["getent passwd"].replace("user01:x:100", "user01:x:501")
    call_command("import_cluster", "lab")
    assert list(server.logins.values_list("name", "uid")) == [("user01", 501), ("user02", 2002)]


def test_a_queue_that_projects_share_makes_nobody_a_member_and_is_left_with_the_last_of_them(server, answers, people):
    call_command("import_cluster", "lab")
    adopted, guests = Membership.objects.get(project__slug="proj_alpha"), Project.objects.get(slug="chem")
    guests.partitions.create(cluster=server, name="proj_alpha", account="proj_alpha")
    call_command("import_cluster", "lab")
    drafts.read_cluster(server)
    assert (guests.memberships.exists(), Arrivals.objects.exists()) == (False, False)

    as_guest = memberships.add_member(guests, people.admin, adopted.user)
    memberships.revoke(adopted, people.admin)
    assert plan_grants(server) == []
    memberships.revoke(as_guest, people.admin)
    assert [(grant.account, grant.is_leaving) for grant in plan_grants(server)] == [("proj_alpha", True)]


def test_a_name_that_the_files_and_a_directory_give_two_uids_stops_the_command(server, answers, capsys):
    answers["getent passwd"] += "user03:x:9003:9003::/home/user03:/bin/bash\n"
    with pytest.raises(CommandError, match="Nothing was changed"):
        call_command("import_cluster", "lab")
    assert ("more than one uid: 2003, 9003" in capsys.readouterr().out, server.logins.count()) == (True, 0)
    call_command("import_cluster", "lab", "--leave-out", "user03", "--dry-run")
    assert not User.objects.filter(username="user01").exists()
    call_command("import_cluster", "lab", "--keep-uids")
    assert server.logins.get(name="user03").uid == 2003


def test_a_cluster_that_does_not_answer_gives_a_draft_that_says_so(server, people, as_user):
    drafts.ask_to_read(server, people.admin)
    drafts.read_cluster(server)
    assert "The cluster could not be read" in as_user(people.admin).get("/clusters/lab/import/").text
