import json
import re
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.utils import timezone

from accounts.approvals import lifecycle
from accounts.models import User
from clusters.models import Announcement, Cluster, Routine
from clusters.snapshot import cache as snapshot_cache
from clusters.snapshot import poll as polling
from tests.support import at_once, report

QUEUE = [report("1", "pending", name="own-work"), report("2", "pending", name="secret-sauce", owner="teammate")]


@pytest.fixture
def poll(login):
    def poll(reports=QUEUE, seconds_ago=0):
        polling.store(Cluster.objects.get(), reports, [], [])
        at = timezone.now() - timedelta(seconds=seconds_ago)
        Routine.objects.update_or_create(cluster=login.cluster, name="poll", defaults={"succeeded_at": at})

    poll()
    return poll


@pytest.fixture
def open_page(poll, as_user, people):
    def open_page(user=people.student, path="/queue/"):
        client = as_user(user)
        tag = re.search(r'data-tag="(.*?)"', client.get(path).text)[1].replace("&quot;", '"')

        def refresh():
            cache.clear()  # As a second's wait would.
            return client.get(path, headers={"HX-Request": "true", "If-None-Match": tag})

        return refresh

    return open_page


def test_an_unchanged_queue_is_304_with_its_new_age_and_is_not_read(open_page, poll, django_assert_num_queries):
    refresh = open_page()
    poll(seconds_ago=10)
    response = refresh()
    assert (response.status_code, response["Cache-Control"]) == (304, "no-store")
    assert re.search(r'data-age="1\d"', json.loads(response["HX-Trigger"])["unchanged"]["age"])
    # The session, the person, their login, and what all refreshes of one second share: cluster, poll and announcements.
    with django_assert_num_queries(6):
        assert refresh().status_code == 304


@pytest.mark.parametrize(
    ("change", "shows"),
    [
        (lambda poll: poll([*QUEUE, report("3", "pending", name="newcomer")]), "newcomer"),
        (lambda poll: Announcement.objects.create(text="Scratch is full"), "Scratch is full"),
        (lambda poll: poll([]), "No jobs are running"),
        (lambda poll: poll(seconds_ago=3600), "may not be running"),
        (lambda poll: Routine.objects.update(error="No route to host"), "No route to host"),
        (lambda poll: Cluster.objects.update(hides_others_jobs=True), "does not show whose"),
        (lambda poll: User.objects.update(language="pt-br"), "own-work"),
        (lambda poll: User.objects.update(time_zone="Asia/Tokyo"), "JST"),
        (lambda poll: User.objects.update(is_staff=True), "/queue/lab/2/"),
    ],
)
def test_whatever_the_reader_would_notice_is_sent(open_page, poll, change, shows):
    refresh = open_page()
    change(poll)
    assert shows in refresh().text


def test_a_size_that_is_named_shows_after_the_next_poll(open_page, poll, login):
    refresh = open_page()
    login.cluster.sizes.create(name="one-core", partition="batch", gpus=0, cpus=1, memory_mib=1024)
    poll()
    assert ">one-core<" in refresh().text


def test_time_left_runs_down_in_a_queue_that_does_not_change(open_page, poll):
    running = [report("1", started_at=timezone.now() - timedelta(seconds=90), time_limit=7200)]
    poll(running, seconds_ago=40)
    refresh = open_page()
    poll(running)
    assert "1 h 58 min" in refresh().text


def test_someone_suspended_is_refused_whatever_tag_they_hold(open_page, people):
    refresh = open_page()
    lifecycle.suspend(people.student, people.admin, "A test", cancel_jobs=False)
    assert refresh().url.startswith("/sign-in/")


@pytest.mark.parametrize("query", ["", "mine=1", "q=-", "sort=name"])
def test_what_is_shared_between_readers_shows_each_only_their_own(poll, people, as_user, query):
    Cluster.objects.update(hides_others_jobs=True)
    as_user(people.admin).get(f"/queue/?{query}")
    for user, names in [(people.student, ["own-work"]), (people.teammate, ["secret-sauce"]), (people.professor, [])]:
        page = as_user(user).get(f"/queue/?{query}").text
        assert (re.findall("own-work|secret-sauce", page), page.count('class="mine"')) == (names, len(names))


def test_readers_at_once_make_it_once_for_each_poll(poll):
    made = []
    for count in (1, 2):
        cluster = Cluster.objects.get()
        ask = lambda cluster=cluster: snapshot_cache.once(cluster, "sample", lambda: made.append(1) or len(made))  # noqa: E731
        assert at_once(ask, ask, ask) == [count] * 3
        poll()
