import threading
from unittest import mock

import pytest

from clusters.connections import ConcurrencyLimit
from clusters.shell import NotSent


def test_after_one_has_waited_in_vain_none_waits_until_the_cluster_answers(cluster):
    slots, real = ConcurrencyLimit(1, patience=0.01), threading.Semaphore.acquire
    with mock.patch.object(threading.Semaphore, "acquire", autospec=True, side_effect=real) as acquire:
        with slots.take(cluster):
            for _request in range(2):
                with pytest.raises(NotSent), slots.take(cluster):
                    pass
        with slots.take(cluster):
            pass
    assert [call.kwargs["timeout"] for call in acquire.call_args_list] == [0.01, 0.01, 0, 0.01]


def test_one_person_cannot_take_the_last_slot(cluster):
    slots = ConcurrencyLimit(2, patience=0)
    with slots.take(cluster, "busy"):
        with pytest.raises(NotSent), slots.take(cluster, "busy"):
            pass
        with slots.take(cluster, "other"), pytest.raises(NotSent), slots.take(cluster, "third"):
            pass
