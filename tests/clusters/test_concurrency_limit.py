import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest import mock

import pytest

from clusters import connections
from clusters.connections import ConcurrencyLimit
from clusters.shell import NotSent, ReplyLost
from tests.support import eventually


def test_a_line_waits_in_order_for_as_long_as_the_cluster_keeps_answering(cluster, monkeypatch):
    """Each read takes most of the patience, by a clock that only the reads advance."""
    slots, served = ConcurrencyLimit(1, patience=100), []
    monkeypatch.setattr(connections, "time", mock.Mock(monotonic=lambda: 90 * len(served)))

    def read(number):
        with slots.take(cluster):
            served.append(number)

    with ThreadPoolExecutor(12) as threads, slots.take(cluster):
        for number in range(12):
            threads.submit(read, number)
            eventually(lambda number=number: len(slots._lines[cluster.pk].waiting) > number, 30, 0.001)
    assert served == list(range(12))


def test_after_one_has_waited_in_vain_none_waits_until_the_cluster_answers(cluster):
    def waits():
        real = threading.Condition.wait
        with mock.patch.object(threading.Condition, "wait", autospec=True, side_effect=real) as wait:
            with pytest.raises(NotSent), slots.take(cluster):
                pass
            return wait.called

    slots, seen = ConcurrencyLimit(1, patience=0.2), []
    for ending in (ReplyLost, FileNotFoundError, ReplyLost):
        with suppress(ending), slots.take(cluster):
            seen.append(waits())
            raise ending
    assert seen == [True, False, True]


def test_a_slow_cluster_is_waited_for_longer_than_one_that_has_just_timed_out(cluster, monkeypatch):
    def seconds_waited():
        with slots.take(cluster):
            began = clock.now
            with pytest.raises(NotSent), slots.take(cluster):
                pass
            return clock.now - began

    def wait(seconds):
        clock.now += seconds

    slots, clock = ConcurrencyLimit(1, patience=3, benefit=6), mock.Mock(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(connections, "time", clock)
    monkeypatch.setattr(slots._changed, "wait", wait)
    for failed_after, later, expected in ((0, 0, 9), (6, 0, 3), (6, 61, 9)):
        with suppress(ReplyLost), slots.take(cluster):
            wait(failed_after)
            raise ReplyLost
        wait(later)
        assert seconds_waited() == expected


def test_one_person_cannot_take_the_last_slot(cluster):
    slots = ConcurrencyLimit(2, patience=0)
    with slots.take(cluster, "busy"):
        with pytest.raises(NotSent), slots.take(cluster, "busy"):
            pass
        with slots.take(cluster, "other"), pytest.raises(NotSent), slots.take(cluster, "third"):
            pass
