"""Operations and the trash, from the pages and the API, over real SSH as the person."""

import os
import re
from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone
from django.utils.html import escape

from accounts.models import Restore
from clusters import connections
from clusters.shell import ReplyLost
from clusters.ssh import SshShell, programs
from files.models import Operation
from files.operations import following, services
from jobs.models import Job
from tests.integration.folder_driver import Folder


@pytest.fixture
def home(lab, member, as_user, api):
    return Folder(lab, member, as_user(member.user), api(member.user))


def codes(summary):
    return [problem.code for problem in summary.problems]


def test_a_folder_is_listed_by_one_command_and_what_is_selected_goes_to_the_trash_and_back(home, lab):
    lab.configure(bookmarks=[{"name": "Scratch", "path": "/scratch/$USER"}], trash_days=3)
    home.sh(r"mkdir -m 700 in; cd in; seq 99 >$'a\nb.log'; seq 9 >$'a\r\nb.log'; seq 9999 >$'%41\xff.log'; touch A.log")
    home.post("bookmark", "in")
    with mock.patch.object(SshShell, "run", autospec=True, side_effect=SshShell.run) as run:
        page = home.get("in", q=".LOG", sort="-size")
    assert [call.args[0].route.target.user for call in run.call_args_list].count(home.login.name) == 1
    assert f"path=%2Fscratch%2F{home.login.unix_name}" in page.text
    assert "Remove this bookmark" in page.text
    listed = home.api.get(home.api_url("entries", "in", sort="-size", page_size=3)).json()
    assert (listed["count"], listed["total"], listed["is_cut_short"]) == (3, 4, True)

    first, second, *_others = re.findall('name="entry" value="(.*?)"', page.text)
    for outside in ("..", "./", "old%2Fit", ""):
        home.post("selected", "in", kind="delete", entry=[first, outside])
    assert not Operation.objects.exists()
    home.post("selected", "in", kind="trash", entry=[first, second])
    deletion = home.settled().operation
    assert home.names("in") == ["a\r\nb.log", "A.log"]
    trash = home.client.get("/files/trash/").text
    assert ("holds 48.0\xa0KB" in trash, r"%41\xff.log" in trash, "after 3 days" in trash) == (True, True, True)
    kept_at = home.login.trash.get(name__startswith="%41").place.get_absolute_url()
    assert (escape(kept_at) in trash, "9999" in home.client.get(kept_at).text) == (True, True)

    home.sh("mv in moved")
    home.client.post(f"/files/operations/{deletion.pk}/", {"undo": ""})
    assert codes(home.settled()) == []
    assert (home.sh("stat -c %a in; cat in/* | wc -l"), home.login.trash.count()) == ("700\n10098", 0)

    home.operate("trash", "in/", "moved/")
    home.sh("mkdir in")
    kept = home.api.get("/api/v1/files/trash/").json()["results"]
    [again] = (entry["id"] for entry in kept if entry["path"] == f"{home.folder}/in")
    home.api.post("/api/v1/files/trash/restore/", {"cluster": lab.cluster.slug, "ids": [again]})
    assert home.settled().notes[0].detail.endswith("the new one is named in-2.")

    home.sh("chmod 500 ~/.cluster-portal/trash/*/moved")
    lab.run("files")
    assert home.login.trash.count() == 1
    home.login.trash.update(expires_at=timezone.now())
    lab.run("files")
    home.settled()
    assert (home.sh("ls -A ~/.cluster-portal/trash"), home.login.trash.count()) == ("", 0)


def test_a_hostile_destination_is_only_a_name(home):
    name = "$(touch x);'\"<img src=x>%s\\.zip"
    home.sh("echo data >-it")
    assert codes(home.operate("pack", "-it", to=name)) == []
    assert "<img src=x>" not in home.get().text + home.get(name, "unpack").text
    assert codes(home.operate("unpack", name, to=f"{name}.d")) == []
    for refused in ("a\0b", "a" * 256, ""):
        home.post("selected", kind="copy", entry="-it", to=refused)
    assert (Operation.objects.count(), home.sh("grep -r ^data$ ./*.d")) == (2, f"./{name}.d/-it:data")


@pytest.mark.several_users
def test_another_disk_has_its_own_private_trash_and_filling_it_loses_nothing(home, lab):
    scratch = lab.sandbox.layout.root / "tmp"
    home.sh(f"touch {scratch}/loose-$UID")
    trashed = home.operate("trash", home.sh("echo loose-$UID"), path=os.path.relpath(scratch, home.folder))
    assert trashed.operation.report["batch"].startswith(f"{scratch}/.cluster-portal-trash-")
    trashed.operation.delete()

    home.sh("cd; mkdir big shut; head -c 200K /dev/urandom >big/it; touch shut/{a,b}; chmod 0 shut/b")
    home.sh("cd; yes | head -c 9M >bomb; tar -czf bomb.tgz bomb")
    with home.on_small_disk():
        home.as_admin("setfacl -dm u:nobody:rwx,o:rwx .")
        assert codes(home.operate("unpack", "bomb.tgz", path="..", to=home.folder)) == ["too_large"]
        assert codes(home.operate("move", "shut/", path="..", to=home.folder)) == ["denied", "not_moved"]
        assert codes(home.operate("move", "big/", path="..", to=home.folder)) == []
        assert home.sh("ls -A; ls ~/shut; test ! -e ~/big; wc -c <big/it") == "big\na\nb\n204800"
        assert codes(home.operate("pack", "big/", to="big.zip")) == ["full"]
        assert codes(home.operate("trash", "big/")) == []
        assert home.sh("stat -c %a .cluster-portal-trash-*; ls -A | wc -l") == "700\n1"
        assert home.as_admin("runuser -u nobody -- ls .cluster-portal-trash-* || echo closed") == "closed"

        home.sh("cd ~/.cluster-portal; chmod 500 . operations")  # As good as a full home.
        home.client.post("/files/trash/", {"empty": "", "up_to": home.login.trash.get().pk})
        assert (home.settled().operation.is_in_spare, home.sh("find . -type f")) == (True, "")
        home.sh("rm -r /tmp/cluster-portal-operations-$UID")


def test_no_operation_takes_away_what_another_or_a_program_is_using_and_a_backup_starts_none(home, monkeypatch):
    def start(kind, name, path="", **more):
        return home.api.post("/api/v1/files/operations/", home.place(path, kind=kind, names=[name], **more))

    home.sh("mkdir -p a/d/in to; echo new | tee log a/d/in/it a/dd; echo old >to/log")
    writer = home.sh("sleep 60 >>to/log 2>/dev/null </dev/null & echo $!")
    assert codes(home.operate("copy", "log", to="to", if_exists="replace")) == ["written_to"]
    home.sh(f"kill {writer}")

    with monkeypatch.context() as patch:
        patch.setattr(following, "RUNNING_PER_PERSON", 0)
        waiting = start("move", "d", "a", to="../to").json()
        for name, path in (("d", "a"), ("a", ""), ("in", "a/d")):
            assert start("trash", name, path).status_code == start("copy", name, path, to="~").status_code == 409
        assert (start("delete", "to").status_code, start("trash", "dd", "a").status_code) == (409, 202)
    Restore.objects.create(backed_up_at=timezone.now(), is_waiting=False)
    for _round in range(2):
        following.attend_now(Operation.objects.get(pk=waiting["id"]))
        Operation.objects.update(heard_at=timezone.now() - timedelta(hours=1))
    assert (Operation.objects.get(pk=waiting["id"]).state, home.sh("ls a; cat to/log")) == ("unknown", "d\nold")


def test_an_operation_outlives_its_connection_starts_once_and_can_be_cancelled(home, lab, monkeypatch):
    def start(key, name="endless"):
        body = home.place("", kind="copy", names=[name], to=".", if_exists="keep_both")
        return home.api.post("/api/v1/files/operations/", body, headers={"Idempotency-Key": key})

    def cut_after(*given, ask=programs.ask, **options):
        ask(*given, **options)
        connections.pool.close()
        raise ReplyLost("Cut.")

    def looked_at(operation):
        Operation.objects.filter(pk=operation["id"]).update(due_at=timezone.now())
        lab.run("files")
        return home.api.get(f"/api/v1/files/operations/{operation['id']}/").json()

    home.sh("echo data >small; truncate -s 1T endless")
    monkeypatch.setattr(following, "PAGE_WAITS_SECONDS", 0)
    monkeypatch.setattr(following, "RUNNING_PER_PERSON", 1)
    with mock.patch.object(programs, "ask", cut_after):
        assert "cannot be reached" in start("a", "small").json()["message"]
    assert (home.settled().operation.state, start("a", "small").json()["state"]) == ("done", "done")
    assert (start("a").status_code, home.sh("echo small*")) == (409, "small small-2")

    running, waiting = start("b").json(), start("c").json()
    try:
        monkeypatch.setattr(services, "MAX_OPEN", 2)
        assert (start("d").status_code, start("c").status_code) == (429, 202)
        lab.eventually(lambda: looked_at(running)["done_bytes"])
        assert (looked_at(running)["total_bytes"], looked_at(waiting)["state"]) == (2**40, "waiting")
        home.api.post(f"/api/v1/files/operations/{running['id']}/cancel/")
        lab.eventually(lambda: looked_at(running)["state"] == "cancelled")
        assert home.sh(f"ls -A | grep -c {running['id']} || true") == "0"

        lab.eventually(lambda: looked_at(waiting)["done_bytes"])
        home.sh(f"kill -9 {Operation.objects.get(pk=waiting['id']).report['pid']}")
        lab.eventually(lambda: looked_at(waiting)["state"] == "interrupted")
        assert f".partial-{waiting['id']}" in looked_at(waiting)["message"]
    finally:
        home.sh("rm -f ~/.cluster-portal/operations/*/go")

    # Another login node cannot see the process, only that its report has stopped changing.
    home.sh(f"""sed -i 's/"node": "/&other/' ~/.cluster-portal/operations/{waiting["id"]}/report""")
    Operation.objects.filter(pk=waiting["id"]).update(state="running")
    looked_at(waiting)
    assert looked_at(waiting)["state"] == "running"
    home.sh(f"""sed -i 's/"running"/"nonsense"/' ~/.cluster-portal/operations/{waiting["id"]}/report""")
    assert looked_at(waiting)["state"] == "running"
    Operation.objects.update(heard_at=timezone.now() - timedelta(hours=1))
    assert looked_at(waiting)["state"] == "unknown"


def test_what_a_running_job_may_be_writing_to_is_replaced_once_its_owner_says_that_none_is(home, lab):
    job = lab.until(lab.submit(home.login, "sleep 600", home.folder), "running", "follow")
    Job.objects.filter(pk=job.pk).update(started_at=timezone.now() - timedelta(hours=1))
    home.sh("mkdir to; echo new | tee a b c; cd to; echo old | tee a b c; touch -d '-1 min' a b; touch -d yesterday c")
    asked = home.operate("copy", "a", "b", "c", to="to", if_exists="replace").operation
    assert (asked.doubted_names, home.sh("cat to/?").split()) == (["a", "b"], ["old", "old", "new"])
    assert "No job is writing there" in home.get().text

    home.sh("echo more >>to/b; echo edited >to/c")
    for _click in range(2):
        home.client.post(f"/files/operations/{asked.pk}/", {"go_on": ""})
    again = home.settled().operation
    assert (again.doubted_names, home.sh("cat to/?").split()) == (["b"], ["new", "old", "more", "edited"])
    assert Operation.objects.count() == 2

    home.sh("touch -d '-1 min' to/b")
    last = home.api.post(f"/api/v1/files/operations/{again.pk}/go-on/").json()
    assert (home.settled().operation.state, home.sh("cat to/b")) == ("done", "new")
    assert home.api.post(f"/api/v1/files/operations/{last['id']}/go-on/").status_code == 409
