import re
import time

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import edited, fill, press, settle

SCRIPT = "#!/bin/bash\n# notes,  kept\n#SBATCH -t   5  # short\n#SBATCH --nice=3 -J old\n\necho 'héllo'\t# tab\n"


@pytest.fixture
def page(visit):
    page = visit("student")
    page.goto("/jobs/new/")
    fill(page, {"Script": SCRIPT})
    settle(page)
    return page


def script(page):
    return page.get_by_label("Script", exact=True)


def test_typing_updates_the_form_and_a_field_patches_only_its_directive(page):
    expect(page.get_by_label("Job name")).to_have_value("old")
    expect(page.locator(".editor .code-option").first).to_have_text("-t")

    page.get_by_label("Time limit", exact=True).clear()
    settle(page)
    page.get_by_label("Time limit", exact=True).press_sequentially("1h 30m", delay=30)
    expect(edited(page)).to_have_value(SCRIPT.replace("5  #", "01:30:00  #"))

    press(page, "Undo")
    expect(edited(page)).to_have_value(SCRIPT)
    expect(page.get_by_label("Time limit", exact=True)).to_have_value("5m")


def test_what_is_typed_while_an_answer_is_on_its_way_is_kept(page):
    page.route("**/edit/", lambda route: (time.sleep(0.3), route.continue_()))
    fill(page, {"Job name": "new"})
    script(page).focus()
    page.keyboard.press("Control+End")
    page.keyboard.type("echo more")
    expect(edited(page)).to_have_value(SCRIPT.replace("old", "new") + "echo more")


def test_a_refused_value_stays_in_its_field_and_holds_the_job_back(page):
    fill(page, {"Memory per node": "16", "Job name": "new"})
    press(page, "Submit job")

    expect(page.get_by_label("Memory per node")).to_be_focused()
    expect(page.get_by_label("Memory per node")).to_have_accessible_description(re.compile("with its unit"))
    expect(page.get_by_label("Memory per node")).to_have_value("16")


def test_a_draft_survives_a_reload_even_when_the_portal_could_not_save_it(page):
    page.reload()
    expect(edited(page)).to_have_value(SCRIPT)

    page.route("**/edit/", lambda route: route.abort())
    fill(page, {"Script": f"{SCRIPT}unsaved\n"})
    expect(page.locator("#offline")).to_be_visible()
    page.unroute("**/edit/")
    page.reload()
    expect(edited(page)).to_have_value(f"{SCRIPT}unsaved\n")


def test_an_upload_and_a_size_download_as_a_script_for_plain_sbatch(page, demo):
    uploaded = b"#!/bin/bash\r\n#YBATCH -r a100_2\r\necho $CUDA_VISIBLE_DEVICES $SLURM_CPUS_PER_TASK\r\n"
    page.locator("#upload").set_input_files({"name": "train.sh", "mimeType": "text/plain", "buffer": uploaded})
    expect(page.locator("#report")).to_contain_text("Windows line endings")
    expect(page.get_by_role("radio", name="a100_2")).to_be_checked()
    page.get_by_role("radio", name="t4_2").check()
    with page.expect_download() as download:
        press(page, "Download")

    assert download.value.suggested_filename == "train.sh"
    assert (
        demo.sandbox.run(
            "student", "sbatch", "--wait", "-o", "plain.out", stdin=download.value.path().read_text()
        ).returncode
        == 0
    )
    assert demo.sandbox.run("student", "cat", "plain.out").stdout == "2,3 16\n"


def test_a_file_is_opened_from_the_cluster_given_a_module_and_a_dependency_and_saved_as_a_template(page, demo):
    demo.sandbox.run(
        "student", "bash", "-c", "mkdir -p old; printf '#!/bin/bash\\necho cuda $SAMPLE_CUDA\\n' >old/run.sh"
    )
    first = demo.sandbox.run("student", "sbatch", "--parsable", "--hold", "-J", "earlier", "--wrap=true").stdout.strip()
    if demo.sandbox.layout.several_users:
        page.goto("/jobs/")
        expect(page.get_by_role("link", name="earlier")).to_be_visible()
        page.goto("/jobs/new/")
    for button in ("Open from the cluster", "old/", "run.sh"):
        press(page, button)
    expect(page.get_by_label("Folder", exact=True)).to_have_value("~/old")

    page.get_by_text("Software", exact=True).click()
    page.get_by_label("Modules", exact=True).check()
    fill(page, {"Find a module": "sample-cuda/12.4"})
    if demo.sandbox.layout.several_users:
        page.get_by_text("Job arrays, sweeps and dependencies").click()
        page.get_by_label("Start after").select_option(first)
        expect(edited(page)).to_have_value(re.compile(f"--dependency=afterok:{first}"))
    settle(page)
    page.get_by_text("Save as a template").click()
    fill(page, {"Template name": "With CUDA"})
    press(page, "Save template")
    expect(page.get_by_text("The template is saved")).to_be_visible()

    press(page, "Submit job")
    expect(page.locator("#job-state")).to_be_visible()
    demo.sandbox.run("student", "scontrol", "release", first)
    expect(page.locator("#log")).to_have_text("cuda 12.4")
    page.goto("/templates/")
    expect(page.get_by_role("cell", name="With CUDA")).to_be_visible()


def test_undo_takes_back_typing_and_fields_one_step_at_a_time_and_redo_returns_them(page):
    fill(page, {"Job name": "new"})
    settle(page)
    script(page).press("Control+End")
    page.keyboard.type("ls")
    renamed = SCRIPT.replace("old", "new")

    for key, text in [("z", renamed), ("z", SCRIPT), ("y", renamed), ("y", f"{renamed}ls")]:
        page.keyboard.press(f"Control+{key}")
        expect(edited(page)).to_have_value(text)


def test_a_field_that_never_reached_the_portal_is_applied_after_a_reload(page):
    """Also when the page's own check, which saves nothing, was the last to be answered."""
    held = []
    page.route("**/edit/", lambda route: route.abort() if held else held.append(route))
    with page.expect_request("**/edit/"):
        page.evaluate("document.dispatchEvent(new Event('variables-changed'))")
    fill(page, {"Folder": "~/elsewhere", "Job name": "new"})
    page.wait_for_timeout(300)
    held[0].continue_()
    expect(page.locator("#offline")).to_be_visible()
    page.unroute("**/edit/")
    page.reload()

    expect(edited(page)).to_have_value(SCRIPT.replace("old", "new"))
    expect(page.get_by_label("Folder", exact=True)).to_have_value("~/elsewhere")


def test_two_tabs_on_one_draft_each_keep_their_work(page):
    other = page.context.new_page()
    other.goto(page.url)
    fill(page, {"Script": f"{SCRIPT}first tab\n"})
    settle(page)
    fill(other, {"Job name": "second"})
    settle(other)

    for tab, text in [(page, f"{SCRIPT}first tab\n"), (other, SCRIPT.replace("old", "second"))]:
        tab.reload()
        expect(edited(tab)).to_have_value(text)


def test_a_half_typed_value_that_ends_up_refused_leaves_nothing_in_the_script(page):
    page.get_by_label("Time limit", exact=True).clear()
    for key in "1:30":
        page.keyboard.type(key)
        settle(page)
    expect(edited(page)).to_have_value(SCRIPT)


def test_a_job_is_moved_to_the_sample_pbs_cluster_routed_mended_and_downloaded(page):
    fill(page, {"Script": "#!/bin/bash\n#SBATCH --qos=short\necho $SLURM_JOB_ID\n"})
    page.get_by_text("Move to", exact=True).click()
    page.get_by_role("button", name="Sample PBS").click()
    expect(page.locator("#report")).to_contain_text("could not be converted: --qos=short")
    expect(page.get_by_role("button", name="Submit job")).to_have_count(0)

    fill(page, {"Time limit": "4d"})
    expect(page.locator("#landing")).to_contain_text(re.compile("routed to long.*1 GPU, 5 cores.*4 GPUs", re.DOTALL))
    fill(page, {"GPUs per chunk": "8", "Cores per chunk": ""})
    press(page, "Request that instead")
    expect(page.get_by_label("Time limit", exact=True)).to_have_value("3h")
    with page.expect_download() as download:
        press(page, "Download the script")
    assert "select=2:ngpus=4:ncpus=20:mem=188gb\n" in download.value.path().read_text()
