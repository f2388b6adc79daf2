from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.approvals import admission
from accounts.models import AccountRequest, Mail, Site, User
from clusters.ssh.keys import generate_private_key, public_key_of
from tests.conftest import PASSWORD
from tests.support import link_in, mail_to


@pytest.fixture
def form(people):
    return {
        "name": "Zoë  Sample",
        "email": "zoe@example.org",
        "login": "Zoe",
        "affiliation": "Physics",
        "supervisor": people.professor.pk,
        "purpose": "A thesis",
        "accept_policy": "on",
    }


def test_the_professor_hears_nothing_until_the_address_is_confirmed_by_post(client, form):
    Site.objects.create(usage_policy="Be kind.")
    client.post("/apply/", form)
    link = link_in(mail_to("zoe@example.org")[0])

    assert client.get(link).status_code == 200
    assert mail_to("professor@example.org") == []

    client.post(link, {"step": "confirm"})
    client.post(link, {"step": "confirm"})
    request = AccountRequest.objects.get()
    assert (request.state, request.name, request.login) == ("pending", "Zoë Sample", "zoe")
    assert request.accepted_policy == "Be kind."
    assert [link_in(mail) for mail in mail_to("professor@example.org")] == [request.get_absolute_url()]


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("login", "root", "reserved"),
        ("login", "SLURM", "reserved"),
        ("login", "systemd-network", "reserved"),
        ("login", "student", "taken"),
        ("login", "applicant", "taken"),
        ("login", "zoë", "lower-case letters"),
        ("login", "-rf", "starting with a letter"),
        ("login", "a,root", "lower-case letters"),
        ("email", "zoe@example.org\nBcc: x@example.org", "valid email"),
        ("ssh_key", "hello", "not an SSH public key"),
        ("accept_policy", "", "must accept"),
        ("purpose", "x" * 2001, "at most 2000"),
    ],
)
def test_bad_input_is_explained_at_its_field_and_the_rest_is_kept(client, form, application, field, value, message):
    response = client.post("/apply/", form | {field: value})

    errors = response.context["form"].errors
    assert list(errors) == [field]
    assert message in errors[field][0]
    assert 'value="Physics"' in response.text
    assert not Mail.objects.exists()


def test_only_a_listed_professor_can_be_named(client, form, people):
    assert "supervisor" in client.post("/apply/", form | {"supervisor": people.student.pk}).context["form"].errors


def test_a_private_key_is_refused_and_not_sent_back(client, form):
    key = generate_private_key()
    response = client.post("/apply/", form | {"ssh_key": key})

    assert "This is a private key" in response.text
    assert key.splitlines()[2] not in response.text
    assert "A thesis" in response.text


def test_the_key_passes_to_the_user_without_its_comment(client, form, people):
    key = public_key_of(generate_private_key())
    client.post("/apply/", form | {"ssh_key": f"{key} zoe@laptop\r\n"})
    request = AccountRequest.objects.get()
    admission.confirm(request)

    assert [row.key for row in admission.approve(request, people.professor).ssh_keys.all()] == [key]


@pytest.mark.parametrize(
    ("address", "subject"),
    [
        ("student@example.org", "You already have an account"),
        ("applicant@example.org", "Your request is already pending"),
    ],
)
def test_a_known_address_gets_the_same_page_and_a_different_mail(client, form, application, address, subject):
    assert client.post("/apply/", form | {"email": address.upper()}).url == "/apply/sent/"
    assert [mail.subject for mail in mail_to(address)] == [subject]
    assert AccountRequest.objects.count() == 1


def test_the_later_of_two_to_confirm_one_login_chooses_another(client, form):
    client.post("/apply/", form)
    client.post("/apply/", form | {"email": "other@example.org"})
    first, second = (link_in(mail) for mail in Mail.objects.order_by("created_at"))
    client.post(first, {"step": "confirm"})

    assert "Choose another login" in client.post(second, {"step": "confirm"}, follow=True).text
    client.post(second, {"step": "login", "login": "zoe2"})
    client.post(second, {"step": "confirm"})
    assert sorted(AccountRequest.objects.pending().values_list("login", flat=True)) == ["zoe", "zoe2"]


def test_a_login_cannot_be_changed_behind_the_professors_back(client, application):
    client.post(application.applicant_path, {"step": "login", "login": "other"})
    assert AccountRequest.objects.get().login == "applicant"


def test_an_expired_or_altered_link_is_explained(client, form):
    client.post("/apply/", form)
    link = link_in(Mail.objects.get())
    assert client.get(link[:-4] + "/").status_code == 404

    AccountRequest.objects.update(created_at=timezone.now() - timedelta(days=4))
    response = client.post(link, {"step": "confirm"})
    assert (response.status_code, "no longer works" in response.text) == (404, True)
    admission.forget_unconfirmed()
    assert not AccountRequest.objects.exists()


def test_the_link_sets_a_password_once_and_only_after_approval(client, application, people):
    def set_password(password):
        fields = {"step": "password", "new_password1": password, "new_password2": password}
        client.post(application.applicant_path, fields)

    set_password("too-early-password")
    admission.approve(application, people.professor)
    set_password(PASSWORD)
    assert "Hello, Sample applicant" in client.get("/").text

    set_password("someone-elses-password")
    assert User.objects.get(username="applicant").check_password(PASSWORD)


def test_an_old_link_no_longer_sets_the_password(application, people):
    admission.approve(application, people.professor)
    AccountRequest.objects.update(decided_at=timezone.now() - timedelta(days=15))
    assert not admission.may_set_password(AccountRequest.objects.get())


def test_the_form_cannot_flood_a_mailbox(client, form):
    assert [client.post("/apply/", form).status_code for _ in range(6)] == [302] * 5 + [429]
    assert len(mail_to("zoe@example.org")) == 5


def test_the_form_works_while_the_cluster_is_down(client, form, cluster):
    assert client.post("/apply/", form).status_code == 302


def test_a_shared_login_closes_the_form_outside_the_demo(client, form, cluster, settings):
    cluster.identity = "shared"
    cluster.save()
    assert client.post("/apply/", form).status_code == 403
    assert "Request an account" not in client.get("/").text

    settings.PORTAL_DEMO = True
    assert client.post("/apply/", form).status_code == 302


def test_mails_to_a_professor_who_applies_name_no_login_and_no_supervisor(db):
    details = {"name": "Sample", "email": "new@example.org", "is_professor": True}
    admission.apply(AccountRequest(**details))
    admission.confirm(AccountRequest.objects.get())
    admission.apply(AccountRequest(**details))
    bodies = " ".join(mail.body for mail in mail_to("new@example.org"))
    assert ("an account with this e-mail address" in bodies, "still pending" in bodies) == (True, True)
