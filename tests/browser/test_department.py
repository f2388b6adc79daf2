import pytest
from playwright.sync_api import expect

from tests.browser.conftest import fill, press, sign_in
from tests.conftest import PASSWORD
from tests.support import eventually

ROSTER = "Optics, first term\n\nLast name;First name;E-mail\nSample;Inês;ines@example.org\n"


@pytest.mark.several_users
def test_a_student_from_a_roster_becomes_ready_and_is_suspended_and_reinstated(visit, demo):
    def scheduler_admits():
        return demo.sandbox.run("ines", "sbatch", "--test-only", "--wrap", "true").returncode == 0

    professor = visit("professor")
    professor.goto("/classes/new/")
    fill(professor, {"Name of the class": "Optics"})
    professor.get_by_label("Roster").set_input_files(
        {"name": "optics.csv", "mimeType": "text/csv", "buffer": ROSTER.encode()}
    )
    press(professor, "Preview")
    invited = professor.locator("tbody").first
    expect(invited.locator("td")).to_have_text(["Inês Sample", "ines@example.org", "Will be invited"])
    expect(professor.locator(".facts dd")).to_have_text(["Optics", "Sample Professor", "No expiry"])
    press(professor, "Send 1 invitation")

    student = visit()
    student.goto(eventually(lambda: demo.link_mailed("ines@example.org", "")))
    fill(student, {"Login": "ines"})
    student.get_by_label("I accept the usage policy").check()
    press(student, "Accept")
    fill(student, {"New password": PASSWORD, "New password confirmation": PASSWORD})
    press(student, "Set password and sign in")
    admin = visit("admin")
    expect(professor.locator("#progress")).to_have_text("1 invited, 1 accepted, 1 ready on the cluster")
    assert scheduler_admits()

    admin.goto(professor.get_by_role("link", name="Inês Sample").get_attribute("href"))
    press(admin, "Suspend account")
    fill(admin, {"Reason": "Shared a password"})
    press(admin, "Suspend")
    eventually(lambda: not scheduler_admits())
    student.goto("/profile/")
    expect(student.get_by_role("heading", name="Sign in")).to_be_visible()

    press(admin, "Reinstate")
    eventually(scheduler_admits)
    student.goto("/profile/")
    expect(student.get_by_role("heading", name="Sign in")).to_be_visible()
    student.goto("/sign-in/")
    sign_in(student, "ines", PASSWORD)
    expect(student.get_by_role("heading", name="Hello, Inês Sample")).to_be_visible()
