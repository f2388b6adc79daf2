"""The Files page, over real SFTP as the person."""

import hashlib
import io
import os
import tracemalloc
import zipfile
from urllib.parse import urlencode

import pytest
from django.core.exceptions import ValidationError

from clusters import connections
from jobs.files import changes, reading
from jobs.files.places import Place
from jobs.models import Job
from tests.cluster.conftest import new_name
from tests.support import HOSTILE


@pytest.fixture
def home(lab, member, as_user):
    """A new folder, with the pages and a shell that both start in it."""

    class Home:
        client, folder = as_user(member.user), lab.sh(member.name, 'cd; mkdir "$1"; cd "$1"; pwd', new_name())

        def sh(self, program, *arguments):
            return lab.sh(member.name, f"cd {self.folder}; {program}", *arguments)

        def url(self, action, path, **query):
            return f"/files/{action}{'/' * bool(action)}?{urlencode({'path': f'{self.folder}/{path}', **query})}"

        def get(self, path="", action="", **query):
            return self.client.get(self.url(action, path, **query))

        def post(self, action, path="", **data):
            return self.client.post(self.url(action, path), data)

        def upload(self, name, data, **query):
            url = self.url("upload", "", name=name, **query)
            return self.client.post(url, data, content_type="application/octet-stream")

        def download(self, path):
            return b"".join(self.get(path, "download"))

    return Home()


def test_a_hostile_name_is_only_a_name_from_upload_to_deletion(home):
    name, data = f"-rf {HOSTILE}\n", os.urandom(3 * 1024 * 1024 + 5)
    assert home.upload(f"new/deep/{name}", data).status_code == 204
    assert home.sh('sha256sum <"new/deep/$1"', name).startswith(hashlib.sha256(data).hexdigest())
    page = home.get("new/deep")
    assert ([row.name for row in page.context["page"]], "<img src=x" in page.text) == ([name], False)
    assert home.download(f"new/deep/{name}") == data

    home.post("rename", f"new/deep/{name}", name=f"../{HOSTILE}")
    assert home.get(f"new/{HOSTILE}", "delete").status_code == 200
    assert home.sh("find . -type f") == f"./new/{HOSTILE}"
    home.post("delete", "new")
    assert home.sh("ls -A; ls -A ~ | grep pwned || true") == ""


def test_nothing_is_written_over_unless_asked(home):
    home.sh("echo a >a; echo b >b; mkdir d")
    assert home.upload("a", b"new").json()["code"] == "exists"
    assert "exists already" in home.post("rename", "a", name="b").text
    assert "exists already" in home.post("create", name="a", file="").text
    assert "not a regular file" in home.upload("d", b"new", replace="").json()["detail"]
    assert home.sh("cat a b") == "a\nb"
    home.upload("a", b"new", replace="")
    assert home.sh("cat a") == "new"


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_editing_keeps_line_ends_the_mode_and_a_link(home, line_end):
    home.upload("real", b"\xef\xbb\xbfone" + line_end)
    home.sh("chmod 775 real; ln -s real link")
    opened = home.get("link").context
    home.post("save", "link", text="\ufeffone\r\né\r\n", version=opened["version"])

    assert home.download("real") == b"\xef\xbb\xbfone" + line_end + "é".encode() + line_end
    assert home.sh("stat -c %a real; readlink link; ls -A | wc -l") == "775\nreal\n2"


def test_a_save_that_is_refused_keeps_what_was_typed(home, lab):
    home.sh("echo old >notes")
    version = home.get("notes").context["version"]
    home.sh("echo theirs >notes")
    refused = home.post("save", "notes", text="my words", version=version)
    assert ("has changed on the cluster" in refused.text, "my words" in refused.text) == (True, True)

    home.sh("chmod 444 notes")
    assert "permission" in home.post("save", "notes", text="my words", regardless="").text
    connections.pool.close()
    with lab.stopped("sshd"):
        assert "my words" in home.post("save", "notes", text="my words", regardless="").text
    assert home.sh("cat notes") == "theirs"


@pytest.mark.parametrize(
    ("made", "words"),
    [
        ("mkfifo it", "not a regular file"),
        ("ln -s /dev/zero it", "not a regular file"),
        ("ln -s it it", "leads nowhere"),
        ("true", "does not exist"),
        pytest.param("echo x >it; chmod 0 it", "permission", marks=pytest.mark.several_users),
        pytest.param("mkdir -m 0 it", "permission", marks=pytest.mark.several_users),
    ],
)
@pytest.mark.parametrize("action", ["", "download"])
def test_what_cannot_be_read_says_why(home, made, words, action):
    home.sh(made)
    assert words in home.get("it", action).text


@pytest.mark.parametrize(
    ("made", "words"),
    [
        ("yes | head -c 99999 >it; truncate -s 10G it", "This is the first 64"),
        ("cp /bin/true it", "not a text file"),
        (r"printf 'caf\xe9' >it", "not UTF-8"),
        (r"printf 'a\r\nb\n' >it", "line ends are mixed"),
    ],
)
def test_what_cannot_be_edited_is_shown_with_the_reason(home, made, words):
    home.sh(made)
    page = home.get("it").text
    assert (words in page, "<textarea" in page) == (True, False)


def test_a_huge_folder_is_listed_in_part_and_an_odd_name_spoils_none(home):
    home.sh(r"mkdir odd; touch odd/$'\xff' odd/ok; seq 6000 | xargs touch")
    page = home.get()
    assert (page.context["page"].paginator.count, "too large to list" in page.text) == (reading.MAX_ENTRIES, True)
    assert [(row.name, bool(row.place)) for row in home.get("odd").context["page"]] == [("ok", True), ("\ufffd", False)]


def test_a_large_download_is_never_held_whole_and_may_be_abandoned(home):
    home.sh("truncate -s 10G big")
    tracemalloc.start()
    for _abandoned in range(6):  # More than there are slots.
        response = home.get("big", "download")
        assert sum(len(piece) for piece, _ in zip(response, range(200), strict=False)) > 6e6
        response.close()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (response["Content-Length"], peak < 30e6) == (str(10 * 2**30), True)


@pytest.mark.several_users
def test_a_folder_as_a_zip(home):
    home.sh(
        "mkdir -p d/empty d/shut; echo hi >d/é; chmod 750 d/é; ln -s .. d/up; "
        "mkfifo d/pipe; echo x >d/no; chmod 0 d/no d/shut"
    )
    archive = zipfile.ZipFile(io.BytesIO(home.download("d")))

    assert sorted(archive.namelist()) == ["LEFT-OUT.txt", "d/empty/", "d/shut/", "d/up", "d/é"]
    assert (archive.read("d/é"), archive.getinfo("d/é").external_attr >> 16 & 0o777) == (b"hi\n", 0o750)
    assert all(name in archive.read("LEFT-OUT.txt").decode() for name in ("d/pipe", "d/no", "d/shut"))


@pytest.mark.parametrize(("name", "kind"), [("a.html", None), ("a.svg", None), ("a.PNG", "image/png")])
def test_nothing_is_served_as_active_content(home, name, kind):
    home.upload(name, b"<script>alert(1)</script>")
    response = home.get(name, "download", shown="")
    response.close()
    assert response["Content-Type"] == (kind or "application/octet-stream")
    assert response["Content-Disposition"].startswith("inline" if kind else "attachment")
    assert (response["X-Content-Type-Options"], response["Content-Security-Policy"][:7]) == ("nosniff", "sandbox")
    assert "<script>alert" not in home.get(name).text


def test_an_upload_that_breaks_off_leaves_the_old_file_whole(home, member):
    home.sh("echo old >data")
    with pytest.raises(ValidationError, match="broke off"):
        changes.upload(Place.typed(member, f"{home.folder}/data"), io.BytesIO(b"x" * 2**21).read, 2**22, replace=True)
    assert home.sh("cat data; ls -A") == "old\ndata"


@pytest.mark.several_users
def test_a_full_disk_leaves_the_old_file_whole(home, lab):
    lab.as_admin(f"mount -t tmpfs -o size=256k small {home.folder}")
    try:
        home.sh("echo old >data")
        assert "may be full" in home.upload("data", b"x" * 2**20, replace="").json()["detail"]
        assert home.sh("cat data; ls -A") == "old\ndata"
    finally:
        lab.as_admin(f"umount --lazy {home.folder}")


def test_an_upload_over_the_limit_is_refused_unread(home, settings):
    settings.PORTAL_MAX_UPLOAD_BYTES = 10
    assert (home.upload("a", b"x" * 11).status_code, home.sh("ls")) == (413, "")


def test_deleting_follows_no_link_and_spares_the_home(home):
    home.sh("mkdir keep; touch keep/it; ln -s keep link; ln -s ~/.. homes")
    home.post("delete", "link/")
    for path in ("..", "../..", f"homes/{home.sh('basename ~')}"):
        assert "cannot be deleted" in home.post("delete", path).text
    assert home.sh("echo * keep/*") == "homes keep keep/it"


@pytest.mark.several_users
def test_another_persons_home_is_closed(home, lab, as_user):
    home.sh("echo secret >mine")
    assert "permission" in as_user(lab.admit().user).get(home.url("", "mine")).text


def test_a_command_runs_once_in_the_folder_and_leaves_nothing_there(home, lab):
    lab.run("poll")
    key = home.get().context["key"]
    for _double_click in range(2):
        page = home.post("run", command='echo "in $PWD"; ls missing', key=key)
    lab.send()
    job = lab.until(Job.objects.get(), "failed", "follow")

    assert lab.output(job).startswith(f"in {home.folder}\nls: cannot access")
    assert (home.client.get(page.url).context["job"], home.sh("ls -A")) == (job, "")


def test_the_lines_for_a_terminal_have_the_jump_host(lab, member):
    member.cluster.jump_host, member.cluster.host, member.cluster.port = "gate.example.org", "login", 22
    name = member.unix_name
    assert member.ssh_command == f"ssh -J {name}@gate.example.org {name}@login"
    assert Place(member, "/h", "/h/my data").rsync_commands[1] == (
        f"rsync -avs --progress -e 'ssh -J {name}@gate.example.org' '{name}@login:/h/my data' ."
    )
