"""What the editor itself adds, in the composer and in Files."""

import re

from playwright.sync_api import expect

from tests.browser.conftest import edited, fill, press, settle, sign_in
from tests.browser.test_accessibility import AXE, RUN, WCAG


def test_a_script_is_completed_mended_folded_and_searched(visit):
    def complete(typed, offered):
        page.keyboard.type(typed)
        expect(page.get_by_role("listbox", name="Suggestions").get_by_role("option").first).to_contain_text(offered)
        page.wait_for_timeout(100)  # CodeMirror ignores keys in the moment after its list has opened.
        page.keyboard.press("Tab")

    page = visit("student", viewport={"width": 390, "height": 780})
    page.goto("/jobs/new/")
    fill(page, {"Script": "#!/bin/bash\n#SBATCH --partiton=gpu"})
    page.keyboard.press("Enter")
    complete("#SBATCH --gre", "--gres=")
    complete("gpu:v", "gpu:v100:1")
    complete("\nmodule load cuda", "sample-cuda/")
    page.keyboard.type("\nmodule load sample\n")
    typed = edited(page).input_value()
    assert re.search(r"\n#SBATCH --gres=gpu:v100:1\nmodule load sample-cuda/\S+\nmodule load sample\n$", typed)

    press(page, "Submit job")
    expect(page.get_by_role("button", name="submit it as it is")).to_be_attached()
    expect(page.locator("#report .error").first).to_be_in_viewport(ratio=1)
    page.locator(".cm-lint-marker-error").first.hover()
    fix = page.locator(".cm-tooltip").get_by_role("button", name="Use --partition")
    expect(fix).to_be_visible()
    page.evaluate(AXE.read_text())
    assert page.evaluate(RUN, WCAG) == []
    page.locator(".cm-lint-marker-error").first.hover()
    fix.click()
    expect(edited(page)).to_have_value(typed.replace("partiton", "partition"))

    page.locator("#id_use-staging").check()
    expect(edited(page)).to_have_value(re.compile(r"stage_copy_in\(\)"))
    assert page.locator(".cm-line").count() < 60 < 300 < edited(page).input_value().count("\n")
    press(page, "Find")
    page.keyboard.type("stage_copy_in()\n")
    expect(page.locator(".cm-searchMatch-selected")).to_be_visible()
    press(page, "Undo")
    expect(edited(page)).to_have_value(typed.replace("partiton", "partition"))

    page.locator("#upload").set_input_files({"name": "other.sh", "mimeType": "text/plain", "buffer": b"#!/bin/sh\n"})
    expect(page.get_by_label("File name")).to_have_value("other.sh")
    press(page, "Undo")
    settle(page)
    expect(page.get_by_label("File name")).to_have_value("job.sh")
    expect(edited(page)).to_have_value(typed.replace("partiton", "partition"))


def test_a_files_unsaved_text_comes_back_for_its_author_alone_and_is_saved_to_the_byte(visit, demo):
    def on_cluster(command):
        return demo.sandbox.run("student", "bash", "-c", command).stdout

    def open_as(who):
        page.context.clear_cookies()
        page.goto(address)
        sign_in(page, who, demo.people[who]["password"])
        expect(page.locator(".cm-content")).to_be_visible()

    path = on_cluster("mktemp /tmp/editor-XXXXXX.py").strip()
    on_cluster(rf"chmod a+r {path}; printf '\xef\xbb\xbfif a:\r\n\tb \n50%%\r100%%\r\nend' >{path}")
    address = f"/files/?cluster=sandbox&path={path}"
    page = visit()
    open_as("student")
    expect(page.locator(".code-keyword")).to_have_text("if")
    page.get_by_label("Text", exact=True).press("Control+End")
    page.keyboard.type("!")
    mine = "if a:\n\tb \n50%\n100%\nend!"

    page.reload()
    expect(edited(page)).to_have_value(mine)
    page.get_by_role("link", name="Queue", exact=True).click()
    page.go_back()
    expect(edited(page)).to_have_value(mine)
    open_as("student")
    expect(page.get_by_text("changes that you have not saved")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert bytes.fromhex(on_cluster(f"od -An -tx1 {path}")) == b"\xef\xbb\xbfif a:\r\n\tb \n50%\r100%\r\nend!"

    # Text that comes back still belongs to the version that it began from.
    fill(page, {"Text": "a secret"})
    on_cluster(f"echo theirs >{path}")
    page.reload()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("The file has changed")
    open_as("researcher")
    expect(edited(page)).to_have_value("theirs\n")
    assert "secret" not in page.evaluate("JSON.stringify(sessionStorage)")
    on_cluster(f"rm {path}")

    # The same holds for a script that the portal could not save as a draft.
    page.route("**/edit/", lambda route: route.abort())
    page.goto("/jobs/new/")
    fill(page, {"Script": "#!/bin/bash\necho secret\n"})
    expect(page.locator("#offline")).to_be_visible()
    address = page.url
    open_as("researcher")
    expect(edited(page)).to_have_value(re.compile("secret"))
    open_as("student")
    expect(edited(page)).to_have_value("")


def test_unsaved_text_leaves_the_tab_with_its_author(visit, demo):
    def type_as(who):
        page.goto("/console/site/templates/new/")
        sign_in(page, who, demo.people[who]["password"])
        fill(page, {"Script": "a secret"})

    def is_kept():
        page.wait_for_load_state()
        return "secret" in page.evaluate("JSON.stringify(sessionStorage)")

    page = visit()
    type_as("admin")
    press(page, "Sign out")
    expect(page.get_by_role("button", name="Sign out")).to_have_count(0)
    assert not is_kept()

    type_as("admin")
    page.context.clear_cookies(name="sessionid")
    page.goto("/partitions/")
    assert is_kept()
    sign_in(page, "student", demo.people["student"]["password"])
    expect(page.locator("h1")).to_have_text("Partitions")
    assert not is_kept()
