"""Sessions, from a request through the gateway, sshd and the relay to an app in a job."""

import socket
import threading
from contextlib import suppress
from datetime import timedelta
from urllib.parse import urlsplit
from uuid import uuid4

import psutil
import pytest
import requests
from django.utils import timezone

from clusters.encryption import decrypt
from interactive import catalog, sessions, words
from interactive.launching import Launch, Resources
from interactive.models import Session
from jobs.models import Job, JobSettings
from tests.fixtures.sample_app import as_a_sites_app
from tests.integration.test_sshd_settings import sshd_with
from tests.support import HOSTILE, eventually, subjects_to

pytestmark = pytest.mark.several_users
VISIT = {"Sec-Fetch-Dest": "document", "Sec-Fetch-Site": "cross-site"}
APPS = [as_a_sites_app("sample"), as_a_sites_app("tcp", "port")]


def submitted(site, login, app="sample", apps=APPS, seconds=600, **choices):
    JobSettings.objects.update_or_create(cluster=site.cluster, defaults={"apps": apps, "sessions_per_person": 9})
    site.run("poll")
    site.cluster.refresh_from_db()
    launch = Launch(catalog.known_apps(JobSettings.of(site.cluster))[app], Resources(seconds), **choices)
    session = sessions.start_session(login.user, site.cluster, launch, key=str(uuid4()))
    site.send()
    return session


def until(site, session, check):
    def reached():
        site.run("follow")
        site.run("sessions")
        found = Session.objects.get(pk=session.pk)
        assert check(found) or not found.is_cleared, (found.job.state, found.job.submission.message, found.log)
        return check(found) and found

    return site.eventually(reached)


def started(site, login, app="sample", **choices):
    return until(site, submitted(site, login, app, **choices), lambda found: found.is_open)


def ended(site, session):
    return until(site, session, lambda found: found.is_cleared)


def upgraded(gateway, session, headers):
    """A WebSocket to the sample app, which sends back each byte."""
    client = socket.create_connection(("127.0.0.1", gateway.port), 30)
    lines = {"Host": urlsplit(session.url).netloc, "Upgrade": "websocket", "Connection": "Upgrade"} | headers
    head = "".join(f"{name}: {value}\r\n" for name, value in lines.items())
    client.sendall(f"GET / HTTP/1.1\r\n{head}\r\n".encode())
    return client, int(client.recv(1000).split()[1])


def test_an_app_runs_in_its_folder_and_environment_and_leaves_nothing(lab, member, gateway):
    folder = HOSTILE.replace("/", "")
    lab.sh(member.name, 'mkdir -- "$1"', folder)
    session = started(lab, member, folder=folder, environment="modules", environment_name="sample-cuda/12.4")
    seen = gateway.ask(f"{session.url}a b/é?c=%2F", headers=gateway.as_owner(session)).json()
    assert (seen["path"], seen["folder"]) == ("/a%20b/%C3%A9?c=%2F", f"/home/{member.name}/{folder}")
    assert (seen["env"]["SAMPLE_CUDA"], seen["env"]["SLURM_JOB_ID"]) == ("12.4", session.job.scheduler_id)
    assert gateway.ask(session.url, "POST", gateway.as_owner(session), data=bytes(9_000_000)).text == "9000000"
    lab.run("notice")
    assert "is ready" in subjects_to(member.user)[-1]

    stream, status = upgraded(gateway, session, gateway.as_owner(session))
    sessions.end_session(session.job, member.user)
    with stream, suppress(ConnectionResetError):
        assert (status, stream.recv(1)) == (101, b"")
    assert gateway.ask(session.url, headers=gateway.as_owner(session)).status_code == 409
    assert ended(lab, session).encrypted_secret == ""
    left = (
        f"find ~/.cluster-portal/sessions/* {seen['env']['SESSION_DIR']} ~/pwned 2>/dev/null; pgrep -u $USER python3; :"
    )
    eventually(lambda: not lab.sh(member.name, left))


def test_nobody_else_gets_in_at_the_gateway_or_on_the_node(lab, member, gateway, people):
    session, other, browser = started(lab, member), lab.admit(), gateway.sign_in(member.user)
    for person in (other.user, people.admin):
        assert gateway.ask(session.url, headers=gateway.token_of(person)).status_code == 404
        assert gateway.sign_in(person).get(f"{session.get_absolute_url()}open/").status_code == 404
    assert gateway.ask(session.url).status_code == 401
    assert gateway.ask(f"{session.url}lab", headers=VISIT).headers["Location"].endswith("/open/?next=/lab")

    ticket = browser.get(f"{session.get_absolute_url()}open/?next=//example.org").url
    first, second = gateway.ask(ticket), gateway.ask(ticket)
    assert (first.status_code, first.headers["Location"], second.status_code) == (303, "/", 401)
    assert "domain" not in first.headers["Set-Cookie"].lower()

    entry = gateway.enter(session, browser)
    seen = gateway.ask(session.url, headers={"Cookie": f"a=1; {entry['Cookie']}; b=2"}).json()
    assert seen["headers"]["Cookie"] == "a=1; b=2"
    assert "Authorization" not in gateway.ask(session.url, headers=gateway.as_owner(session)).json()["headers"]
    greedy = gateway.ask(f"{session.url}greedy", headers=entry).headers
    assert (greedy["Set-Cookie"], "Clear-Site-Data" in greedy) == ("own=1; Path=/", False)
    sibling = f"http://{'0' * 32}.localhost:{gateway.port}"
    assert gateway.ask(sibling, headers=entry).status_code == 401
    assert gateway.ask(session.url, "POST", entry | {"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert upgraded(gateway, session, entry | {"Origin": sibling})[1] == 403

    secret, private = decrypt(session.encrypted_secret), seen["env"]["SESSION_DIR"]
    for path in (f"{private}/app.sock", f"/home/{member.name}/.cluster-portal/sessions"):
        assert "Permission denied" in lab.sandbox.run(other.name, "stat", path).stderr
    assert lab.sh(member.name, f"stat -c %a {session.folder}/relay-* ~/.cluster-portal") == "600\n700"
    assert secret not in lab.sh("root", "ps -ewwo args") + lab.output(session.job) + str(seen)
    with socket.create_connection((session.relay_host, session.relay_port), 30) as guess:
        guess.sendall(bytes(64) + b"aGET / HTTP/1.0\r\n\r\n")
        with suppress(ConnectionResetError):
            assert len(guess.makefile("rb").read()) == 64  # Its own proof, and no more.

    browser.logout()
    assert gateway.ask(session.url, headers=entry).status_code == 401


def test_whoever_has_taken_the_relays_port_is_sent_nothing(lab, member, gateway):
    session, received = started(lab, member), []

    def pretend(listener):
        with listener.accept()[0] as connection:
            connection.sendall(bytes(64) + b"y")
            received.append(connection.makefile("rb").read())

    with socket.create_server((session.relay_host, 0)) as listener:
        Session.objects.update(relay_port=listener.getsockname()[1])
        (impostor := threading.Thread(target=pretend, args=[listener])).start()
        answer = gateway.ask(session.url, headers=gateway.as_owner(session))
        impostor.join()
    assert (answer.status_code, "not_the_relay" in answer.text, len(received[0])) == (502, True, 32)
    assert "no_node" in gateway.ask(session.url, headers=gateway.as_owner(session)).text


def test_an_app_that_knows_only_tcp_has_a_network_of_its_own(lab, member, gateway):
    session = started(lab, member, "tcp")
    port = int(gateway.ask(session.url, headers=gateway.as_owner(session)).json()["env"]["PORT"])
    listening = lab.sh(member.name, "awk -v uid=$UID '$4 == \"0A\" && $8 == uid {print $2}' /proc/net/tcp")
    assert [int(address.partition(":")[2], 16) for address in listening.split()] == [session.relay_port] != [port]


def test_a_shell_is_in_the_job_and_ends_it(lab, member, gateway):
    session, browser = started(lab, member, "shell"), gateway.sign_in(member.user)
    screen = gateway.connect(session, browser, query="?columns=99&rows=33")
    assert screen.run("echo $SLURM_JOB_ID $(stty size)", f"{session.job.scheduler_id} 33 99")
    screen.connection.shutdown()
    screen = gateway.connect(session, browser)
    assert screen.shows("33 99")
    screen.type("exit\r")
    assert ended(lab, session).job.state == "completed"


def test_what_keeps_an_app_from_starting_is_named(lab, member, gateway):
    # From a user namespace in which nobody is mapped, the kernel allows no other.
    no_namespaces = 'python3() { unshare --user python3 "$@"; }'
    apps = [
        {"name": "crash", "command": "echo 'Bad setting' >&2; exit 3"},
        {"name": "confined", "command": "echo It ran", "listens": "port", "setup": no_namespaces},
    ]
    expected = {
        "jupyterlab": ("pip install --user jupyterlab", "jupyter-lab: not found"),
        "crash": ("did not start", "Bad setting"),
        "confined": ("namespaces", "no network namespace"),
    }
    for name, session in [(name, submitted(lab, member, name, apps)) for name in expected]:
        session = ended(lab, session)
        cause = words.why_it_ended(session, catalog.app_named(name, JobSettings.of(lab.cluster)))
        assert (expected[name][0] in cause, expected[name][1] in session.log) == (True, True), (cause, session.log)
        assert "It ran" not in session.log


def test_it_is_not_ready_until_the_app_has_answered_through_the_gateway(lab, member, gateway):
    late = APPS[0] | {"command": f"until [ -e ~/go ]; do sleep 0.1; done\n{APPS[0]['command']}"}
    with sshd_with(lab, "AllowTcpForwarding no"):
        session = until(lab, submitted(lab, member, apps=[late]), lambda found: found.trouble == "no_forwarding")
        assert "AllowTcpForwarding" in gateway.sign_in(member.user).get("/sessions/").text
    assert until(lab, session, lambda found: found.trouble == "not_listening").state == "starting"
    lab.sh(member.name, "touch go")
    assert until(lab, session, lambda found: found.is_open).trouble == ""


def test_its_owner_is_warned_of_its_limit_and_of_idleness(lab, member, gateway):
    def after_a_quiet_hour(**more):
        Session.objects.update(used_at=timezone.now() - timedelta(hours=1), **more)
        lab.run("sessions")
        return Session.objects.get()

    session = started(lab, member, seconds=3600)
    Job.objects.update(started_at=timezone.now() - timedelta(minutes=55))
    JobSettings.objects.update(session_idle_minutes=30)
    assert after_a_quiet_hour().idle_until
    assert [subject.split()[-1] for subject in subjects_to(member.user)[-2:]] == ["soon", "idle"]
    page = gateway.sign_in(member.user).get("/sessions/").text
    assert ("Save your work" in page, "Keep using it" in page) == (True, True)

    gateway.ask(session.url, headers=gateway.as_owner(session))
    assert Session.objects.get().idle_until is None
    lab.sh(member.name, f"touch {session.folder}/busy")
    assert not after_a_quiet_hour(idle_until=timezone.now()).is_ending
    lab.sh(member.name, f"rm {session.folder}/busy")
    assert after_a_quiet_hour(idle_until=timezone.now()).ending == "idle"
    assert ended(lab, session).job.state == "cancelled"


def test_floods_and_huge_frames_cost_bounded_memory_and_delay_nobody(lab, member, gateway):
    session = started(lab, member)
    owner = gateway.as_owner(session)
    before = psutil.Process().memory_info().rss
    unread = [gateway.ask(f"{session.url}megabytes/100000", headers=owner, stream=True) for _ in range(4)]
    stream, _status = upgraded(gateway, session, owner)
    stream.sendall(b"\x82\xff" + (2**40).to_bytes(8, "big") + b"mask")
    stream.settimeout(2)
    with pytest.raises(TimeoutError):  # Its echo is not read, so the sender is stopped in turn.
        [stream.sendall(bytes(2**20)) for _megabyte in range(500)]
    assert len(gateway.ask(f"{session.url}megabytes/3", headers=owner).content) == 3 * 2**20
    assert psutil.Process().memory_info().rss - before < 100 * 2**20

    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        gateway.ask(f"{session.url}cut", headers=owner)
    for connection in (*unread, stream):
        connection.close()
    eventually(lambda: not gateway.state.open_streams["web"])


def test_a_node_that_hangs_holds_up_only_its_own_sessions(lab, member, gateway):
    hung, other = (until(lab, one, lambda found: found.is_open) for one in [submitted(lab, member) for _ in range(2)])
    owner, relay = gateway.as_owner(hung), f"python3 -I .*{hung.pk}"
    lab.sh(member.name, 'pkill -STOP -f "^$1"', relay)
    try:
        for _request in range(5):
            with pytest.raises(requests.Timeout):
                requests.get(gateway.url, headers=owner | {"Host": urlsplit(hung.url).netloc}, timeout=0.2)
        assert gateway.ask(other.url, headers=owner).status_code == 200
        assert requests.get(f"{gateway.url}/health/live/", timeout=30).status_code == 200
    finally:
        lab.sh(member.name, 'pkill -CONT -f "^$1"', relay)
    assert gateway.ask(hung.url, headers=owner).status_code == 200
