import socket
from contextlib import suppress

from django.core.cache import cache

from clusters.shell import NotSent
from interactive import endings, routines
from interactive.scripts import relay
from jobs.models import Job
from tests import cast


def test_someone_whose_home_hangs_is_not_waited_for_in_every_run(login, monkeypatch, request):
    def hang(session):
        waits.append(session)
        raise NotSent("It timed out.")

    waits = []
    request.addfinalizer(cache.clear)
    monkeypatch.setattr(endings, "clear", hang)
    monkeypatch.setattr(routines, "HUNG_SECONDS", 0, raising=False)
    for _session in range(3):
        cast.session(login)
    Job.objects.update(state="completed", session=Job.Session.READY)
    for _run in range(2):
        routines.check_sessions(login.cluster)
    assert len(waits) == 1
    cache.clear()
    routines.check_sessions(login.cluster)
    assert len(waits) == 2


def test_the_relay_lets_go_of_an_app_that_does_not_read_once_the_gateway_has_gone():
    (gateway, near), (far, app) = socket.socketpair(), socket.socketpair()
    with near, app:
        joining = relay.in_thread(relay.join, near, far)
        gateway.settimeout(0.2)
        with gateway, suppress(TimeoutError):
            gateway.sendall(bytes(2**24))
        app.sendall(b"An answer")
        joining.join(5)
        assert not joining.is_alive()
