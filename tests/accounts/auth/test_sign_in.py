import pytest
from django.test import Client

from accounts.auth import tokens
from accounts.models import ApiToken
from tests.conftest import PASSWORD
from tests.support import link_in, mail_to


def sign_in(client, name, password=PASSWORD, **extra):
    return client.post("/sign-in/", {"username": name, "password": password}, **extra).status_code


@pytest.mark.parametrize("name", ["student", "Student", "STUDENT@example.org"])
def test_sign_in_takes_a_username_or_an_address(client, people, name):
    assert sign_in(client, name) == 302


def test_guessing_is_stopped_without_locking_the_owner_out(client, people):
    for guess in range(10):
        assert sign_in(client, ["student", "student@example.org"][guess % 2], "wrong") == 200

    assert sign_in(client, "student", headers={"X-Forwarded-For": "192.0.2.9"}) == 429
    assert sign_in(Client(), "student", REMOTE_ADDR="192.0.2.1") == 302


def test_a_professor_with_no_password_sets_one_by_a_link_that_works_once(client, people):
    people.professor.set_unusable_password()
    people.professor.save()
    client.post("/password/", {"email": "Professor@example.org"})
    link = link_in(mail_to("professor@example.org")[0])

    client.post(client.get(link).url, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert sign_in(Client(), "professor") == 302
    assert "has been used" in Client().get(link).text


def test_a_token_is_shown_once_stored_as_a_digest_and_can_be_revoked(client, people, as_user):
    student = as_user(people.student)
    secret = student.post("/profile/", {"name": "laptop", "scopes": "jobs"}).context["secret"]

    def status():
        return client.get("/api/v1/jobs/", headers={"Authorization": f"Bearer {secret}"}).status_code

    assert secret not in str(list(ApiToken.objects.values())) + student.get("/profile/").text
    assert status() == 200
    student.post(f"/profile/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert status() == 401


def test_a_deactivated_person_has_neither_password_nor_token(client, people):
    secret = tokens.create_token(people.student, "laptop")
    people.student.is_active = False
    people.student.save()

    assert sign_in(client, "student") == 200
    assert tokens.use_token(secret) is None


def test_the_sign_in_page_bears_the_portals_name_and_not_its_host(client, db):
    page = client.get("/sign-in/").text
    assert "Cluster Portal" in page
    assert "testserver" not in page
