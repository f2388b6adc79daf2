import threading
import time
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from clusters import routines
from clusters.models import Cluster, Routine
from clusters.shell import NotSent
from core.background import after
from tests.support import at_once


@pytest.fixture
def work(cluster, monkeypatch):
    """Registers a routine, and returns how to run it and how often it has run."""

    class Work:
        runs, body = 0, staticmethod(lambda: None)

        def __call__(self, cluster):
            self.runs += 1
            self.body()
            return 60

        def run(self):
            routines.run_if_due(cluster.pk, "test")

    monkeypatch.setitem(routines._registry, "test", Work())
    return routines._registry["test"]


def test_it_rests_until_it_is_due_or_requested(work, cluster):
    work.run()
    work.run()
    assert work.runs == 1
    routines.request_run(cluster, "test")
    work.run()
    assert work.runs == 2


def test_a_request_during_a_run_waits_for_it_and_is_not_lost(work, cluster):
    work.body = lambda: (routines.request_run(cluster, "test"), work.run())
    work.run()
    assert work.runs == 1

    work.body = lambda: None
    work.run()
    assert work.runs == 2


@pytest.mark.django_db(transaction=True)
def test_a_request_is_not_lost_to_a_first_run_that_begins_before_its_commit(work, cluster):
    asked, seen = threading.Event(), []
    work.body = lambda: seen.append(Cluster.objects.get().name)

    def change():
        with transaction.atomic():
            Cluster.objects.update(name="Changed")
            routines.request_run(cluster, "test")
            asked.set()
            time.sleep(0.5)

    assert at_once(change, lambda: asked.wait() and work.run()) == [None, None]
    work.run()
    assert seen[-1] == "Changed"


def test_a_killed_workers_run_is_repeated_when_its_lease_ends(work):
    def killed():
        raise SystemExit

    work.body = killed
    with pytest.raises(SystemExit):
        work.run()
    work.body = lambda: None
    work.run()
    assert work.runs == 1

    Routine.objects.update(leased_until=timezone.now() - timedelta(seconds=1))
    work.run()
    assert work.runs == 2


def test_a_failure_is_recorded_and_keeps_the_time_of_the_last_success(work, cluster):
    def unreachable():
        raise NotSent("No route")

    work.run()
    succeeded_at = Routine.objects.get().succeeded_at
    work.body = unreachable
    routines.request_run(cluster, "test")
    work.run()

    assert Routine.objects.values_list("error", "succeeded_at").get() == ("No route", succeeded_at)


@pytest.mark.parametrize(("took", "rest"), [(0, 1.5), (4, 12), (30, 60)])
@pytest.mark.parametrize("fails", [False, True])
def test_the_controller_gets_a_rest_that_grows_as_it_slows(work, cluster, monkeypatch, took, rest, fails):
    clock = [timezone.now() + timedelta(seconds=1)]

    def wait(seconds):
        clock[0] += timedelta(seconds=seconds)

    def query():
        wait(took)
        if fails:
            raise NotSent("Timed out")

    cluster.routines.create(name="test")
    monkeypatch.setattr(routines, "_paced", {"test"})
    monkeypatch.setattr(timezone, "now", lambda: clock[0])
    work.body = query
    work.run()
    routines.request_run(cluster, "test")
    for seconds, runs in [(rest - 0.1, 1), (0.1, 2)]:
        wait(seconds)
        work.run()
        assert work.runs == runs


def test_chores_fill_the_rest_and_do_not_lengthen_it(cluster, monkeypatch):
    clock = [began := timezone.now() + timedelta(seconds=1)]

    def query(_cluster):
        clock.append(began + timedelta(seconds=4))
        return routines.Rest(2, chores=clock.append)

    cluster.routines.create(name="test")
    monkeypatch.setitem(routines._registry, "test", query)
    monkeypatch.setattr(routines, "_paced", {"test"})
    monkeypatch.setattr(timezone, "now", lambda: clock[-1])
    routines.run_if_due(cluster.pk, "test")
    assert clock[-1] == Routine.objects.get().leased_until == began + timedelta(seconds=4 + 12)


def test_following_seldom_does_not_slow_the_poll(cluster, monkeypatch):
    cluster.poll_seconds, cluster.follow_seconds = 15, 120
    cluster.save()
    monkeypatch.setitem(routines._registry, Routine.POLL, lambda cluster: cluster.poll_seconds)
    routines.run_if_due(cluster.pk, Routine.POLL)
    poll = Routine.objects.get()
    assert poll.leased_until <= poll.due_at


@pytest.mark.parametrize(("rest", "is_stale"), [(10, False), (-10, True)])
def test_a_poll_that_backs_off_is_not_taken_for_a_dead_worker(cluster, rest, is_stale):
    cluster.routines.create(name="poll", succeeded_at=after(-70), leased_until=after(rest))
    assert cluster.is_stale == is_stale
