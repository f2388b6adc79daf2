import zipfile

from playwright.sync_api import expect

from tests.browser.conftest import edited, fill, press


def test_a_folder_is_uploaded_edited_built_downloaded_and_deleted(visit, tmp_path):
    project = tmp_path / "project"
    (project / "src").mkdir(parents=True)
    (project / "src/hello.sh").write_text("echo hello\n")
    (project / "data.bin").write_bytes(bytes(12 * 1024 * 1024))
    page = visit("student")
    page.get_by_role("link", name="Files", exact=True).click()

    page.get_by_label("Upload a folder").set_input_files(project)
    page.get_by_role("link", name="project/").click()
    expect(page.locator("tr", has_text="data.bin")).to_contain_text("12.0")
    (project / "data.bin").write_bytes(b"abc")
    page.get_by_label("Upload files").set_input_files(project / "data.bin")
    expect(page.locator("tr", has_text="data.bin")).to_contain_text("3 bytes")

    page.get_by_role("link", name="src/").click()
    page.get_by_role("link", name="hello.sh").click()
    fill(page, {"Text": "echo edited | tee built\n"})
    press(page, "Save")
    page.get_by_role("link", name="project", exact=True).click()
    fill(page, {"Run a command here": "sh src/hello.sh"})
    press(page, "Run")
    expect(page.locator("#log")).to_have_text("edited")
    expect(page.get_by_role("link", name="built")).to_be_visible()

    with page.expect_download() as download:
        page.get_by_role("link", name="Download as zip").click()
    assert zipfile.ZipFile(download.value.path()).read("project/built") == b"edited\n"
    page.get_by_role("link", name="~", exact=True).click()
    page.locator("tr", has_text="project/").get_by_role("link", name="Delete").click()
    press(page, "Delete")
    expect(page.get_by_role("status")).to_have_text("~/project is deleted.")


def test_only_the_files_that_are_ticked_are_replaced(visit):
    def upload(text, *names):
        files = [{"name": name, "mimeType": "text/plain", "buffer": text} for name in names]
        page.get_by_label("Upload files").set_input_files(files)

    page = visit("student")
    page.goto("/files/")
    fill(page, {"New file or folder": "ticked"})
    press(page, "New folder")
    upload(b"old", "a.txt", "b.txt")
    expect(page.locator("tr", has_text="b.txt")).to_contain_text("3 bytes")

    upload(b"newer", "a.txt", "b.txt", "c.txt")
    page.get_by_label("a.txt", exact=True).check()
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_have_text("b.txt: You kept the one on the cluster.")
    expect(page.locator("#uploads [role=status]")).to_have_text("Finished. Files uploaded: 2 / 3")
    expect(page.locator("#uploads progress")).to_be_hidden()
    page.get_by_role("link", name="Show the folder").click()
    expect(page.locator("tbody td.number")).to_have_text(["5 bytes", "3 bytes", "5 bytes"])


def test_going_back_to_the_editor_shows_what_another_has_saved_since(visit):
    page, other = visit("student"), visit("student")
    page.goto("/files/")
    fill(page, {"New file or folder": "shared.txt"})
    press(page, "New file")
    fill(page, {"Text": "mine"})
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved.")

    other.goto(page.url)
    fill(other, {"Text": "theirs"})
    press(other, "Save")
    expect(other.get_by_role("status")).to_have_text("Saved.")
    page.get_by_role("link", name="~", exact=True).click()
    page.go_back()
    page.go_back()
    expect(edited(page)).to_have_value("theirs")
