import re

import pytest
from playwright.sync_api import expect

from clusters.ssh.keys import generate_private_key, public_key_of
from tests.browser.conftest import fill, press, sign_in, submit
from tests.conftest import PASSWORD
from tests.support import HOSTILE, eventually


def fill_application(page, login):
    page.goto("/")
    page.get_by_role("link", name="Request an account").click()
    expect(page.get_by_text("This is a sample site")).to_be_visible()
    fill(page, {"Full name": f"Sample {login}", "E-mail": f"{login}@example.org", "Login": login})
    fill(page, {"Affiliation": "Physics", "Purpose": "Testing"})
    page.get_by_label("Supervising professor").select_option(label="Sample Professor (Department of Physics)")
    page.get_by_label("I accept the usage policy").check()


def send_and_confirm(page, demo, login):
    press(page, "Send request")
    page.goto(eventually(lambda: demo.link_mailed(f"{login}@example.org", "Confirm your e-mail address")))
    press(page, "Confirm my e-mail address")
    expect(page.get_by_text("Pending approval")).to_be_visible()


def open_mail_as(visit, demo, who, subject):
    page = visit()
    page.goto(eventually(lambda: demo.link_mailed(f"{who}@example.org", subject)))
    sign_in(page, who, demo.people[who]["password"])
    return page


@pytest.mark.several_users
def test_from_a_request_to_job_output_and_project_access(visit, demo):
    def shell(*argv):
        return demo.sandbox.run("newcomer", *argv)

    def astro_accepts():
        return shell("sbatch", "-p", "astro", "-A", "astro", "--wrap", "true").returncode == 0

    # The student asks; a login that exists on the cluster is refused at its field.
    student = visit()
    demo.sandbox.run("root", "useradd", "oldtimer")
    fill_application(student, "newcomer")
    fill(student, {"Login": "oldtimer", "SSH public key (optional)": public_key_of(generate_private_key())})
    press(student, "Send request")
    expect(student.get_by_label("Login")).to_have_accessible_description(re.compile("is taken"))
    fill(student, {"Login": "newcomer"})
    send_and_confirm(student, demo, "newcomer")

    # The professor approves, and the student watches the account appear.
    press(open_mail_as(visit, demo, "professor", "Sample newcomer asks"), "Approve")
    expect(student.locator(".steps .done strong")).to_have_text(
        [
            "E-mail address confirmed",
            "Approved by Sample Professor",
            "Unix account newcomer on Sandbox",
            "Registered with the scheduler",
            "Login works, and the scheduler admits you",
        ]
    )
    fill(student, {"New password": PASSWORD, "New password confirmation": PASSWORD})
    with student.expect_response(lambda response: "/apply/status/" in response.url):
        pass  # A refresh must keep what was typed.
    press(student, "Set password and sign in")
    expect(student.get_by_role("heading", name="Hello, Sample newcomer")).to_be_visible()

    # A job from a chosen folder, one that fails, and one that is cancelled.
    shell("mkdir", "my runs")
    student.goto("/jobs/new/")
    fill(student, {"Script": '#!/bin/bash\necho "I am $(whoami) in $PWD"', "Job name": "first"})
    press(student, "Browse")
    press(student, "my runs/")
    expect(student.locator("#folders code")).to_have_text("~/my runs")
    press(student, "Use this folder")
    expect(student.locator("#script")).to_have_value(re.compile(r"--job-name=first\n.*whoami", re.DOTALL))
    press(student, "Submit job")
    expect(student.locator("#job-state")).to_have_text("Completed")
    expect(student.locator("#log")).to_have_text("I am newcomer in /home/newcomer/my runs")
    assert visit("researcher").goto(student.url).status == 404

    expect(submit(student, "second", "exit 3")).to_have_text("Failed exit 3")
    expect(submit(student, "third", "sleep 600")).to_have_text("Running")
    press(student, "Cancel job")
    expect(student.locator("#job-state")).to_have_text("Cancelled")

    # The project's partition: refused, granted, and revoked while a job runs there.
    assert not astro_accepts()
    student.goto("/partitions/")
    student.get_by_role("link", name="Request access").click()
    fill(student, {"Why do you need it?": "Galaxies"})
    press(student, "Send request")
    coordinator = open_mail_as(visit, demo, "coordinator", "Sample newcomer asks to join")
    press(coordinator, "Approve")
    expect(student.locator(".heading .state")).to_have_text("Active")
    assert astro_accepts()

    expect(submit(student, "in-astro", "sleep 600", "astro")).to_have_text("Running")
    expect(student.get_by_text("#SBATCH --account=astro")).to_be_visible()
    fill(coordinator, {"Reason": "The project has ended"})
    press(coordinator, "Revoke access")
    expect(coordinator.get_by_text("New jobs blocked")).to_be_visible()
    assert not astro_accepts()
    assert shell("squeue", "-h", "-n", "in-astro", "-o", "%T").stdout == "RUNNING\n"

    press(student, "Cancel job")
    expect(coordinator.get_by_text("Removed", exact=True)).to_be_visible()
    assert shell("sacctmgr", "-nP", "show", "assoc", "user=newcomer", "format=account").stdout == "general\n"
    assert not astro_accepts()

    admin = visit("admin")
    admin.goto("/audit/")
    for action in ("Account approved", "Project access approved", "Project access revoked", "New jobs blocked"):
        expect(admin.get_by_role("row").filter(has_text="newcomer").filter(has_text=action)).to_have_count(1)


def test_a_declined_applicant_reads_the_reason(visit, demo):
    student = visit()
    fill_application(student, "hopeful")
    send_and_confirm(student, demo, "hopeful")

    professor = open_mail_as(visit, demo, "professor", "Sample hopeful asks")
    fill(professor, {"Reason": "Ask again next term."})
    press(professor, "Decline")

    expect(student.get_by_text("Ask again next term.")).to_be_visible()
    professor.goto("/demo/mail/")
    expect(professor.locator("article").filter(has_text="was declined")).to_contain_text("Ask again next term.")


def test_the_status_pages_show_a_job_from_a_shell_and_the_age_of_the_data(visit, demo):
    page = visit("student")
    page.goto("/queue/")
    demo.sandbox.run("researcher", "sbatch", "-J", "from-a-shell", "-p", "gpu", "--gres=gpu:a100:1", "--wrap=sleep 600")
    expect(page.get_by_role("row").filter(has_text="from-a-shell")).to_contain_text("Running")
    expect(page.get_by_role("row").filter(has_text="train-larger")).to_contain_text("Pending")

    for path, text in [("/queue/", "gpu01"), ("/nodes/", "3 of 4 a100"), ("/partitions/", "3 of 4 a100 free")]:
        page.goto(path)
        expect(page.locator("main")).to_contain_text(text)
        expect(page.locator(".age")).to_have_text(re.compile(r"Updated \d+ seconds? ago"))


def test_a_hostile_name_and_hostile_output_stay_text(visit):
    page = visit("student")
    expect(submit(page, HOSTILE, 'echo "$SLURM_JOB_NAME"')).to_have_text("Completed")
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator("#log")).to_have_text(HOSTILE)


def test_with_the_cluster_down_pages_are_stale_and_a_job_waits_and_goes_out_once(visit, demo):
    page = visit("student")
    demo.sandbox.stop("sshd")
    try:
        page.goto("/queue/")
        expect(page.locator(".stale")).to_be_visible()
        expect(page.get_by_role("row").filter(has_text="train-classifier")).to_be_visible()
        expect(submit(page, "patient", "true")).to_have_text("Submitting")
        expect(page.get_by_text("The job is saved")).to_be_visible()
    finally:
        demo.sandbox.start("sshd")

    expect(page.locator("#job-state")).to_have_text("Completed")
    assert demo.sandbox.run("student", "squeue", "-h", "-t", "all", "-n", "patient", "-o", "%j").stdout == "patient\n"
