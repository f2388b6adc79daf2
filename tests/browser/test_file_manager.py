import io
import zipfile

from playwright.sync_api import expect

from tests.browser.conftest import create, press


def test_a_selection_is_packed_moved_deleted_and_restored(visit):
    def row(name):
        return page.locator("#listing tr", has=page.get_by_role("link", name=name, exact=True))

    page, archive = visit("researcher"), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name in ("old/", "run1.csv", "run2.csv", "run10.csv", "z.txt"):
            zipped.writestr(name, "")
    page.goto("/files/")
    create(page, "managed")
    page.get_by_label("Upload files").set_input_files(
        {"name": "runs.zip", "mimeType": "", "buffer": archive.getvalue()}
    )
    row("runs.zip").get_by_role("link", name="Unpack").click()
    press(page, "Unpack")
    page.get_by_role("link", name="runs/").click()

    create(page, "old")
    expect(page.get_by_role("dialog")).to_contain_text("exists")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Name", exact=True).click()
    page.get_by_label("Select run1.csv").click()
    page.get_by_label("Select run10.csv").click(modifiers=["Shift"])
    press(page, "Copy or move")
    press(page, "Copy here")
    expect(page.locator("#operations")).to_contain_text("exists already")
    page.get_by_label("Select run1.csv").click()
    page.get_by_label("Select run10.csv").click(modifiers=["Shift"])
    press(page, "Copy or move")
    page.get_by_role("dialog").get_by_role("button", name="old", exact=True).click()
    expect(page.get_by_label("Folder", exact=True)).to_have_value("~/managed/runs/old")
    press(page, "Move here")
    expect(page.locator("#listing td.name")).to_have_text(["old/", "z.txt"])
    expect(page.locator("#operations")).not_to_contain_text("exists already")

    page.get_by_label("Select old").check()
    press(page, "Pack")
    page.keyboard.press("Enter")
    expect(row("old.zip")).to_be_visible()
    page.get_by_label("Select all").check()
    press(page, "Move to the trash")
    expect(page.locator("#listing")).to_contain_text("Nothing here yet")
    press(page, "Undo")
    expect(page.locator("#listing td.name")).to_have_text(["old/", "old.zip", "z.txt"])

    page.get_by_label("Search this folder").fill("run?.csv")
    press(page, "Search subfolders")
    expect(page.locator("#listing td.name")).to_have_text(["old/run1.csv", "old/run2.csv"])
    page.get_by_label("Search this folder").fill("run10")
    page.keyboard.press("Enter")
    expect(page.locator("#listing td.name")).to_have_text(["old/run10.csv"])
