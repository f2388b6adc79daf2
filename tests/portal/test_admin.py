import pytest
from django.contrib import admin
from django.urls import reverse

from accounts.auth import passwords
from accounts.models import AuditEvent, Site
from clusters.models import Announcement, Login
from jobs.composer.sizes import refresh_proposals


@pytest.mark.parametrize("model", admin.site._registry, ids=lambda model: model.__name__)
def test_admin_pages_are_for_administrators_and_show_no_secret(model, login, people, as_user):
    Site.objects.create()
    Announcement.objects.create(text="Sample")
    people.student.identities.create(issuer="ldap", subject="1")
    refresh_proposals(login.cluster)
    passwords.send_password_link(people.student.email)
    route = f"admin:{model._meta.app_label}_{model._meta.model_name}"
    for url in (reverse(f"{route}_changelist"), reverse(f"{route}_change", args=[model.objects.first().pk])):
        assert as_user(people.professor).get(url, follow=True).status_code == 403
        response = as_user(people.admin).get(url)
        assert response.status_code == 200
        assert not any(secret in response.text for secret in ("gAAAA", "PRIVATE KEY", "md5$", "/password/M"))


def test_an_administrator_links_an_account_but_never_reassigns_one(login, people, as_user):
    client, fields = (
        as_user(people.admin),
        {"cluster": login.cluster.pk, "user": people.professor.pk, "origin": "linked"},
    )

    assert "belongs to someone else" in client.post("/admin/clusters/login/add/", fields | {"name": "student"}).text
    client.post(f"/admin/clusters/login/{login.pk}/change/", fields | {"name": "other"})
    assert Login.objects.values_list("user", "name").get(pk=login.pk) == (people.student.pk, "student")

    client.post("/admin/clusters/login/add/", fields | {"name": "prof"})
    assert not people.professor.logins.get().is_proven
    assert AuditEvent.objects.filter(action="login.assigned", subject="prof on lab", actor=people.admin).exists()


def test_an_announcement_says_that_it_stops_no_job(people, as_user):
    page = as_user(people.admin).get("/admin/clusters/announcement/add/").text
    assert "It stops no job by itself" in page
    assert "No job can run" not in page
