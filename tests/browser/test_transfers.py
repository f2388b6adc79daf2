import hashlib
import os
import re
import zipfile

from playwright.sync_api import expect

from tests.browser.conftest import create, press

MIB = 2**20


def drop(page, *paths):
    """As from the desktop, which alone brings folders."""
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 300, "data": data})


def test_uploads_outlast_a_move_a_lost_connection_and_a_reload(visit, demo, tmp_path):
    def on_the_cluster(program):
        return demo.sandbox.run("student", "bash", "-c", f"cd ~/dropped; {program}").stdout.split()

    def pass_only_the_first(route):
        offsets.append(int(re.search(r"offset=(\d+)", route.request.url)[1]))
        if offsets[-1] and is_cut:
            route.abort()
        elif offsets == [4 * MIB, 8 * MIB, 12 * MIB]:  # The first that is larger, which a proxy may refuse.
            route.fulfill(status=413, body="<html>")
        else:
            route.continue_()

    project, large, offsets, is_cut = tmp_path / "project", tmp_path / "large.bin", [], True
    (project / "empty").mkdir(parents=True)
    for name in ("a.txt", "b.txt"):
        (project / name).write_text("old")
    large.write_bytes(os.urandom(17 * MIB))
    page = visit("student")
    page.route("**/uploads/*/?offset=*", pass_only_the_first)
    page.goto("/files/")
    create(page, "dropped")
    page.wait_for_url("**dropped")
    panel = page.get_by_role("region", name="Uploads")

    drop(page, project, large)
    expect(panel).to_contain_text("Trying again")
    page.get_by_role("link", name="~", exact=True).click()
    page.wait_for_url("**path=~")
    create(page, "dropped/made")
    page.wait_for_url("**made")
    expect(panel).to_contain_text(re.compile("of 17 MB.*Trying again", re.DOTALL))
    assert on_the_cluster("ls -d * project/*") == ["made", "project", "project/a.txt", "project/b.txt", "project/empty"]

    page.add_init_script("delete Crypto.prototype.subtle")  # As on a portal without HTTPS.
    page.reload()
    offsets, is_cut = [], False
    expect(panel).to_contain_text("Unfinished: 4.0")
    page.get_by_label("Choose it again").set_input_files(large)
    expect(panel).to_contain_text("Finished. Uploaded: 1 of 1.")
    assert [offset / MIB for offset in offsets] == [4, 8, 12, 12, 16]
    assert on_the_cluster("sha256sum <large.bin; ls -A | wc -l") == [
        hashlib.sha256(large.read_bytes()).hexdigest(),
        "-",
        "3",
    ]

    page.goto("/files/?path=dropped")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        page.get_by_label("Upload files").set_input_files(large)
    expect(panel.get_by_label("large.bin", exact=True)).to_be_visible()
    assert page.request.get("/api/v1/files/uploads/").json()["count"] == 0
    press(page, "Continue")

    page.goto("/files/?path=dropped/project")
    files = [{"name": name, "mimeType": "text/plain", "buffer": b"newer"} for name in ("a.txt", "b.txt", "c.txt")]
    page.get_by_label("Upload files").set_input_files(files)
    panel.get_by_label("a.txt", exact=True).check()
    on_the_cluster("echo more >>project/a.txt")
    press(page, "Continue")
    expect(panel).to_contain_text("has changed on the cluster meanwhile")
    panel.get_by_label("a.txt", exact=True).check()
    press(page, "Continue")
    expect(panel).to_contain_text("Finished. Uploaded: 2 of 3.")
    expect(page.locator("tbody tr", has_text=".txt")).to_contain_text(["5 bytes", "3 bytes", "5 bytes"])

    is_cut = True
    page.get_by_label("Upload files").set_input_files(large)
    expect(panel).to_contain_text("Trying again")
    for name in ("a.txt", "c.txt"):
        page.get_by_label(f"Select {name}").check()
    with page.expect_download() as download:
        press(page, "Download")
    assert zipfile.ZipFile(download.value.path()).namelist() == ["project/a.txt", "project/c.txt"]
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        panel.get_by_role("button", name="Cancel").click()
    assert on_the_cluster("ls -A project") == ["a.txt", "b.txt", "c.txt", "empty"]
