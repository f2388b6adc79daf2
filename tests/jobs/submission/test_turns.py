"""One person's many jobs do not put off the word of another's one, or its counting."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from clusters.routines import is_requested
from jobs.models import Job, NoticeSettings
from jobs.notifications import notices, webhooks
from jobs.tracking import measuring
from tests.support import mail_to


@pytest.fixture
def single(make_job, people, cluster):
    """It ended after five of somebody else's."""
    ended = {"ended_at": timezone.now() - timedelta(minutes=1)}
    for _job in range(5):
        make_job(**ended)
    return make_job(user=people.teammate, **ended)


def test_its_notice_is_in_the_first_batch(single, people, monkeypatch):
    monkeypatch.setattr(notices, "BATCH", 2)
    for person in (people.student, people.teammate):
        NoticeSettings.objects.create(user=person, on_end=True)
    notices.tell_of_events(single.cluster)
    assert [len(mail_to(person.email)) for person in (people.student, people.teammate)] == [1, 1]
    assert is_requested(single.cluster, notices.NOTICE)


def test_it_is_measured_in_the_first_batch(single, monkeypatch):
    monkeypatch.setattr(measuring, "BATCH", 2)
    single.cluster.keeps_history = False
    measuring.measure_jobs(single.cluster)
    done = Job.objects.filter(is_measured=True)
    assert (done.count(), single in done) == (2, True)


def test_webhooks_take_turns(people, as_user, web_server, settings):
    settings.PORTAL_WEBHOOK_HOSTS = [web_server.url]
    for person in (people.student, people.teammate):
        as_user(person).post("/notices/", {"webhook": f"{web_server.url}/hook"})
    webhooks.send_due()
    web_server.requests.clear()

    for text in ("first", "second", "third"):
        webhooks.queue_message(people.student, text)
    webhooks.queue_message(people.teammate, "single")
    webhooks.send_due()
    assert [json.loads(body)["text"] for _path, body in web_server.requests] == ["first", "single", "second", "third"]
