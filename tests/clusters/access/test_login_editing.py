import pytest

from accounts.models import AuditEvent
from clusters.models import Login
from tests.person_forms import drawn
from tests.support import mail_to

LINKED = {"cluster": "lab", "name": "prof", "origin": "linked"}


@pytest.fixture
def staff(people, as_user):
    return as_user(people.admin)


def give(staff, person, **fields):
    return staff.post(f"/people/{person.pk}/logins/new/", LINKED | fields)


def page_of(login):
    return f"/people/logins/{login.pk}/"


def test_an_existing_account_is_only_recorded_until_its_owner_proves_it(login, people, staff):
    assert "belongs to someone else" in give(staff, people.professor, name="student").text
    assert "a login on this cluster already" in give(staff, people.student).text
    give(staff, people.professor)
    assert not people.professor.logins.get().is_proven
    assert AuditEvent.objects.filter(action="login.assigned", subject="prof on lab", actor=people.admin).exists()
    assert [mail.subject for mail in mail_to(people.professor.email)] == ["Verify that the account prof is yours"]


def test_a_login_in_use_is_neither_renamed_reassigned_nor_removed(login, people, staff, api):
    assert "cannot change" in staff.post(page_of(login), {"name": "other", "origin": "created"}).text
    assert "stays theirs" in staff.post(page_of(login), {"remove": 1}, follow=True).text
    path = f"/api/v1/logins/{login.pk}/"
    assert list(api(people.admin).patch(path, {"origin": "linked"}).json()["fields"]) == ["origin"]
    assert list(api(people.admin).patch(path, {"user": "professor"}).json()["fields"]) == ["user"]
    assert api(people.admin).delete(path).status_code == 409
    assert Login.objects.values_list("user", "name").get(pk=login.pk) == (people.student.pk, "student")


def test_key_mode_is_set_but_an_owners_own_key_is_never_dropped(login, people, staff, api):
    staff.post(page_of(login), {"uses_key": "on"})
    assert Login.objects.values_list("uses_key", "state").get(pk=login.pk) == (True, "exists")
    Login.objects.update(proof="key")
    staff.post(page_of(login), {})
    assert api(people.admin).patch(f"/api/v1/logins/{login.pk}/", {"uses_key": False}).status_code == 400
    assert Login.objects.get(pk=login.pk).uses_key


def test_a_name_typed_before_the_account_was_made_is_refused_and_kept(cluster, people, staff):
    login = cluster.logins.create(user=people.professor, name="porf")
    form = drawn(staff.get(page_of(login)).context["form"]) | {"name": "corrected"}
    Login.objects.update(state="ready", uid=5)
    page = staff.post(page_of(login), form)
    assert (list(page.context["form"].errors), 'value="corrected"' in page.text) == (["name"], True)


def test_an_unused_login_is_corrected_and_removed_by_the_api(cluster, people, api):
    staff = api(people.admin)
    made = staff.post("/api/v1/logins/", {"user": "professor", "cluster": "lab", "name": "porf"}).json()
    path = f"/api/v1/logins/{made['id']}/"
    assert (made["origin"], staff.patch(path, {"name": "prof"}).json()["name"]) == ("created", "prof")
    assert "the login prof on Lab" in mail_to(people.professor.email)[-1].body
    assert staff.delete(path).status_code == 204
    assert staff.get("/api/v1/logins/?user=professor").json()["count"] == 0
    assert AuditEvent.objects.get(action="record.deleted").changes["name"] == ["prof", None]


def test_an_unproven_link_is_undone(cluster, people, staff):
    give(staff, people.professor)
    staff.post(page_of(Login.objects.get()), {"remove": 1})
    assert (Login.objects.count(), AuditEvent.objects.first().action) == (0, "login.undone")


def test_sync_problems_name_the_unclaimed_accounts(login, people, staff):
    for uid, name in enumerate(("oldtimer", "student", "ancient")):
        login.cluster.imported.create(name=name, uid=uid, importer=people.admin)
    assert 'id="unclaimed">ancient, oldtimer<' in staff.get("/clusters/?cluster=lab").text
