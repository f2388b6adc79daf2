import json
from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.models import ChatMessage, Job, NoticeSettings
from jobs.notifications import webhooks
from jobs.notifications.notices import tell_of_events
from tests.support import mail_to


@pytest.fixture
def subjects(login):
    def subjects(user=login.user):
        tell_of_events(login.cluster)
        tell_of_events(login.cluster)
        return [mail.subject for mail in mail_to(user.email)]

    return subjects


@pytest.mark.parametrize(
    ("choice", "state", "subject"),
    [
        ("on_start", "running", "Started: job.sh (7 on Lab)"),
        ("on_start", "completed", None),
        ("on_end", "cancelled", "Cancelled: job.sh (7 on Lab)"),
        ("on_failure", "timeout", "Timed out: job.sh (7 on Lab)"),
        ("on_failure", "completed", None),
        ("by_mail", "failed", None),
    ],
)
def test_each_person_hears_what_they_chose_once(login, make_job, subjects, choice, state, subject):
    NoticeSettings.objects.create(user=login.user, **{choice: True})
    make_job(state=state)
    assert subjects() == [subject] * bool(subject)


def test_an_array_is_one_message_and_a_name_adds_no_header(login, make_job, subjects):
    NoticeSettings.objects.create(user=login.user, on_end=True)
    job = make_job(state="failed", name="a\nBcc: x")
    for member, state in [("1", "failed"), ("2", "completed"), ("3", "completed")]:
        Job.objects.create(parent=job, cluster=job.cluster, login=login, kind="task", member=member, state=state)
    assert subjects() == ["Failed: a Bcc: x (7 on Lab); Completed: 2, Failed: 1"]


def test_a_session_is_announced_unasked(make_job, subjects):
    make_job(state="running", is_session=True, session="ready")
    assert subjects() == ["Your session job.sh on Lab is ready"]


@pytest.fixture
def hook(login, as_user, web_server, settings):
    settings.PORTAL_WEBHOOK_HOSTS = [web_server.url]
    as_user(login.user).post("/notices/", {"on_end": "on", "webhook": f"{web_server.url}/T0/secret?a=b"})
    return web_server


def test_a_webhook_gets_a_test_and_then_notices_that_mention_nobody(hook, login, make_job, subjects, as_user):
    job = make_job(name="<!channel> @all")
    assert subjects() == []
    webhooks.send_due()

    assert [path for path, _body in hook.requests] == ["/T0/secret?a=b"] * 2
    text = json.loads(hook.requests[1][1])["text"]
    assert (text.startswith("Completed: &lt;!channel&gt; @\u200ball"), str(job.pk) in text) == (True, True)
    assert "secret" not in as_user(login.user).get("/notices/").text + NoticeSettings.objects.get().encrypted_webhook
    assert not ChatMessage.objects.exists()


@pytest.mark.parametrize(("status", "is_retried"), [(503, True), (404, False), (307, False)])
def test_a_refusal_is_shown_and_no_redirect_is_followed(hook, login, as_user, status, is_retried):
    hook.status = status
    webhooks.send_due()
    assert (len(hook.requests), bool(ChatMessage.objects.get().due_at)) == (1, is_retried)
    assert f"HTTP {status}" in as_user(login.user).get("/notices/").text


def test_a_host_that_the_site_has_dropped_gets_nothing(hook, settings):
    settings.PORTAL_WEBHOOK_HOSTS = []
    webhooks.send_due()
    assert hook.requests == []


@pytest.mark.parametrize(
    "url",
    [
        "http://hooks.slack.com/x",
        "https://hooks.slack.com.example.org/x",
        "https://hooks.slack.com@example.org/x",
        "https://hooks.slack.com:8443/x",
        "https://hooks.slack.com/x y",
    ],
)
def test_only_the_sites_hosts_can_be_saved(login, as_user, url):
    assert "allows webhooks only at" in as_user(login.user).post("/notices/", {"webhook": url}).text
    assert not NoticeSettings.objects.exists()


@pytest.fixture
def waiting(login):
    login.cluster.autoscaling.create(partition="batch")

    def waiting(count, reason):
        own = {"cluster": login.cluster, "login": login, "state": "pending", "partition": "batch", "reason": reason}
        long_ago = timezone.now() - timedelta(hours=1)
        Job.objects.bulk_create(Job(scheduler_id=number, submitted_at=long_ago, **own) for number in range(count))

    return waiting


def test_jobs_that_wait_for_something_else_do_not_hide_a_stuck_one(waiting, subjects, django_assert_max_num_queries):
    waiting(250, "Dependency")
    waiting(1, "Resources")
    with django_assert_max_num_queries(30):
        assert len(subjects()) == 1


def test_a_partition_that_gets_no_nodes_is_one_message_for_each_person(waiting, subjects, people):
    waiting(5, "Resources")
    assert (len(subjects()), len(subjects(people.admin))) == (1, 1)
