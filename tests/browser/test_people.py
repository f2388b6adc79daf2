from playwright.sync_api import expect

from tests.browser.conftest import fill, press


def test_staff_add_a_person_by_keyboard_and_give_them_a_working_login(visit):
    page = visit("admin")
    page.goto("/people/new/")
    fill(page, {"Full name": "Added Person", "E-mail": "added@example.org", "Username": "student"})
    picker = page.get_by_role("combobox", name="Supervising professor")
    picker.press_sequentially("sample prof")
    expect(page.get_by_role("option")).to_have_count(1)
    picker.press("Enter")
    press(page, "Add the person")
    expect(page.get_by_text("This username is in use.")).to_be_visible()
    expect(picker).to_have_value("Sample Professor (professor)")

    fill(page, {"Username": "added"})
    press(page, "Add the person")
    expect(page.get_by_role("link", name="Sample Professor")).to_be_visible()
    page.get_by_role("link", name="Give a login").click()
    press(page, "Give the login")
    expect(page.locator("dd .state", has_text="Ready")).to_be_visible()


def test_several_people_are_picked_pasted_and_removed(visit):
    page = visit("admin")
    page.goto("/projects/astro/")
    picker, sent = page.get_by_role("combobox", name="People"), page.locator("[name=people]")
    picker.press_sequentially("sample re")
    page.get_by_role("option", name="Sample Researcher").click()
    picker.fill("student, someone@example.org")
    expect(sent).to_have_value("researcher, student, someone@example.org")
    press(page, "Remove: student")
    expect(sent).to_have_value("researcher, someone@example.org")
