import pytest
from django.core.exceptions import PermissionDenied
from django.test import Client

from accounts.approvals import admission
from accounts.models import AccountRequest, AuditEvent, User
from core.errors import Conflict
from tests.support import HOSTILE, at_once, link_in, mail_to


@pytest.mark.parametrize("who", ["professor", "admin"])
def test_approval_makes_the_user_and_is_audited_and_mailed(application, people, as_user, cluster, who):
    actor = getattr(people, who)
    as_user(actor).post(application.get_absolute_url(), {"decision": "approve"})

    user = User.objects.get(username="applicant")
    assert (user.supervisor, user.has_usable_password()) == (people.professor, False)
    assert [(login.name, login.state) for login in user.logins.all()] == [("applicant", "wanted")]
    assert AuditEvent.objects.get(action="account.approved").actor == actor
    assert link_in(mail_to(user.email)[0]) == application.applicant_path


def test_declining_needs_a_reason_which_the_applicant_reads(application, people, as_user, client):
    professor = as_user(people.professor)
    assert "Give a reason" in professor.post(application.get_absolute_url(), {"decision": "decline"}).text
    professor.post(application.get_absolute_url(), {"decision": "decline", "reason": "Ask in <May>."})

    assert "Ask in <May>." in mail_to(application.email)[0].body
    assert "Ask in &lt;May&gt;." in client.get(application.applicant_path).text
    assert AuditEvent.objects.get(action="account.declined").detail == "Ask in <May>."
    assert not User.objects.filter(username="applicant").exists()


def test_neither_a_get_nor_a_post_from_another_site_decides(application, people):
    client = Client(enforce_csrf_checks=True)
    client.force_login(people.professor)

    assert client.get(application.get_absolute_url(), {"decision": "approve"}).status_code == 200
    assert client.post(application.get_absolute_url(), {"decision": "approve"}).status_code == 403
    assert AccountRequest.objects.get().state == "pending"


@pytest.mark.parametrize("who", ["other_professor", "coordinator", "student"])
def test_the_service_itself_refuses_anyone_else(application, people, who):
    with pytest.raises(PermissionDenied):
        admission.approve(application, getattr(people, who))
    with pytest.raises(PermissionDenied):
        admission.decline(application, getattr(people, who), "No")


def test_an_unconfirmed_request_cannot_be_approved(application, people):
    AccountRequest.objects.update(state="unconfirmed")
    with pytest.raises(PermissionDenied):
        admission.approve(application, people.admin)


@pytest.mark.django_db(transaction=True)
def test_of_two_decisions_at_once_one_stands(application, people):
    results = at_once(
        lambda: admission.approve(application, people.professor),
        lambda: admission.decline(application, people.admin, "No"),
    )

    assert sum(isinstance(result, Conflict) for result in results) == 1
    assert len(mail_to(application.email)) == AuditEvent.objects.count() == 1
    assert User.objects.filter(username="applicant").exists() == (AccountRequest.objects.get().state == "approved")


def test_a_second_click_is_explained(application, people, as_user):
    professor = as_user(people.professor)
    professor.post(application.get_absolute_url(), {"decision": "approve"})
    response = professor.post(application.get_absolute_url(), {"decision": "approve"}, follow=True)
    assert "has already decided" in response.text


def test_an_applicants_text_stays_text_in_the_page_and_the_subject(application, people, as_user):
    AccountRequest.objects.update(state="unconfirmed", name=f"{HOSTILE}\nBcc: x@example.org", purpose=HOSTILE)
    admission.confirm(application)

    assert mail_to("professor@example.org")[0].subject == f"{HOSTILE} Bcc: x@example.org asks for a cluster account"
    for path in ("/requests/", application.get_absolute_url()):
        page = as_user(people.professor).get(path).text
        assert "&lt;img src=x" in page
        assert "<img src=x" not in page
