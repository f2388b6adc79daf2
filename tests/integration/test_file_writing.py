"""Saving and uploading change a file's contents and nothing else, and only with the person's agreement."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from clusters.ssh.sftp import Files
from files import editing, writing
from files.paths import RemotePath
from tests.integration.folder_driver import BYTES, Folder
from tests.support import eventually


@pytest.fixture
def home(lab, member, as_user, api):
    return Folder(lab, member, as_user(member.user), api(member.user))


@pytest.fixture
def meanwhile(monkeypatch):
    """Has something happen once, between the upload of the copy and its writing."""

    def arrange(action):
        def put_in_place(copy, *how, real=writing.Copy.put_in_place):
            monkeypatch.setattr(writing.Copy, "put_in_place", real)
            action()
            return real(copy, *how)

        monkeypatch.setattr(writing.Copy, "put_in_place", put_in_place)

    return arrange


@pytest.mark.several_users
def test_a_shared_file_keeps_its_owner_group_mode_acl_and_links(home):
    home.sh("echo old >mine; ln mine hard; ln -s mine soft")
    home.as_admin("chgrp portal-users mine; setfacl -m u:nobody:r mine; chmod 4760 mine; echo old >theirs")
    home.as_admin(f"chmod 600 theirs; setfacl -m u:{home.login.name}:rw theirs")
    facts = "stat -c '%N %i %U %G %a %h' *; getfacl mine theirs; ls -A"
    before = home.sh(facts)

    for text, _answer in home.replace_in_each_way("soft"):
        assert (home.sh("cat hard"), home.sh(facts)) == (text, before)
    for text, _answer in home.replace_in_each_way("theirs"):
        assert (home.sh("cat theirs"), home.sh(facts)) == (text, before)


@pytest.mark.several_users
def test_a_new_file_is_like_any_other_in_its_folder(home):
    home.sh("mkdir setgid listed; setfacl -d -m u:nobody:rw,o::- listed")
    home.as_admin("chgrp nogroup setgid; chmod 2770 setgid")
    for folder in ("setgid", "listed"):
        home.upload(f"{folder}/page", b"x")
        home.put(f"{folder}/api", b"x")
        home.post("create", folder, name="made", file="")
        facts = home.sh(
            'cd "$1"; touch shell; for f in $(ls -A); do echo $(stat -c "%G %a %h" $f; getfacl -c $f); done', folder
        )
        assert (len(facts.splitlines()), len(set(facts.splitlines()))) == (4, 1)
        assert {"setgid": "nogroup", "listed": "user:nobody:rw-"}[folder] in facts


@pytest.mark.several_users
def test_the_file_decides_what_may_be_written_and_the_copy_is_private(home, meanwhile):
    home.sh("mkdir open shut; echo old | tee open/secret shut/it fixed; chmod 600 open/secret; chmod 555 shut")
    home.sh("chmod 444 fixed; setfacl -d -m u:nobody:rw,o::r open; ln -s nowhere dangling")
    modes = []

    def look():
        modes.append(home.sh("find ~ -name '.upload-*' -printf '%m %h'").split())

    for path in ("open/secret", "shut/it"):
        home.put(path, home.meanwhile(b"new", look), replace="true")
        meanwhile(look)
        for text, _answer in home.replace_in_each_way(path):
            assert home.sh(f"cat {path}") == text
    assert [(mode, folder.rpartition("/")[2]) for mode, folder in modes] == [
        ("700", "open"),
        ("600", "open"),
        ("700", ".cluster-portal"),
        ("600", ".cluster-portal"),
    ]

    for _text, answer in home.replace_in_each_way("fixed"):
        assert "do not have permission" in answer.text
    assert "leads nowhere" in home.upload("dangling", b"x", replace="").text
    assert home.sh("cat fixed; readlink dangling; find ~ -name '.upload-*'") == "old\nnowhere"


def test_a_job_goes_on_writing_to_its_log(home, lab):
    steps = "for n in 1 2 3; do echo line $n; until [ -e go$n ]; do sleep 0.05; done; done"
    job = lab.submit(home.login, f"#SBATCH -o log\n{steps}", home.folder)

    def next_line(number):
        home.sh(f"touch go{number - 1}")
        lab.eventually(lambda: f"line {number}" in home.sh("cat log || true"))

    next_line(1)
    lab.until(job, "running", "follow")
    save = home.edit("log")
    next_line(2)
    assert "nothing new to save" in save("line 1\n").text
    refused = save("a note\nline 1\n")
    assert ("open for writing" in refused.text, "a note" in refused.text) == (True, True)
    next_line(3)
    assert "Your text is saved as" in save("a note\nline 1\n", copy="").text
    assert home.sh("cat log.edited-*; stat -c %a log.edited-*") == "a note\nline 1\n600"
    assert "added to the file meanwhile is kept" in save("LINE 1\n").text
    assert home.sh("cat log") == "LINE 1\nline 2\nline 3"

    assert "open for writing" in home.upload("log", b"afresh\n", replace="").json()["detail"]
    assert home.put("log", b"afresh\n", replace="true").status_code == 409
    home.sh("touch go3")
    assert (lab.until(job, "completed", "follow").exit_code, home.sh("cat log")) == (0, "LINE 1\nline 2\nline 3")
    assert home.put("log", b"afresh\n", replace="true").status_code == 204


def test_a_file_that_a_quiet_job_may_have_open_is_not_shifted_unasked(home, lab):
    home.sh("echo old >settings; touch -d yesterday settings")
    # A closed file is what one that is open on another node looks like.
    commands = "echo one | tee elsewhere >data; exec >log; echo one; until [ -e go ]; do sleep 0.05; done; echo two"
    job = lab.submit(home.login, commands, home.folder)
    lab.until(job, "running", "follow")
    lab.eventually(lambda: home.sh("cat log || true"))

    home.post("create", name="new", file="")
    home.put("sent", b"first")
    for name, text in (("settings", "longer\n"), ("settings", "a\n"), ("new", "a\n"), ("sent", "a\n")):
        assert "Saved." in home.edit(name)(text).text
    assert home.put("settings", b"again", replace="true").status_code == 204
    question = home.put("data", b"mine, and longer", replace="true")
    assert (question.status_code, home.sh("cat data")) == (409, "one")
    assert home.put("data", b"mine, and longer", replace="true", stamp=question.json()["stamp"]).status_code == 204

    save = home.edit("elsewhere")
    asked = save("abc\none\n")
    assert ("while one of your jobs was running" in asked.text, home.sh("cat elsewhere")) == (True, "one")
    assert "Saved." in save("abc\none\n", asked).text

    save = home.edit("log")
    assert "open for writing" in save("abc\none\n").text
    home.sh("touch go")
    lab.until(job, "completed", "follow")
    assert home.sh("cat log") == "one\ntwo"


@pytest.mark.parametrize("opening", [">>", ">"])
def test_no_line_is_lost_that_is_written_during_the_save(home, opening):
    writer = (
        "echo a heading; until [ -e stop ]; do echo $((++n)); [ $((n % 5)) != 0 ] || sleep 0.001; done; echo $n >count"
    )
    home.sh("echo a heading >log")
    save = home.edit("log")
    home.sh(f": >log; ({writer}) {opening}log 2>&1 </dev/null & until [ $(wc -l <log) -gt 1 ]; do :; done")
    try:
        answers = [save(text).text for text in ("a much longer heading\n", "short\n", "A HEADING\n")]
        assert home.put("log", b"uploaded\n", replace="true").status_code == 409
    finally:
        count = int(home.sh("touch stop; until [ -s count ]; do sleep 0.01; done; cat count"))
    assert ["Save as a copy" in answer for answer in answers] == [True, True, False]
    assert home.sh("cat log").splitlines() == ["A HEADING", *(str(n + 1) for n in range(count))]


def test_a_file_that_has_stopped_growing_is_shortened_exactly(home):
    home.sh("printf 'one\ntwo\n' >list")
    save = home.edit("list")
    home.sh("echo -n thr >>list")
    asked = save("two\n")
    home.sh("echo ee >>list")
    asked_again = save("two\n", asked)
    assert ("has grown" in asked_again.text, home.download("list")) == (True, b"one\ntwo\nthree\n")
    save("two\n", asked_again)
    assert home.download("list") == b"two\nthree\n"

    save, stamp = home.edit("list"), "stat -c %y list"
    save("two\nthree\nfour\n")
    written_at = home.sh(stamp)
    assert ("nothing new to save" in save("two\nthree\nfour\n").text, home.sh(stamp)) == (True, written_at)


def test_of_two_saves_at_once_one_is_asked(home):
    home.sh("echo old >notes")
    place, version = RemotePath.typed(home.login, f"{home.folder}/notes"), home.get("notes").context["version"]
    # Both get as far as the lock, having found the file unchanged.
    home.sh("flock notes sh -c 'touch held; until [ $(ls -A | grep -c upload) = 2 ]; do sleep 0.02; done' >&- 2>&- &")
    eventually(lambda: "held" in home.sh("ls"))

    def save(text):
        try:
            return editing.save_text(place, text, version) and text
        except writing.NeedsAgreement as question:
            return question.code
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        outcomes = set(threads.map(save, ["a" * 900_000, "b" * 500_000]))
    assert (outcomes, home.sh("ls -A")) == ({"changed", home.sh("cat notes")}, "held\nnotes")


def test_a_name_that_appears_meanwhile_is_not_replaced(home, monkeypatch):
    def raced(name):
        return home.meanwhile(b"mine\n", lambda: home.sh(f"echo theirs >{name}"))

    assert home.upload("page", raced("page")).json()["code"] == "exists"
    assert home.put("api", raced("api")).status_code == 409
    assert home.put("agreed", raced("agreed"), replace="true").status_code == 204

    def late(real, name):
        monkeypatch.setattr(
            Files, real.__name__, lambda *arguments: (home.sh(f"echo theirs >{name}"), real(*arguments))
        )

    late(Files.rename, "renamed")
    assert "exists already" in home.post("rename", "agreed", name="renamed").text
    late(Files.create, "made")
    assert "exists already" in home.post("create", name="made", file="").text
    assert home.sh("cat agreed page api renamed made; ls -A | wc -l").split() == ["mine", *["theirs"] * 4, "5"]


def test_an_agreement_is_to_the_file_as_it_was(home):
    home.sh("echo 1 >it")
    save = home.edit("it")
    home.sh("echo 2 >it")
    asked, of_page = save("mine"), home.upload("it", b"-", check="").json()["stamp"]
    of_api = home.api.get(home.api_url("entries", "it")).json()["results"][0]["stamp"]
    home.sh("echo 3 >it")

    asked_again = save("mine", asked)
    assert home.upload("it", b"mine", replace="", stamp=of_page).json()["code"] == "changed"
    assert home.put("it", b"mine", replace="true", stamp=of_api).status_code == 409
    assert home.sh("cat it; ls -A") == "3\nit"
    save("mine", asked_again)
    assert home.sh("cat it") == "mine"


def test_what_is_not_the_whole_file_is_not_written(home, meanwhile):
    home.sh("echo old >data")
    assert "not what was sent" in home.put("data", b"new", replace="true", sha256="0" * 64).text
    meanwhile(lambda: home.sh("echo noise >>$(echo .upload-*)"))
    assert "not what was sent" in home.edit("data")("new").text
    url = home.api_url("content", "data", replace="true")
    assert home.api.put(url, b"w", content_type=BYTES, headers={"Content-Range": "bytes 2-2/3"}).status_code == 400
    assert home.api.put(url, b"--x\r\n", content_type="multipart/form-data; boundary=x").status_code == 400
    assert home.sh("cat data; ls -A") == "old\ndata"


@pytest.mark.several_users
def test_a_full_disk_leaves_the_old_file_or_the_new_one_whole(home):
    with home.on_small_disk():
        home.sh("echo old >data")
        for size in (2**20, 200_000):  # No room for the copy; then room for the copy alone.
            assert "may be full" in home.upload("data", b"x" * size, replace="").json()["detail"]
            assert home.sh("cat data; ls -A") == "old\ndata"

        home.sh("truncate -s 200000 data")  # Its holes take no room until they are written.
        detail = home.put("data", b"x" * 200_000, replace="true").json()["detail"]
        copy = re.search(r"may be damaged. The whole new version is in \S+/(\.upload-\S+)\. .*No space left", detail)[1]
        assert home.download(copy) == b"x" * 200_000


def test_a_cut_connection_damages_nothing(home):
    def cut():
        for link in list(home.lab.gateway.state.links._shared.values()):
            link.opening.result().transport.close()

    home.sh("echo old >data")
    assert home.put("data", home.meanwhile(b"x" * 2**21, cut), replace="true").status_code == 503
    eventually(lambda: home.sh("cat data; ls -A") == "old\ndata")

    # The lock holds the write back until the connection has gone.
    home.sh("flock data sh -c 'touch held; while [ -e held ]; do sleep 0.02; done' >&- 2>&- &")
    eventually(lambda: "held" in home.sh("ls"))

    def cut_at_the_lock():
        home.sh('until pgrep -u "$(id -u)" -f "^flock -w" >/dev/null; do sleep 0.02; done')
        cut()

    with ThreadPoolExecutor() as threads:
        threads.submit(cut_at_the_lock)
        answer = home.upload("data", b"the new version", replace="")
    copy = re.search(r"did not confirm .* stays in \S+/(\.upload-\S+) until", answer.json()["detail"])[1]
    assert (answer.status_code, home.sh(f"cat data {copy}; rm held")) == (503, "old\nthe new version")
    eventually(lambda: home.sh("ls -A; cat data") == "data\nthe new version")
