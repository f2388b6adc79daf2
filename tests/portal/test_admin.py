import pytest
from django.contrib import admin
from django.urls import reverse

from accounts.auth import passwords
from accounts.models import Site
from clusters.models import Announcement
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


def test_an_announcement_says_that_it_stops_no_job(people, as_user):
    page = as_user(people.admin).get("/admin/clusters/announcement/add/").text
    assert "It stops no job by itself" in page
    assert "No job can run" not in page
