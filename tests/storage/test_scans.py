"""The walk is the real one, in a folder of this machine, and `du` is the judge."""

import json
import os
import re
import subprocess
import uuid

import pytest

from clusters.models import Login
from clusters.shell import ReplyLost, Result
from core import lossless
from files.remote.run import TRASH_PREFIX, Run
from files.transfers.remote.staging import Staging
from storage.models import Scan
from storage.scans import scanning, services, walk
from storage.scans.findings import open_folder

ROUTE = "/api/v1/storage/scans/"
ODD = b"caf\xe9 <b>$(id)\n"


def du(path, *options):
    return int(subprocess.check_output(["du", "-sB1", *options, path]).split()[0])


@pytest.fixture
def home(shell):
    sizes = {"data/run/big": 900, "data/small": 40, "notes": 8, f"{os.fsdecode(ODD)}/inside": 100}
    for name, kib in (sizes | {f"many/{number}": 0 for number in range(30)}).items():
        (shell.home / name).parent.mkdir(parents=True, exist_ok=True)
        (shell.home / name).write_bytes(os.urandom(kib * 1024))
    os.link(shell.home / "data/run/big", shell.home / "data/run/same")
    os.truncate(shell.home / "notes", 2**30)
    (shell.home / "loop").symlink_to(shell.home)
    return shell.home


def walked(home):
    """In as many turns as there can be."""
    turn, turns = {"checkpoint": ""}, 0
    while "findings" not in turn:
        turn, turns = json.loads(json.dumps(walk.take_turn(str(home), 0, False, turn["checkpoint"]))), turns + 1
    return turn, turns


def test_a_scan_agrees_with_du_and_opens_down(home, login, as_user, api):
    student, client = as_user(login.user), api(login.user)
    address = student.post("/storage/scans/", {"path": "~/"}).url
    assert student.post("/storage/scans/", {"path": "~"}).url == address
    assert "~ is still being scanned" in student.post("/storage/scans/", {"path": "data"}).text
    assert client.post(ROUTE, {"cluster": "lab", "path": "data"}).status_code == 409
    scanning.scan_in_turn(login.cluster)

    [scan] = client.get(ROUTE).json()["results"]
    assert (scan["state"], scan["used_bytes"], scan["used_files"]) == ("completed", du(home), du(home, "--inodes"))
    top = client.get(f"{ROUTE}{scan['id']}/largest/").json()
    assert [entry["path"] for entry in top["entries"][:2]] == ["~/data", f"~/{lossless.to_text(ODD)}"]
    assert top["other_files"] == 0
    data = client.get(f"{ROUTE}{scan['id']}/largest/?below=data").json()
    assert [(entry["below"], entry["used_bytes"]) for entry in data["entries"]] == [
        (name, du(home / name)) for name in ("data/run", "data/small")
    ]
    assert client.get(f"{ROUTE}{scan['id']}/largest/?by_files=true").json()["entries"][0]["path"] == "~/many"
    page = student.get(address).text
    assert "caf\\xe9 &lt;b&gt;$(id)" in page
    assert "(hard links)" in page
    assert "/files/?cluster=lab&amp;path=~%2Fdata%2Frun" in student.get("/storage/?folder=data").text

    odd = services.start_scan(login.cluster, login.user, lossless.to_text(ODD))
    scanning.scan_in_turn(login.cluster)
    assert Scan.objects.get(pk=odd.pk).used_bytes == du(home / os.fsdecode(ODD))
    odd.delete()

    again = services.start_scan(login.cluster, login.user, "")
    scanning.scan_in_turn(login.cluster)
    assert list(Scan.objects.all()) == [again]


def test_the_trash_and_unfinished_work_are_named_as_what_they_are(shell, home, login, as_user, api):
    shell.sh("head -c 1M /dev/urandom >data/more; mkdir -p .cluster-portal .upload-notes")
    assert shell.operate("trash", "data") == []
    Staging.make(os.fsencode(home / "new"), uuid.uuid4().hex)
    Login.objects.filter(pk=login.pk).update(uid=1500)
    trashes = [home / ".cluster-portal/trash", home / f"many/{TRASH_PREFIX}1500"]
    for folder in (trashes[1], trashes[1] / f"{TRASH_PREFIX}1500", home / f"{TRASH_PREFIX}15000"):
        folder.mkdir()
    scan = services.start_scan(login.cluster, login.user, "~")
    with Run({"id": str(uuid.uuid4()), "folder": str(home), "names": [], "target": str(home)}, str(home)).staging():
        scanning.scan_in_turn(login.cluster)

    top = api(login.user).get(f"{ROUTE}{scan.pk}/largest/").json()
    purposes = [entry["purpose"] for entry in top["entries"] if entry["purpose"]]
    assert sorted(purposes) == ["operation", "others_trash", "portal", "upload"]
    assert top["trash_bytes"] == sum(map(du, trashes))
    student = as_user(login.user)
    assert re.search(r"Your trash takes .*/files/trash/", student.get("/storage/").text)
    page = student.get("/storage/?folder=many").text
    assert (">Your trash<" in page, "Your trash takes" in page) == (True, False)


def test_a_walk_in_many_turns_with_little_memory_finds_the_same_totals(home, monkeypatch):
    turn, turns = walked(home)
    assert turns > 30
    assert (turn["used_bytes"], turn["used_files"]) == (du(home), du(home, "--inodes"))

    for name, most in {"MAX_LINKED": 0, "MAX_FOLDERS": 3, "MAX_CROWDED_FOLDERS": 2, "MAX_FILES": 0}.items():
        monkeypatch.setattr(walk, name, most)
    small, _turns = walked(home)
    assert (small["used_bytes"], small["used_files"]) == (turn["used_bytes"], turn["used_files"])
    assert sorted(path for path, *_rest in small["findings"]["entries"]) == ["", "data", "data/run", "many"]


def test_another_mount_is_named_and_not_entered(home, monkeypatch):
    assert "/proc" in walk.mount_points()
    monkeypatch.setattr(walk, "mount_points", lambda: {str(home / "data")})
    turn, _turns = walked(home)
    assert turn["findings"]["mounts"] == {"count": 1, "paths": ["data"]}
    assert turn["used_bytes"] == du(home, "--exclude=data")


def test_people_take_turns_and_a_scan_ends_when_cancelled_or_out_of_time(home, login, people, monkeypatch, as_user):
    def turns():
        scanning.scan_in_turn(login.cluster)
        return list(Scan.objects.order_by("started_at").values_list("turns", "state"))

    monkeypatch.setattr(scanning, "TURN_SECONDS", 0)
    monkeypatch.setattr(scanning, "MAX_TURNS", 3)
    first = services.start_scan(login.cluster, login.user, "~")
    assert turns() == [(1, "running")]
    second = services.start_scan(login.cluster, people.teammate, "~")
    assert [turns(), turns()] == [[(1, "running"), (1, "running")], [(2, "running"), (1, "running")]]
    as_user(people.teammate).post(f"/storage/scans/{second.pk}/cancel/")
    assert turns() == [(3, "completed"), (1, "cancelled")]
    assert "ran out of time" in as_user(login.user).get(first.get_absolute_url()).text
    assert open_folder(Scan.objects.get(pk=second.pk)) is None


def test_a_scan_outlasts_a_lost_connection_and_says_why_it_fails(shell, login, monkeypatch):
    def lost(command):
        raise ReplyLost("Cut.")

    def after_a_turn(scan):
        Scan.objects.update(due_at=scan.started_at)
        scanning.scan_in_turn(login.cluster)
        scan.refresh_from_db()
        return scan.state, scan.problem

    scan = services.start_scan(login.cluster, login.user, "gone")
    with monkeypatch.context() as patch:
        patch.setattr(shell, "run", lost)
        assert after_a_turn(scan) == ("running", "Cut.")
    assert after_a_turn(scan) == ("failed", "~/gone is not a folder that student may read.")
    monkeypatch.setattr(shell, "run", lambda command: Result(0, b'{"used_bytes": -1}', b""))
    scan = services.start_scan(login.cluster, login.user, "~")
    assert after_a_turn(scan) == ("failed", "The scan's answer could not be read.")
