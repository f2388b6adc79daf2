"""The Files page, over real SFTP as the person."""

import hashlib
import os

import pytest

from accounts.models import AuditEvent, Mail
from clusters import connections
from clusters.encryption import encrypt
from files.paths import RemotePath
from jobs.models import ChatMessage, Job, NoticeSettings
from tests.integration.folder_driver import Folder
from tests.support import HOSTILE


@pytest.fixture
def home(lab, member, as_user, api):
    return Folder(lab, member, as_user(member.user), api(member.user))


def test_a_hostile_name_is_only_a_name_from_upload_to_deletion(home):
    name, data = f"-rf {HOSTILE}\n", os.urandom(3 * 1024 * 1024 + 5)
    assert home.upload(f"new/deep/{name}", data).status_code == 204
    assert home.sh('sha256sum <"new/deep/$1"', name).startswith(hashlib.sha256(data).hexdigest())
    page = home.get("new/deep")
    assert (home.names("new/deep"), "<img src=x" in page.text) == ([name], False)
    assert home.download(f"new/deep/{name}") == data

    home.post("rename", f"new/deep/{name}", name=f"../{HOSTILE}")
    assert home.get(f"new/{HOSTILE}", "delete").status_code == 200
    assert home.sh("find . -type f") == f"./new/{HOSTILE}"
    home.operate("move", HOSTILE, path="new", to="deep")
    assert home.sh("find . -type f") == f"./new/deep/{HOSTILE}"
    home.operate("delete", "new/")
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


def test_editing_keeps_the_bytes_that_were_not_changed(home):
    home.upload("it", b"\xef\xbb\xbfone\r\ntwo\nthree\r\nlast")
    assert home.get("it").context["text"] == "one\r\ntwo\nthree\r\nlast"
    home.edit("it")("é\none\n2\nthree\nlast")
    assert home.download("it") == "\ufeffé\r\none\r\n2\nthree\r\nlast".encode()


def test_a_file_that_was_just_made_can_be_saved(home):
    home.post("create", name="new", file="")
    home.edit("new")("one\ntwo\n")
    assert home.download("new") == b"one\ntwo\n"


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
        ("ln -s it it", "a loop of links"),
        ("true", "does not exist"),
        pytest.param("echo x >it; chmod 0 it", "permission", marks=pytest.mark.several_users),
        pytest.param("mkdir it; touch it/x; chmod 644 it", "permission", marks=pytest.mark.several_users),
    ],
)
def test_what_cannot_be_read_says_why(home, made, words):
    home.sh(made)
    assert words in home.get("it").text
    refused = home.send("GET", home.url("download", "it"))
    assert (refused.status_code, words in refused.text) == (422, True)


def test_what_cannot_be_edited_is_shown_with_the_reason(home):
    for made, words in {
        "yes | head -c 99999 >it; truncate -s 10G it": "This is the first 64",
        "cp /bin/true it": "not a text file",
        "seq 9999 | gzip >it": "not a text file",
        "echo some words | iconv -t utf-16 >it": "not one in UTF-8",
        r"printf 'caf\xe9' >it": "not UTF-8",
        r"printf 'step 1\0 ok' >it": "step 1\ufffd ok",
        "echo before >it; truncate -s 500K it; echo after >>it": "before\n\ufffdafter",
    }.items():
        home.sh(made)
        page = home.get("it").text
        assert (words in page, "<textarea" in page) == (True, False), made


def test_a_name_that_is_not_utf_8_is_opened_saved_downloaded_and_renamed(home):
    home.sh(r"mkdir $'\xff'; echo one >$'\xff/caf\xe9'; echo other >$'\xff/caf\xe8'")
    [folder] = home.api.get(home.api_url("entries", "")).json()["results"]
    page = home.get(folder["name"])
    path = f"{folder['name']}/{page.context['listing'].rows[1].name}"
    assert r"caf\xe9</a>" in page.text
    home.edit(path)("two")
    assert home.download(path) == b"two"
    home.post("rename", path, name="café")
    assert home.sh("cat */café") == "two"


def test_the_api_deletes_for_good_at_once_but_follows_no_link_and_spares_the_home(home):
    home.sh("mkdir keep gone; touch keep/it gone/it; ln -s keep link; ln -s ~/.. homes")
    homes = ("..", "../..", f"homes/{home.sh('basename ~')}")
    for path, status in {"link/": 204, "gone": 204, "mistyped": 404, **dict.fromkeys(homes, 400)}.items():
        assert home.api.delete(home.api_url("content", path)).status_code == status
    assert (home.sh("echo * keep/*"), home.login.trash.count()) == ("homes keep keep/it", 0)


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


def test_an_uploaded_script_can_be_made_to_run(home, lab):
    lab.run("poll")
    home.upload("run.sh", b"\xef\xbb\xbf#!/bin/sh\r\necho it ran\r\n")
    home.sh("chmod 640 run.sh")
    page = home.post("run", command="./run.sh")
    lab.send()
    failed = lab.until(Job.objects.get(), "failed", "follow")
    for address in (page.url, failed.get_absolute_url()):
        assert (failed.exit_code, "choose “Make executable”" in home.client.get(address).text) == (126, True)
    assert "files/executable/" in home.api.get(f"/api/v1/jobs/{failed.pk}/").json()["message"]

    assert "Save with Unix line endings" in home.get("run.sh").text
    home.edit("run.sh")("#!/bin/sh\necho it ran\n", for_unix="on")
    home.post("executable", "run.sh")
    assert home.sh("./run.sh; stat -c %a run.sh") == "it ran\n750"
    for remove, mode in ((True, "640"), (False, "750")):
        assert home.api.post("/api/v1/files/executable/", home.place("run.sh", remove=remove)).status_code == 204
        listed = home.api.get(home.api_url("entries", "")).json()["results"][0]
        assert (home.sh("stat -c %a run.sh"), listed["is_executable"]) == (mode, not remove)


@pytest.mark.several_users
def test_a_mode_that_did_not_change_is_not_called_changed(home):
    home.as_admin("touch theirs; chmod 666 theirs")
    assert "Only its owner" in home.post("executable", "theirs").text


def test_a_command_is_seen_by_its_owner_alone(home, lab, as_user):
    lab.run("poll")
    webhook = encrypt("https://chat.example.org/hook")
    NoticeSettings.objects.create(user=home.login.user, on_start=True, on_end=True, encrypted_webhook=webhook)
    command = "KEY=s3cret sh -c 'until [ -e stop ]; do sleep 0.05; done'"
    page = home.post("run", command=command)
    home.api.post("/api/v1/files/run/", home.place("", command=command))
    lab.send()
    jobs = [lab.until(job, "running", "follow") for job in Job.objects.all()]
    lab.run("poll")
    lab.run("notice")

    of_supervisor = as_user(lab.professor).get(f"/people/{home.login.user.pk}/").text
    queue = as_user(lab.professor).get("/queue/").text
    assert (of_supervisor.count(">command<"), all(job.scheduler_id in queue for job in jobs)) == (2, True)
    assert ChatMessage.objects.count() == Mail.objects.filter(subject__startswith="Started").count() == 2
    rows = [list(model.objects.values()) for model in (Job, Mail, ChatMessage, AuditEvent)]
    of_slurm = lab.as_admin("scontrol show jobs; sacct -aP -o JobName,SubmitLine")
    assert "s3cret" not in f"{of_supervisor} {queue} {rows} {of_slurm} {home.sh('find ~')}"
    assert "KEY=s3cret" in home.client.get(page.url).text
    assert home.sh("stat -c %a ~/.cluster-portal") == "700"  # The script and the output are in it.


def test_the_lines_for_a_terminal_have_the_jump_host(lab, member):
    member.cluster.jump_host, member.cluster.host, member.cluster.port = "gate.example.org", "login", 22
    name = member.unix_name
    assert member.ssh_command == f"ssh -J {name}@gate.example.org {name}@login"
    assert RemotePath(member, "/h", "/h/my data").rsync_commands[1] == (
        f"rsync -avs --progress -e 'ssh -J {name}@gate.example.org' '{name}@login:/h/my data' ."
    )
