"""A job from a shell, run again in the browser."""

from playwright.sync_api import expect

from tests.browser.conftest import press, settle


def test_a_wrapped_command_is_confirmed_and_each_visit_to_the_draft_makes_one_job(visit, demo):
    line = "cd; sbatch -J by-hand -c 2 --export=ALL,SEED=7 --wrap 'echo seed $SEED on $SLURM_CPUS_PER_TASK'"
    assert demo.sandbox.run("student", "bash", "-c", line).returncode == 0
    page = visit("student")
    page.goto("/jobs/")
    runs = page.get_by_role("link", name="by-hand")
    runs.click()
    expect(page.locator("#log")).to_have_text("seed 7 on 2")  # The output moves what is below it.
    page.get_by_role("contentinfo").scroll_into_view_if_needed()  # The command is read when it comes into view.
    expect(page.get_by_text("--wrap echo seed $SEED")).to_be_attached()
    page.get_by_role("link", name="Edit and run again").click()

    press(page, "Submit job")
    expect(page.get_by_text("The job was not submitted.")).to_be_in_viewport()
    press(page, "Confirm")
    expect(page.get_by_text("Is this the same job?")).to_be_hidden()
    for _ in range(2):
        settle(page)
        page.get_by_role("button", name="Submit job").dblclick()
        expect(page.locator("#log")).to_have_text("seed 7 on 2")
        page.go_back()
    page.goto("/jobs/")
    expect(runs).to_have_count(3)
