import zipfile

from playwright.sync_api import expect

from tests.browser.conftest import choose, create, edited, fill, press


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
    page.get_by_label("data.bin", exact=True).check()
    press(page, "Continue")
    expect(page.locator("tr", has_text="data.bin")).to_contain_text("3 bytes")

    page.get_by_role("link", name="src/").click()
    page.get_by_role("link", name="hello.sh").click()
    fill(page, {"Text": "echo edited | tee built\n"})
    press(page, "Save")
    page.get_by_role("link", name="project", exact=True).click()
    choose(page, "Run a command here")
    fill(page, {"Command": "sh src/hello.sh"})
    press(page, "Run")
    expect(page.locator("#log")).to_have_text("edited")
    expect(page.get_by_role("link", name="built")).to_be_visible()

    with page.expect_download() as download:
        choose(page, "Download as zip")
    assert zipfile.ZipFile(download.value.path()).read("project/built") == b"edited\n"
    page.get_by_role("link", name="~", exact=True).click()
    page.locator("tr", has_text="project/").get_by_role("link", name="Delete").click()
    press(page, "Delete for good")
    expect(page.get_by_role("link", name="project/")).to_have_count(0)


def test_going_back_to_the_editor_shows_what_another_has_saved_since(visit):
    page, other = visit("student"), visit("student")
    page.goto("/files/")
    create(page, "shared.txt", "New file")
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
