import pytest

from accounts.approvals import lifecycle
from accounts.models import AuditEvent, User
from tests.person_forms import drawn, edit_person
from tests.support import in_days, link_in, mail_to

NEW = {"name": "New Person", "username": "new", "email": "new@example.org", "supervisor": "professor"}


@pytest.fixture
def staff(people, as_user):
    return as_user(people.admin)


def listed(client, query):
    return [person.username for person in client.get(f"/people/?{query}").context["page"]]


def test_someone_added_sets_their_password_by_the_mailed_link(staff, people, client):
    staff.post("/people/new/", NEW)
    person = User.objects.get(username="new")
    assert (person.supervisor, person.has_usable_password(), person.is_staff) == (people.professor, False, False)
    assert AuditEvent.objects.get(action="record.added").changes["email"] == [None, "new@example.org"]
    path = client.get(link_in(mail_to("new@example.org")[0])).url
    client.post(path, dict.fromkeys(("new_password1", "new_password2"), "another-horse-battery"))
    assert User.objects.get(username="new").check_password("another-horse-battery")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("username", "STUDENT"),
        ("username", "applicant"),
        ("username", "a@b"),
        ("username", ".."),
        ("email", "Student@example.org"),
        ("email", "applicant@example.org"),
        ("supervisor", "student"),
    ],
)
def test_the_page_and_the_api_refuse_by_field(staff, people, api, application, field, value):
    page = staff.post("/people/new/", NEW | {field: value})
    assert (list(page.context["form"].errors), 'value="New Person"' in page.text) == ([field], True)
    assert list(api(people.admin).post("/api/v1/people/", NEW | {field: value}).json()["fields"]) == [field]
    assert not User.objects.filter(name="New Person").exists()


def test_a_form_sent_twice_adds_one_person_and_says_so(staff):
    form = NEW | {"csrfmiddlewaretoken": "one drawing"}
    staff.post("/people/new/", form)
    assert "nothing was done a second time" in staff.post("/people/new/", form, follow=True).text
    assert len(mail_to("new@example.org")) == 1


def test_two_editors_lose_nothing(staff, people):
    path = f"/people/{people.student.pk}/edit/"
    slow = drawn(staff.get(path).context["form"]) | {"name": "Mine"}
    edit_person(staff, people.student, affiliation="Theirs", supervisor="lecturer")
    refused = staff.post(path, slow)
    assert "Someone else changed this" in refused.text
    staff.post(path, drawn(refused.context["form"]))
    stored = User.objects.values_list("name", "affiliation", "supervisor__username").get(pk=people.student.pk)
    assert stored == ("Mine", "Theirs", "lecturer")


def test_an_expiry_date_set_meanwhile_is_not_overwritten_unseen(staff, people):
    path = people.student.get_absolute_url()
    slow = drawn(staff.get(path).context["forms"]["end"]) | {"step": "end", "ends_on": in_days(9)}
    lifecycle.set_end(people.student, people.professor, in_days(90))
    assert "Someone else changed this" in staff.post(path, slow).text
    assert User.objects.get(username="student").ends_on == in_days(90)


def test_a_supervisor_who_has_left_holds_up_no_other_change(staff, people):
    lifecycle.suspend(people.professor, people.admin, "Left")
    edit_person(staff, people.student, name="Corrected")
    assert User.objects.values_list("name", "supervisor").get(username="student") == ("Corrected", people.professor.pk)


def test_people_are_filtered_by_role_found_by_login_and_sorted(staff, people, login):
    type(login).objects.filter(pk=login.pk).update(name="u1234")
    assert listed(staff, "role=administrator") == ["admin"]
    assert listed(staff, "role=professor&sort=-name") == ["professor", "lecturer"]
    assert listed(staff, "role=coordinator&sort=name") == ["chemist", "coordinator"]
    assert listed(staff, "role=researcher&sort=name") == ["student", "teammate"]
    assert listed(staff, "q=u123") == ["student"]
    assert "<td>Coordinator</td>" in staff.get("/people/").text


def test_a_supervisor_sees_neither_credentials_nor_history_and_unlinks_nothing(staff, people, login, as_user):
    identity = people.student.identities.create(issuer="ldap", subject="directory-entry")
    edit_person(staff, people.student, affiliation="Earlier")
    edit_person(staff, people.student, affiliation="Later")
    path, professor = people.student.get_absolute_url(), as_user(people.professor)
    for words in ("directory-entry", "Earlier", "/logins/", "/edit/"):
        assert (words in staff.get(path).text, words in professor.get(path).text) == (True, False)
    assert professor.post(path, {"step": "unlink", "identity": identity.pk}).status_code == 403


def test_the_api_adds_changes_and_lists_people(people, api):
    staff, path = api(people.admin), "/api/v1/people/new/"
    assert staff.post("/api/v1/people/", NEW).status_code == 201
    changed = staff.patch(path, {"is_supervisor": True, "supervisor": None}).json()
    assert (changed["name"], changed["is_supervisor"], changed["supervisor"]) == ("New Person", True, None)
    assert "Your role has changed" in [mail.subject for mail in mail_to("new@example.org")]
    assert [row["username"] for row in staff.get("/api/v1/people/?role=professor&q=new").json()["results"]] == ["new"]
    assert list(staff.patch(path, {"email": "other@example.org"}).json()["fields"]) == ["email"]
    assert list(staff.patch("/api/v1/people/admin/", {"is_staff": False}).json()["fields"]) == ["is_staff"]


def test_the_api_proposes_an_address_and_unlinks_an_identity(people, api):
    staff, path = api(people.admin), "/api/v1/people/student/"
    assert staff.post(f"{path}address/", {"email": "other@example.org"}).json()["email"] == "student@example.org"
    assert len(mail_to("other@example.org")) == 1
    staff.delete(f"{path}address/")
    assert AuditEvent.objects.first().action == "address.withdrawn"
    identity = people.student.identities.create(issuer="ldap", subject="1")
    assert staff.delete(f"/api/v1/people/teammate/identities/{identity.pk}/").status_code == 404
    staff.delete(f"{path}identities/{identity.pk}/")
    assert staff.get(path).json()["identities"] == []
