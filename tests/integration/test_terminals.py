"""Terminals, from a WebSocket through the gateway and sshd to tmux."""

import json
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from accounts.approvals import lifecycle
from accounts.auth import tokens
from accounts.models import AuditEvent
from clusters import connections
from gateway import authority
from interactive import diagnosis
from interactive.models import Terminal
from interactive.terminals import close_terminal, open_terminal
from jobs.models import JobSettings
from jobs.submission.services import cancel_job
from tests.integration.test_sshd_settings import sshd_with
from tests.support import HOSTILE, eventually, mail_to

pytestmark = pytest.mark.several_users


def opened(login, **options):
    return open_terminal(login.user, login.cluster, key=str(uuid4()), **options)


def servers_of(lab, login):
    name = lab.cluster.operator if lab.cluster.is_shared else login.name
    return lab.sh("root", 'pgrep -u "$1" -f "^.*tmux .*start-server" || true', name).split()


def test_it_is_the_persons_shell_and_outlives_its_connection(lab, member, gateway, caplog):
    folder = HOSTILE.replace("/", "")
    lab.sh(member.name, 'mkdir -- "$1"; echo here >"$1/mark"', folder)
    terminal, browser = opened(member, folder=folder), gateway.sign_in(member.user)
    screen = gateway.connect(terminal, browser, query="?columns=100&rows=30")
    assert screen.run("echo $(whoami) $(cat mark) $(stty size)", f"{member.name} here 30 100")
    assert screen.run("kept=Привет日本; echo ${#kept} letters", "8 letters")
    screen.connection.send(json.dumps({"size": [90, 20]}))
    assert screen.run("until [ $(tput cols) = 90 ]; do :; done; echo $(stty size) now", "20 90 now")
    assert screen.run("echo $((1 + 1))nd; sleep 999", "2nd")
    screen.type("\x03")
    assert screen.run("echo status $?", "status 130")

    screen.connection.shutdown()
    screen = gateway.connect(terminal, browser)
    assert screen.shows("status 130")
    assert screen.run("echo $kept!", "Привет日本!")
    screen.type("exit\r")
    assert (screen.closes(), screen.messages[-1]) == (True, {"state": "ended"})

    events = AuditEvent.objects.filter(action__startswith="terminal").order_by("pk")
    assert [event.action for event in events] == ["terminal.opened", "terminal.closed"]
    assert "Привет" not in caplog.text + str(list(events.values()))
    assert lab.sandbox.run(member.name, "test", "-e", "pwned").returncode == 1
    with pytest.raises(ValidationError, match="not a folder"):
        opened(member, folder="/root")


def test_only_its_owner_gets_in_and_only_while_they_may(lab, member, gateway, people):
    terminal, browser = opened(member), gateway.sign_in(member.user)
    others = [gateway.sign_in(people.teammate), gateway.sign_in(people.admin), None]
    assert [gateway.refusal(terminal, other) for other in others] == [404, 404, 401]
    assert gateway.refusal(terminal, browser, origin=f"http://{'0' * 32}.localhost:{gateway.port}") == 403
    weak = [tokens.create_token(member.user, "a", ["files"]), tokens.create_token(member.user, "b", is_read_only=True)]
    assert [gateway.refusal(terminal, token=token) for token in weak] == [401, 401]

    by_token = gateway.connect(terminal, token=tokens.create_token(member.user, "all"))
    in_browser = gateway.connect(terminal, browser)
    assert in_browser.run("echo $((6 * 7))", "42")
    browser.logout()
    assert in_browser.closes()
    assert by_token.run("echo $((7 * 7))", "49")

    lifecycle.suspend(member.user, people.admin, "Left")
    assert by_token.closes()
    lab.run("terminals")
    assert Terminal.objects.values_list("ending", "is_cleared").get() == ("login", True)


def test_closing_stops_what_runs_in_it_and_so_does_idleness(lab, member, gateway, people):
    closed, idle, printing = (opened(member) for _ in range(3))
    screen = gateway.connect(closed, gateway.sign_in(member.user))
    assert screen.run("echo $((1 + 1))nd; sleep 987", "2nd")
    close_terminal(closed, people.admin, "It slows the login node")
    lab.run("terminals")
    assert (screen.closes(), len(servers_of(lab, member))) == (True, 2)
    assert "It slows the login node" in mail_to(member.user.email)[-1].body
    eventually(lambda: not lab.sh("root", "pgrep -xf 'sleep 987' || true"))

    JobSettings.objects.update(terminal_idle_minutes=1)
    lab.sh(member.name, 'tmux -L "cluster-portal-$1" kill-server', idle.pk.hex[:12])  # As after a reboot.
    Terminal.objects.update(used_at=timezone.now() - timedelta(minutes=2))
    lab.run("terminals")
    assert dict(Terminal.objects.values_list("pk", "ending")) == {closed.pk: "staff", idle.pk: "idle", printing.pk: ""}

    later = timezone.now() + timedelta(minutes=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(timezone, "now", lambda: later)
        lab.run("terminals")
    assert (Terminal.objects.open().count(), servers_of(lab, member)) == (0, [])


def test_it_enters_a_running_job_and_ends_with_it(lab, member, gateway):
    job = lab.until(lab.submit(member, "sleep 300"), "running", "follow")
    terminal = opened(member, job=job)
    screen = gateway.connect(terminal, gateway.sign_in(member.user))
    assert screen.run("echo $SLURM_JOB_ID on $SLURMD_NODENAME", f"{job.scheduler_id} on {job.node_list}")
    cancel_job(job, member.user)
    lab.until(job, "cancelled", "follow")
    lab.run("terminals")
    assert (screen.closes(), Terminal.objects.open().count()) == (True, 0)


def test_without_tmux_it_says_so_and_gives_a_plain_shell(lab, member, gateway):
    lab.sh(member.name, "mkdir few; ln -s /usr/bin/{bash,env,locale,grep} few; echo PATH=~/few >.bash_profile")
    terminal, browser = opened(member), gateway.sign_in(member.user)
    assert "has no tmux" in browser.get(terminal.get_absolute_url()).text
    assert gateway.connect(terminal, browser).run("echo $((6 * 7))", "42")


def test_it_is_not_taken_for_ended_on_another_login_node(lab, member, gateway):
    terminal = opened(member)
    Terminal.objects.update(host="login2")
    assert gateway.connect(terminal, gateway.sign_in(member.user)).trouble == "other_login_node"
    close_terminal(terminal, member.user)
    lab.run("terminals")
    assert not Terminal.objects.get().is_cleared


def test_where_sshd_forbids_a_terminal_or_forwarding_the_setting_is_named(lab, member, gateway):
    terminal, browser = opened(member), gateway.sign_in(member.user)
    assert {finding.level for finding in diagnosis.examine_cluster(lab.cluster)} == {"ok"}
    with sshd_with(lab, "PermitTTY no\nAllowTcpForwarding no"):
        trouble = gateway.connect(terminal, browser).trouble
        remedies = [finding.remedy for finding in diagnosis.examine_cluster(lab.cluster)]
    assert "PermitTTY" in browser.get(terminal.get_absolute_url()).context["troubles"][trouble]
    assert ("PermitTTY" in remedies[0], "AllowTcpForwarding" in remedies[1]) == (True, True)


def test_a_certificate_allows_only_what_its_connection_needs(lab, member, tmp_path):
    def extensions(credential):
        (tmp_path / "cert").write_text(credential.certificate)
        return [
            word for word in lab.sh("root", 'ssh-keygen -Lf "$1"', str(tmp_path / "cert")).split() if "permit" in word
        ]

    assert extensions(connections.shell_of(member).route.target.credential.issued_to(member.name)) == []
    assert extensions(connections.lent_route(member, "permit-pty").target.credential) == ["permit-pty"]


def test_a_flood_waits_for_its_reader_and_a_huge_message_is_refused(lab, member, gateway):
    browser = gateway.sign_in(member.user)
    flooded = gateway.connect(opened(member), browser, query="?paced")
    flooded.run("base64 /dev/urandom", "")  # tmux may never draw the command, since it skips what scrolls by.
    eventually(lambda: flooded.text and len(flooded.output) > 128 * 1024, 60, 0)
    assert gateway.connect(opened(member), browser).run("echo $((6 * 7))", "42")
    assert flooded.text
    assert len(flooded.output) < 200 * 1024

    flooded.connection.sock.sendall(b"\x82\xff" + (2**40).to_bytes(8, "big") + b"mask")
    assert flooded.closes()
    lab.sh("root", 'pkill -u "$1" tmux', member.name)


def test_what_only_a_login_shell_sets_does_not_lose_it(lab, member, gateway):
    """This tmux, like one from a module, needs a library that only a login shell finds."""
    tmux = '#!/bin/bash\n[[ $LD_LIBRARY_PATH = */own ]] || exit 127\nexec /usr/bin/tmux "$@"'
    profile = "export PATH=~/own:$PATH LD_LIBRARY_PATH=~/own TMUX_TMPDIR=~/own HOSTNAME=short"
    lab.sh(member.name, 'mkdir own; echo "$1" >own/tmux; chmod +x own/tmux; echo "$2" >.bash_profile', tmux, profile)
    terminal = opened(member)
    screen = gateway.connect(terminal, gateway.sign_in(member.user))
    eventually(lambda: "$ " in screen.text or screen.is_closed)
    assert not screen.is_closed, screen.messages
    close_terminal(terminal, member.user)
    lab.run("terminals")
    eventually(lambda: not servers_of(lab, member))


def test_one_that_prints_is_kept_however_long_the_portal_was_away(lab, member):
    terminal = opened(member)
    Terminal.objects.update(used_at=timezone.now() - timedelta(days=7))
    lab.run("terminals")
    assert Terminal.objects.get().ending == ""
    close_terminal(terminal, member.user)
    lab.run("terminals")


def test_on_a_shared_login_it_is_stopped_when_its_owner_is_suspended(lab, gateway, people):
    lab.configure(identity="shared")
    login = lab.admit()
    screen = gateway.connect(opened(login), gateway.sign_in(login.user))
    assert screen.run("echo $(whoami)-$((6 * 7))", f"{lab.cluster.operator}-42")
    lifecycle.suspend(login.user, people.admin, "Left")
    lab.run("terminals")
    eventually(lambda: not servers_of(lab, login), 10)


def test_typing_just_before_leaving_counts_as_use(lab, member, gateway, monkeypatch):
    monkeypatch.setattr(authority, "RENEW_SECONDS", 20)
    terminal = opened(member)
    screen = gateway.connect(terminal, gateway.sign_in(member.user))
    assert screen.run("echo $((6 * 7))", "42")
    screen.connection.shutdown()
    eventually(Terminal.objects.filter(used_at__gt=terminal.used_at).exists, 10)
