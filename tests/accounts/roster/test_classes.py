import io
import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.utils import timezone

from accounts.approvals import inbox
from accounts.models import AccountRequest, Mail, Site, User
from tests.support import in_days, link_in, mail_to

ROSTER = "name;email\nSample, Ana;ana@example.org\nSample old;Student@example.org\n"
ACCEPTANCE = {"name": "Ana Sample", "login": "ana", "accept_policy": "on"}


@pytest.fixture
def import_people(people, tmp_path, transactional_db):
    def run(*flags, text=ROSTER):
        (tmp_path / "physics.csv").write_text(text)
        out = io.StringIO()
        call_command(
            "import_people",
            tmp_path / "physics.csv",
            "--supervisor=Professor@example.org",
            "--json",
            *flags,
            stdout=out,
        )
        return json.loads(out.getvalue())

    return run


def test_a_class_is_previewed_invited_once_and_admitted_on_acceptance(people, cluster, as_user, client):
    professor, fields = as_user(people.professor), {"name": "Physics 101", "ends_on": in_days(120)}
    preview = professor.post(
        "/classes/new/", fields | {"file": SimpleUploadedFile("class.csv", f"{ROSTER}Sample none;".encode())}
    )
    assert all(words in preview.text for words in ("Has an account already", "Row 4:", "Send 1 invitation"))
    assert not Mail.objects.exists()

    for _click in range(2):
        progress = professor.post("/classes/new/", fields | {"text": preview.context["previewed"], "send": 1}).url
    link = link_in(Mail.objects.get())
    assert "Sample, Ana" in client.get(link).text
    for _click in range(2):
        client.post(link, ACCEPTANCE)
    ana = User.objects.get(email="ana@example.org")
    assert (ana.supervisor, ana.ends_on, ana.logins.get().name) == (people.professor, in_days(120), "ana")
    assert "1 invited, 1 accepted, 0 ready" in professor.get(progress).text
    ana.logins.update(state="ready")
    assert "1 invited, 1 accepted, 1 ready" in professor.get(progress).text


def test_a_professor_invites_only_under_their_own_name(people, as_user):
    as_user(people.professor).post("/classes/new/", {"name": "x", "text": ROSTER, "send": 1, "supervisor": "lecturer"})
    assert AccountRequest.objects.get().supervisor == people.professor


def test_the_command_has_a_dry_run_and_is_safe_to_repeat(import_people):
    report = import_people("--dry-run")
    assert [(p["name"], p["email"]) for p in report["people"]] == [
        ("Sample, Ana", "ana@example.org"),
        ("Sample old", "student@example.org"),
    ]
    assert (report["problems"], Mail.objects.count()) == ([], 0)
    assert [import_people()["people"][0]["outcome"] for _run in range(2)] == ["invite", "invited"]
    assert Mail.objects.count() == 1


def test_with_an_error_the_command_invites_nobody(import_people):
    with pytest.raises(CommandError):
        import_people(text=f"{ROSTER}Sample;nowhere")
    assert not AccountRequest.objects.exists()


def test_an_invitation_lapses_and_can_be_sent_again(import_people, client):
    import_people()
    AccountRequest.objects.update(created_at=timezone.now() - timedelta(days=31))
    assert "no longer works" in client.post(link_in(Mail.objects.get()), ACCEPTANCE).text
    import_people()
    assert [client.get(link_in(mail)).status_code for mail in mail_to("ana@example.org")] == [404, 200]


def test_where_staff_decide_too_an_accepted_invitation_waits_for_them(import_people, people, client):
    Site.objects.create(staff_decide_too=True)
    import_people()
    client.post(link_in(Mail.objects.get()), ACCEPTANCE)
    assert ([request.login for request in inbox.awaiting(people.admin)], inbox.awaiting(people.professor)) == (
        ["ana"],
        [],
    )
