"""What waits after a restore, apart from the clusters. tests/integration/test_restore.py has those."""

import pytest
from django.core import mail
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from accounts import tasks
from accounts.approvals import lifecycle
from accounts.auth import passwords, tokens
from accounts.models import AccountRequest, AuditEvent, Mail, Restore, User
from clusters import interventions
from clusters.connections import shell_of
from clusters.models import Login
from clusters.routines import run_if_due
from clusters.shell import NotSent
from jobs.models import ChatMessage
from jobs.notifications import webhooks
from portal.logs import without_secrets
from portal.review import holding
from portal.review.deciding import Review
from tests.cast import PASSWORD
from tests.restoring import review, reviewer
from tests.support import HOSTILE, in_days


def restore():
    holding.hold(timezone.now())


def signed_in(name):
    client = Client()
    assert client.post("/sign-in/", {"username": name, "password": PASSWORD}).status_code == 302
    return client


def form_of(client, **choices):
    context = client.get("/restore/").context
    suggested = {kind.name: chosen for kind, _items, chosen in context["groups"] if chosen}
    return suggested | {"version": context["review"].version} | choices


def run_the_tasks():
    tasks.expire_and_remind()
    tasks.send_mail()
    webhooks.send_due()


@pytest.mark.parametrize(("choice", "afterwards"), [((), [302, 401, 404]), (("--accept", "all"), [200, 200, 302])])
def test_sessions_tokens_and_links_wait(people, as_user, api, client, choice, afterwards):
    browser, program = as_user(people.student), api(people.student)
    link = passwords.password_path(people.teammate)

    def answers():
        return [page.status_code for page in (browser.get("/jobs/"), program.get("/api/v1/jobs/"), client.get(link))]

    restore()
    assert answers() == [302, 503, 503]
    assert [client.get(path).status_code for path in ("/", "/sign-in/", "/health/live/")] == [200] * 3
    review("--finish", *choice)
    assert answers() == afterwards


def test_a_password_shows_the_queue_and_gives_no_role(people, login):
    restore()
    admin = signed_in("admin")
    assert [admin.get(path).status_code for path in ("/", "/queue/", "/nodes/", "/jobs/")] == [200] * 4
    assert "/audit/" not in admin.get("/").text
    closed = ["/restore/", "/audit/", "/console/", "/people/", "/files/", "/profile/", "/api/v1/queue/"]
    assert {admin.get(path).status_code for path in closed} == {503}
    assert {admin.post(path).status_code for path in [*closed, "/profile/keys/", "/password/"]} == {503}
    assert User.objects.get(username="admin").is_staff


def test_signing_in_again_does_not_wake_a_copy_of_the_old_cookie(people):
    owner, copy = signed_in("student"), Client()
    copy.cookies["sessionid"] = owner.cookies["sessionid"].value
    restore()
    owner.post("/sign-in/", {"username": "student", "password": PASSWORD})
    assert (owner.get("/jobs/").status_code, copy.get("/jobs/").status_code) == (200, 302)


def test_the_link_works_once_and_only_for_its_restore(people, client):
    restore()
    used = review("--link", "admin@example.org")["link"]
    assert [client.get(used).status_code, client.post(used).status_code, Client().post(used).status_code] == [
        200,
        302,
        404,
    ]
    assert client.get("/audit/").status_code == 200
    assert without_secrets(used).endswith("/restore/[hidden]/")
    with pytest.raises(CommandError, match="not an administrator"):
        review("--link", "student@example.org")

    unused = review("--link", "admin@example.org")["link"]
    restore()
    assert (Client().post(unused).status_code, client.get("/audit/").status_code) == (404, 503)


def test_the_page_finishes_with_exceptions_and_keeps_the_reviewer_signed_in(people):
    for name in ("kept", HOSTILE[:80]):
        tokens.create_token(people.student, name)
    kept = people.student.api_tokens.get(name="kept")
    restore()
    client = reviewer(people.admin)
    assert "<img src=x" not in client.get("/restore/").text

    exceptions = {"except": [f"token:{kept.pk}", "role:professor/lecturer"]}
    assert client.post("/restore/", form_of(client) | exceptions).url == "/"
    assert list(people.student.api_tokens.all()) == [kept]
    assert [person.username for person in User.objects.supervisors()] == ["professor"]
    assert Mail.objects.filter(recipient=people.student.email, subject__contains="tokens").count() == 1
    assert AuditEvent.objects.filter(action="restore.refused", detail="role:professor/lecturer", actor=people.admin)
    assert "Nothing is waiting" in client.get("/restore/").text


def test_a_choice_counts_only_for_what_was_shown(people):
    restore()
    form = form_of(client := reviewer(people.admin))
    User.objects.filter(username="student").update(is_staff=True)
    assert "The list has changed" in client.post("/restore/", form).text
    assert Restore.waiting()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--finish", "--refuse", "role"], "only administrator"),
        (["--finish", "--refuse", "tokens"], "not in the review: tokens"),
        (["--finish", "--refuse", "token", "--accept", "token"], "both"),
        (["--refuse", "token"], "Add --finish"),
    ],
)
def test_a_review_that_is_refused_changes_nothing(people, arguments, words):
    tokens.create_token(people.student, "laptop")
    restore()
    with pytest.raises(CommandError, match=words):
        review(*arguments)
    assert (bool(Restore.waiting()), people.student.api_tokens.count()) == (True, 1)


def test_refusing_passwords_spares_only_the_reviewers(people):
    restore()
    review("--finish", "--refuse", "sign_in", "--by", "admin@example.org")
    assert [user.username for user in User.objects.all() if user.check_password(PASSWORD)] == ["admin"]


def test_the_outbox_does_not_blame_the_mail_server_for_a_mail_that_was_dropped(people):
    passwords.mail_password_link(people.coordinator)
    Mail.objects.update(error="Connection refused", cause=Mail.Cause.UNREACHABLE)
    restore()
    review("--finish", "--refuse", "mail", "--by", "admin@example.org")
    dropped = Mail.objects.get(due_at=None)
    assert (dropped.get_cause_display(), dropped.reply) == ("", "Dropped after a restore.")


@pytest.mark.parametrize(("choice", "is_sent"), [("--accept", True), ("--refuse", False)])
def test_mail_reminders_and_expiry_wait(people, choice, is_sent):
    passwords.mail_password_link(people.coordinator)
    ChatMessage.objects.create(user=people.student, text="Started")
    User.objects.filter(username="student").update(ends_on=in_days(-1))
    User.objects.filter(username="teammate").update(ends_on=in_days(3))
    restore()
    lifecycle.suspend(people.other_coordinator, people.admin, "Left")
    run_the_tasks()
    assert [letter.to for letter in mail.outbox] == [["chemist@example.org"]]
    assert (ChatMessage.objects.get().attempts, User.objects.get(username="student").is_active) == (0, True)

    review("--finish", choice, "mail", "expiry", "reminder", "--by", "admin@example.org")
    run_the_tasks()
    told = {letter.to[0].partition("@")[0] for letter in mail.outbox}
    assert ("coordinator" in told, "teammate" in told, ChatMessage.objects.exists()) == (is_sent,) * 3
    assert User.objects.get(username="student").is_active != is_sent


def test_an_invitation_is_withdrawn_unless_it_is_accepted(people, client):
    invitation = AccountRequest.objects.create(state="invited", email="new@example.org", supervisor=people.professor)
    restore()
    assert client.get(invitation.applicant_path).status_code == 503
    review("--finish")
    assert client.get(invitation.applicant_path).status_code == 404


def test_nothing_from_the_backup_is_tried_on_a_cluster_on_hold(people, login):
    intervention = interventions.intervene(people.admin, login.cluster, "drain", "gpu01", "A fan")
    restore()
    run_if_due(login.cluster_id, interventions.INTERVENE)
    assert login.cluster.routines.get(name=interventions.INTERVENE).error == ""
    with pytest.raises(NotSent, match="review"):
        shell_of(Login.objects.get(pk=login.pk))

    type(login.cluster).objects.update(compared_at=timezone.now())
    assert f"action:staff-{intervention.pk}" in [item.id for item in Review.current().items]


def test_the_command_prints_no_control_characters(people, capsys):
    tokens.create_token(people.student, "a\x1b[2Jb")
    restore()
    call_command("review_restore")
    assert r"student  a\x1b[2Jb" in capsys.readouterr().out


def test_a_restore_that_was_cut_short_is_put_on_hold_before_serving(people, settings, tmp_path):
    settings.PORTAL_DATA_DIR = tmp_path
    holding.expect(timezone.now())
    holding.before_serving()
    assert (bool(Restore.waiting()), list(tmp_path.iterdir())) == (True, [])
