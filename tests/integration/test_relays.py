"""Copies between two clusters. The second is the same sandbox under another name, so the two also share a disk."""

import threading
from contextlib import contextmanager
from unittest import mock

import pytest

from clusters import connections
from clusters.models import Cluster, Login
from clusters.ssh.programs import Program
from core import lossless
from files.models import Operation
from files.operations.words import Summary
from files.transfers import relays
from tests.integration.folder_driver import Folder
from tests.support import eventually

OPERATIONS = "/api/v1/files/operations/"


class TwoClusters(Folder):
    """The routines that the lab runs are those of the cluster that is copied to."""

    def __init__(self, lab, login, client, api):
        super().__init__(lab, login, client, api)
        lab.cluster, twin = Cluster.objects.get(), Login.objects.get(pk=login.pk)
        lab.cluster.slug, lab.cluster.name, lab.cluster.host = "other", "Other", "localhost"
        twin.cluster = saved_anew(lab.cluster)
        saved_anew(twin)

    def url(self, action, path, **query):
        return super().url(action, path, cluster=self.login.cluster.slug, **query)

    def copy(self, *names, to="to", **more):
        asked = self.place("", kind="copy", names=names, to=f"{self.folder}/{to}", to_cluster="other")
        return self.api.post(OPERATIONS, asked | more, format="json")

    def outcome(self, answer):
        operation = Operation.objects.get(pk=answer.json()["id"])
        eventually(lambda: self.lab.run("files") or operation.refresh_from_db() or not operation.is_open)
        return operation.state, [problem.code for problem in Summary(operation).problems]

    @contextmanager
    def held_in(self, name):
        """The relay waits at the start of that file for as long as the block lasts."""
        reached, released = threading.Event(), threading.Event()

        def tell(program, message, data=b"", tell=Program.tell):
            tell(program, message, data)
            if message.get("path") == name:
                reached.set()
                released.wait(60)

        with mock.patch.object(Program, "tell", tell):
            assert (self.lab.run("files"), reached.wait(60)) == ("", True)
            eventually(lambda: self.sh(f"find to -path '*/copy{name}'"))
            yield
            released.set()


def saved_anew(row):
    row.pk, row._state.adding = row._meta.pk.get_default(), True
    row.save()
    return row


@pytest.fixture
def home(lab, member, as_user, api):
    return TwoClusters(lab, member, as_user(member.user), api(member.user))


@pytest.mark.several_users
def test_a_copy_goes_to_another_cluster_and_names_what_it_left(home):
    home.sh(r"""mkdir -p d/empty to; head -c 3M /dev/urandom >d/big; echo hi >$'\xff\n'; ln -s . d/loop; touch d/none
        chmod 700 d/big; touch -d 2001-02-03 d/big; echo new >taken; echo old >to/taken""")
    first = home.copy("d", lossless.to_text(b"\xff\n"), "taken", "gone")
    assert [first.json()[key] for key in ("cluster", "to_cluster", "state")] == ["sandbox", "other", "waiting"]
    assert home.outcome(first) == ("failed", ["exists", "missing"])
    home.sh(r"diff -r --no-dereference d to/d && cmp $'\xff\n' to/$'\xff\n' && ! ls -d to/.partial-*")
    assert home.sh("cat to/taken; stat -c '%a %.10y' to/d/big") == "old\n700 2001-02-03"
    for cluster in ("sandbox", "other"):
        page = home.client.get(f"/files/operations/?cluster={cluster}").text
        assert all(words in page for words in ("4 entries from Sandbox to ~/", f"sandbox:{home.folder}/gone"))

    assert home.outcome(home.copy("taken", if_exists="replace")) == ("done", [])
    assert home.sh("cat to/taken ~/.cluster-portal/trash/*/taken") == "new\nold"
    home.sh("mkfifo d/pipe; touch d/shut; chmod 0 d/shut")
    assert home.outcome(home.copy("d", to="d/empty")) == ("failed", ["special", "denied"])
    assert home.sh("ls -A d/empty/d d/empty/d/empty | xargs") == "d/empty/d: big empty loop none d/empty/d/empty:"
    assert home.outcome(home.copy("d", to="nowhere")) == ("failed", ["missing"])

    assert home.copy("d", kind="move").status_code == 400
    Login.objects.filter(cluster__slug="other").update(state=Login.State.WANTED)
    assert home.copy("d").status_code == 403


@pytest.mark.several_users
def test_a_copy_that_is_stopped_in_any_way_leaves_only_whole_entries(home, monkeypatch):
    def stopped_by(action):
        home.sh("rm -rf to/*")
        answer = home.copy("first", "d")
        with home.held_in("/big"):
            action(answer.json()["id"])
        return *home.outcome(answer), home.sh("ls -A to | xargs")

    def cancel(pk):
        home.api.post(f"{OPERATIONS}{pk}/cancel/")
        beat = Operation.objects.get(pk=pk).report["beat"]
        eventually(lambda: home.lab.run("files") or Operation.objects.get(pk=pk).report["beat"] > beat + 2)

    def cut(lane):
        for route, pooled in list(connections.pool._current.items()):
            if route.lane == lane:
                pooled.connection.close()

    home.sh("mkdir d to; echo 1 >first; truncate -s 20M d/big")
    assert stopped_by(lambda _pk: home.sh("echo theirs >to/d")) == ("failed", ["exists"], "d first")
    assert stopped_by(cancel) == ("cancelled", [], "first")
    for lane in ("relays out", "relays in"):
        assert stopped_by(lambda _pk, lane=lane: cut(lane)) == ("interrupted", [], "first")
    assert stopped_by(lambda _pk: home.sh("echo x 1<>d/big")) == ("failed", ["changed"], "d first")
    assert home.sh("ls -A to/d") == ""

    home.as_admin("mount -t tmpfs -o size=21m small to")
    try:
        assert stopped_by(lambda _pk: home.sh("head -c 9M /dev/zero >to/more")) == ("failed", ["full"], "first more")
        assert home.outcome(home.copy("d")) == ("failed", ["too_large"])
    finally:
        home.as_admin("umount --lazy to")

    monkeypatch.setattr(relays, "CHECK_SECONDS", 0)
    source = Login.objects.filter(pk=home.login.pk)
    assert stopped_by(lambda _pk: source.update(state=Login.State.WANTED)) == ("interrupted", [], "first")
