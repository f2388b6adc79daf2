"""Downloads and uploads, through the gateway and as the person."""

import hashlib
import io
import json
import os
import socket
import time
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest import mock
from urllib.parse import quote

import pytest
import requests
from django.test import RequestFactory
from django.utils import timezone

from accounts.auth import tokens
from clusters.ssh import SshShell
from core import lossless
from files.models import Upload
from files.transfers import orders
from gateway import state, turns
from portal import wsgi
from tests.integration.folder_driver import Folder
from tests.support import eventually

MIB = 2**20


@pytest.fixture
def home(lab, member, as_user, api):
    return Folder(lab, member, as_user(member.user), api(member.user))


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def left_out_of(archive):
    return dict(line.split(": ", 1) for line in archive.read("LEFT-OUT.txt").decode().splitlines())


def begun(home, method, url, length=None, start=b""):
    """A request whose client then does nothing more."""
    connection = socket.create_connection(("127.0.0.1", home.lab.gateway.port))
    lines = [f"{method} {url} HTTP/1.1", "Host: 127.0.0.1", f"Authorization: {home.token}"]
    lines += [f"Content-Length: {length}"] * bool(length)
    connection.sendall("\r\n".join([*lines, "", ""]).encode() + start)
    return connection


def test_a_download_resumes_and_never_mixes_versions(home):
    def get(method="GET", **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return home.send(method, home.api_url("content", "it"), headers=named)

    home.sh("printf 0123456789 >it")
    head = get("HEAD")
    tag, stamp = head.headers["ETag"], home.api.get(home.api_url("entries", "it")).json()["results"][0]["stamp"]
    assert (tag, head.headers["Content-Length"], head.headers["Accept-Ranges"]) == (f'"{stamp}"', "10", "bytes")
    for asked, answer in {
        "2-4": (206, "bytes 2-4/10", "234"),
        "7-": (206, "bytes 7-9/10", "789"),
        "-2": (206, "bytes 8-9/10", "89"),
        "8-99": (206, "bytes 8-9/10", "89"),
        "1-2,4-5": (200, None, "0123456789"),
    }.items():
        part = get(Range=f"bytes={asked}", If_Range=tag)
        assert (part.status_code, part.headers.get("Content-Range"), part.text) == answer
    past = get(Range="bytes=10-")
    assert (past.status_code, past.headers["Content-Range"]) == (416, "bytes */10")

    home.sh("printf abcdefghij >it")
    assert get(Range="bytes=7-", If_Range=tag).text == "abcdefghij"
    assert get(Range="bytes=7-", If_Match=tag).status_code == 412
    home.sh("rm it")
    assert (get("HEAD").status_code, get().json()["code"]) == (404, "not_found")


def test_a_file_that_is_rewritten_during_its_download_never_looks_whole(home):
    def download(path, meanwhile):
        home.sh("rm -rf d; mkdir d; truncate -s 24M d/it; touch -d yesterday d/it")
        response = home.send("GET", home.url("download", path), stream=True)
        home.sh(meanwhile)
        return response.content

    for change in ("truncate -s 23M d/it", "echo x 1<>d/it", "echo x >d/it; truncate -s 25M d/it"):
        with pytest.raises(requests.RequestException):
            download("d/it", change)
    for harmless in ("echo more >>d/it", "echo next >new; mv new d/it"):
        assert download("d/it", harmless) == bytes(24 * MIB)
    archive = zipfile.ZipFile(io.BytesIO(download("d", "truncate -s 23M d/it")))
    assert archive.namelist() == ["LEFT-OUT.txt"]
    assert left_out_of(archive) == {"d/it": "it changed while it was being read"}


@pytest.mark.several_users
def test_a_zip_names_all_that_it_leaves_out(home, monkeypatch):
    def zip_of(path, **query):
        return zipfile.ZipFile(io.BytesIO(home.send("GET", home.api_url("content", path, **query)).content))

    def download_selected(*entries):
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return home.send("POST", home.url("download-selected", "many"), {"entry": entries}, form, allow_redirects=False)

    home.sh(
        "mkdir -p d/empty d/shut d/listed; echo hi >d/é; chmod 750 d/é; ln -s .. d/up; ln -s /etc/hosts d/out; "
        "mkfifo d/pipe; echo x | tee d/no d/listed/it; chmod 0 d/no d/shut; chmod 644 d/listed"
    )
    for archive in (zipfile.ZipFile(io.BytesIO(home.download("d"))), zip_of("d")):
        assert set(archive.namelist()) == {"LEFT-OUT.txt", "d/empty/", "d/shut/", "d/listed/", "d/up", "d/out", "d/é"}
        assert (archive.read("d/é"), archive.getinfo("d/é").external_attr >> 16 & 0o777) == (b"hi\n", 0o750)
        assert set(left_out_of(archive)) == {"d/pipe", "d/no", "d/shut", "d/listed", "d/up", "d/out"}
        assert "/etc/hosts" in left_out_of(archive)["d/out"]

    home.sh("mkdir -p many/{a,b,c}; touch many/{a,b,c}/{1,2}")
    assert set(zip_of("many", name="b").namelist()) == {"many/b/", "many/b/1", "many/b/2"}
    assert home.api.get(home.api_url("content", "many", name="..")).status_code == 400
    home.sh("echo hi >many/$'x\\r\\n\\xff'")
    odd = quote(lossless.to_text(b"x\r\n\xff"))
    selected = zipfile.ZipFile(io.BytesIO(download_selected("a/", odd, "gone").content))
    assert set(selected.namelist()) == {"many/a/", "many/a/1", "many/a/2", "many/x\r\n\\xff", "LEFT-OUT.txt"}
    assert set(left_out_of(selected)) == {"many/gone"}
    assert home.send("GET", download_selected(odd).headers["Location"]).text == "hi\n"
    assert [download_selected(*entries).status_code for entries in ([], ["a/", "../"])] == [422, 422]
    home.sh("rm many/x*")
    monkeypatch.setattr(orders, "MAX_ENTRIES", 4)
    assert set(left_out_of(zip_of("many"))) == {"many/a", "many/b", "many/c"}


def test_nothing_is_served_as_active_content(home):
    home.sh("echo '<script>alert(1)</script>' | tee a.html a.svg a.PNG")
    for name, kind in {"a.html": None, "a.svg": "image/svg+xml", "a.PNG": "image/png"}.items():
        headers = home.send("GET", home.url("download", name, shown="")).headers
        assert headers["Content-Type"] == (kind or "application/octet-stream")
        assert headers["Content-Disposition"].startswith("inline" if kind == "image/png" else "attachment")
        assert (headers["X-Content-Type-Options"], headers["Content-Security-Policy"][:7]) == ("nosniff", "sandbox")
        assert "<script>alert" not in home.get(name).text
    home.sh("echo hi >$'line\\n'")
    assert home.download("line\n") == b"hi\n"


def test_a_transfer_is_checked_like_any_other_request(home, settings):
    url, gateway = home.api_url("content", "it"), home.lab.gateway
    home.sh("echo old >it")
    reader = {"Authorization": f"Bearer {tokens.create_token(home.login.user, 'reader', is_read_only=True)}"}
    assert home.send("GET", url, headers=reader).text == "old\n"
    assert home.send("PUT", f"{url}&replace=true", b"new", headers=reader).status_code == 403
    assert requests.put(gateway.url + url, b"new", timeout=60).status_code == 401
    assert home.send("POST", home.url("upload", "", name="a"), b"new", headers={"X-CSRFToken": ""}).status_code == 403
    by_session = {"Authorization": "", "Cookie": f"sessionid={home.client.session.session_key}"}
    assert home.send("PUT", home.api_url("content", "a"), b"new", headers=by_session).status_code == 403
    settings.PORTAL_MAX_UPLOAD_BYTES = 10
    assert (
        home.send("PUT", home.api_url("content", "a"), b"x" * 11, headers={"X-Portal-Length": "1"}).status_code == 413
    )
    assert home.upload("a", b"x" * 11).status_code == 413
    assert home.api.post("/api/v1/files/uploads/", home.place("a", size=11)).status_code == 413
    assert home.sh("ls -A; cat it") == "it\nold"


def test_a_transfer_that_has_not_come_through_the_gateway_does_not_look_done(home):
    def status_of(method, **more):
        url, statuses = home.api_url("content", "it"), []
        environ = RequestFactory().generic(method, url, b"new", HTTP_AUTHORIZATION=home.token, **more).environ
        wsgi.application(environ, lambda status, _headers: statuses.append(status[:3]))
        return statuses[0]

    assert [status_of("GET"), status_of("PUT"), status_of("PUT", HTTP_X_PORTAL_PEER="")] == ["503", "503", "200"]


def test_a_burst_of_transfers_takes_few_web_threads_and_runs_no_command_in_them(home):
    def order(*arguments, order=orders.upload):
        busy.append(None)
        counts.append(len(busy))
        time.sleep(0.05)
        busy.pop()
        return order(*arguments)

    busy, counts = [], []
    home.put("first", b"x")
    with (
        mock.patch.object(SshShell, "run", side_effect=AssertionError),
        mock.patch.object(orders, "upload", order),
        ThreadPoolExecutor(12) as threads,
    ):
        assert set(threads.map(lambda name: home.put(name, b"x").status_code, "abcdefghijkl")) == {204}
    assert max(counts) <= turns.AT_ONCE_PER_PERSON


def test_stalled_transfers_hold_only_their_owners_places_and_end_with_the_sign_in(home, lab, as_user, api, monkeypatch):
    monkeypatch.setattr(state, "TRANSFERS_PER_LOGIN", 2)
    other = lab.admit()
    theirs, open_streams = Folder(lab, other, as_user(other.user), api(other.user)), lab.gateway.state.open_streams
    home.sh("truncate -s 10G big; echo small >small")
    tracemalloc.start()
    stalled = [begun(home, "GET", home.api_url("content", "big")), begun(home, "PUT", home.api_url("content", "up"), 9)]
    eventually(lambda: open_streams["transfer"] == 2 and ".upload-" in home.sh("ls -A"))
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(home.download, "small")
        assert (theirs.put("it", b"theirs").status_code, theirs.download("it")) == (204, b"theirs")
        assert not waiting.done()
        stalled.pop().close()
        assert waiting.result() == b"small\n"
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * MIB

    home.login.user.api_tokens.all().delete()
    eventually(lambda: open_streams["transfer"] == 0 and home.sh("ls -A") == "big\nsmall")
    stalled.pop().close()


def test_an_upload_in_pieces_resumes_and_changes_the_file_only_when_whole(home, lab):
    def begin(path, size):
        upload = home.api.post("/api/v1/files/uploads/", home.place(path, size=size)).json()
        return f"/api/v1/files/uploads/{upload['id']}/"

    def put(offset, data, more="&replace=true", digest=None):
        return home.send("PUT", f"{url}?offset={offset}&sha256={digest or sha256(data)}{more}", data)

    first, second = os.urandom(MIB), os.urandom(2 * MIB)
    home.sh("echo old >it; ln it hard")
    url = begin("it", 3 * MIB)
    assert put(0, first, "").json()["stamp"]
    assert put(0, first).json() == {"received": MIB}
    assert "not what was sent" in put(MIB, second, digest=sha256(b"")).json()["detail"]
    assert (put(MIB + 1, b"x").status_code, put(MIB, second + b"x").status_code) == (409, 400)

    # Its network has failed, and the portal has not noticed.
    with begun(home, "PUT", f"{url}?offset={MIB}&sha256={sha256(second)}&replace=true", 2 * MIB, second[:-1]):
        # The damaged piece above left 3 MiB, which stay until this request has begun.
        eventually(lambda: MIB < int(home.sh("stat -c %s .upload-*/data")) < 3 * MIB)
        assert home.send("GET", url).json() == {"received": MIB, "pieces": [{"end": MIB, "sha256": sha256(first)}]}
    [listed] = home.api.get("/api/v1/files/uploads/").json()["results"]
    assert (listed["received"], home.sh("cat it; stat -c %a .upload-*")) == (MIB, "old\n700")
    of_pieces = sha256((sha256(first) + sha256(second)).encode())
    checks = f"&replace=true&file_sha256={sha256(first + second)}&pieces_sha256={of_pieces}"
    assert put(MIB, second, checks).status_code == 204
    assert home.sh("sha256sum <hard; ls -A").split() == [sha256(first + second), "-", "hard", "it"]

    url = begin("new", 2)
    put(0, b"a", "")
    assert put(1, b"b", f"&pieces_sha256={of_pieces}").status_code == 400
    put(0, b"a", "")
    home.sh("echo theirs >new")
    assert (put(1, b"b", "").status_code, home.sh("cat new")) == (409, "theirs")
    assert (put(1, b"b").status_code, home.sh("cat new")) == (204, "ab")

    for path in ("cancelled", "abandoned", "recent"):
        url = begin(path, 2)
        put(0, b"a", "")
    cancelled, abandoned, recent = Upload.objects.all()
    theirs = {"Authorization": f"Bearer {tokens.create_token(lab.professor, 'other')}"}
    assert home.send("DELETE", url, headers=theirs).status_code == 404
    assert home.send("DELETE", f"/api/v1/files/uploads/{cancelled.pk}/").status_code == 204
    Upload.objects.filter(pk=abandoned.pk).update(used_at=timezone.now() - timedelta(hours=25))
    lab.run("uploads")
    assert (list(Upload.objects.all()), home.sh("echo .upload-*")) == ([recent], f".upload-{recent.pk.hex}")

    # A whole upload whose program is killed. Its process is the one that has the data open.
    with begun(home, "PUT", home.api_url("content", "in/killed"), 9) as connection:
        eventually(lambda: home.sh("find -path './in/.upload-*/data'"))
        holder = home.sh('find /proc/[0-9]*/fd -lname "$PWD/in/.upload-*/data" 2>/dev/null; true').split("/")[2]
        home.sh(f"kill -KILL {holder}")
        assert connection.recv(99).startswith(b"HTTP/1.1 503")
    assert (home.put("in/soon", b"x").status_code, ".upload-" in home.sh("ls -A in")) == (204, True)
    home.sh("touch -hd '25 hours ago' in/.upload-*{,/data} ~/.cluster-portal/uploading/*")
    assert (home.put("in/later", b"x").status_code, home.sh("ls -A in")) == (204, "later\nsoon")


@pytest.mark.several_users
def test_pieces_outlast_a_full_disk(home):
    def put(offset):
        return home.send("PUT", f"{url}?offset={offset}&sha256={sha256(half)}", half)

    half = os.urandom(100_000)
    upload = home.api.post("/api/v1/files/uploads/", home.place("it", size=2 * len(half))).json()
    url = f"/api/v1/files/uploads/{upload['id']}/"
    with home.on_small_disk():
        assert put(0).status_code == 200
        home.sh("head -c 100K /dev/zero >other")
        assert ("may be full" in put(len(half)).json()["detail"], home.sh("ls; rm other")) == (True, "other")
        assert put(home.send("GET", url).json()["received"]).status_code == 204
        assert home.download("it") == 2 * half


def test_a_batch_writes_what_it_may_and_names_the_rest(home):
    def send(*entries):
        lines = (json.dumps({"size": len(data), **head}).encode() + b"\n" + data for head, data in entries)
        return home.send("PUT", home.api_url("batch", ""), b"".join(lines))

    home.sh("echo old | tee kept replaced")
    answer = send(
        ({"name": "a/b/one", "sha256": sha256(b"1")}, b"1"),
        ({"name": "a/b/one", "sha256": sha256(b"1")}, b"1"),
        ({"name": "kept", "sha256": sha256(b"{ }\n")}, b"{ }\n"),
        ({"name": "a/empty/"}, b""),
        ({"name": "damaged", "sha256": sha256(b"1")}, b"2"),
        ({"name": "kept/inside"}, b"3"),
        ({"name": "replaced", "replace": True}, b"new"),
        ({"name": "a/nothing"}, b""),
    ).json()
    problems = [(one["name"], one["code"], "stamp" in one) for one in answer["problems"]]
    assert problems == [("kept", "conflict", True), ("damaged", "invalid", False), ("kept/inside", "invalid", False)]
    assert (answer["written"], home.sh("cat a/b/one kept replaced")) == (5, "1old\nnew")
    for head in ({"name": "../out"}, {"name": f"{home.folder}/out"}, {"name": "x", "size": -1}, {"nom": "x"}):
        assert "Entry 1 of the batch" in send((head, b"")).json()["detail"]
    assert "was interrupted" in send(({"name": "short", "size": 2}, b"1")).json()["detail"]
    found = home.sh("find . -mindepth 1 -printf '%P\n' | sort").split()
    assert found == ["a", "a/b", "a/b/one", "a/empty", "a/nothing", "kept", "replaced"]
