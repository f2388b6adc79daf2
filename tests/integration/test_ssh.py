import time
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
from paramiko import Transport
from paramiko.common import MSG_CHANNEL_DATA

from clusters.connections import operator_shell, shell_of
from clusters.encryption import decrypt
from clusters.shell import Command, NotSent, ReplyLost, bash
from clusters.ssh import CertificateCredential, HostKeyMismatch, LoginRefused, Pool, SshShell
from clusters.ssh.connection import connect
from clusters.ssh.deadline import Deadline
from clusters.ssh.framing import Frame
from clusters.ssh.keys import generate_private_key, public_key_of
from tests.integration.conftest import running_sandbox
from tests.support import HOSTILE, at_once, eventually

CLIENT_PORT = Command(bash("echo $SSH_CLIENT"))


@pytest.fixture
def shell(lab):
    return operator_shell(lab.cluster)


def test_arguments_input_and_environment_arrive_as_text(shell):
    words = [HOSTILE, "two\nlines\n", "", "-n", "*", "!!", "~", "a=b", "\r\t\x1b"]
    program = bash('printf "%s\\0" "$@" "$WORD"; cat; echo oops >&2; exit 7', *words)
    result = shell.run(Command(program, stdin=f"{HOSTILE}\nexit\n", env={"WORD": HOSTILE}))

    assert result.text.split("\0") == [*words, HOSTILE, f"{HOSTILE}\nexit\n"]
    assert (result.status, result.message) == (7, "oops")


def test_what_login_files_print_and_set_is_left_out(lab, shell):
    operator = lab.cluster.operator
    lab.sh(operator, """echo 'printf "quota 91%% 33"; echo hi >&2; export SQUEUE_STATES=x; set -e' >.bash_profile""")
    lab.sh(operator, "echo 'echo goodbye' >.bash_logout")
    try:
        result = shell.run(Command(bash("echo ${SQUEUE_STATES-unset}; exit 3"), unset_prefixes=["SQUEUE_"]))
    finally:
        lab.sh(operator, "rm .bash_profile .bash_logout")
    assert (result.status, result.stdout, result.stderr) == (3, b"unset\n", b"")


def test_a_login_shell_that_is_started_early_serves_one_command(lab, shell):
    logins = Command(["cat", "logins"], login_shell=False)
    own_shell = Command(bash("echo $LOGIN"))
    lab.sh(lab.cluster.operator, "echo 'export LOGIN=$$; echo $$ >>logins' >.bash_profile")
    try:
        with shell.logging_in() as early:
            started = eventually(lambda: early.run(logins).text)
            assert early.run(own_shell).text == started
            assert early.run(own_shell).text not in (started, "\n")
    finally:
        lab.sh(lab.cluster.operator, "rm .bash_profile logins")


@pytest.mark.parametrize("is_closed", [True, False])
def test_an_early_shell_is_not_used_once_its_connection_is_closed_or_given_up(shell, is_closed):
    before = shell.run(CLIENT_PORT).text
    with shell.logging_in() as early:
        (early.waiting.get_transport() if is_closed else shell.pool).close()
        assert early.run(CLIENT_PORT).text not in (before, "")


def test_early_shells_leave_channels_for_other_commands(shell):
    with ExitStack() as stack:
        shells = [stack.enter_context(shell.logging_in()) for _ in range(8)]
        assert [own.run(Command(["true"], login_shell=False, seconds=5)).status for own in shells] == [0] * 8


def test_early_shells_that_go_unused_do_not_pile_up(lab, shell):
    lab.sh(lab.cluster.operator, "echo 'sleep 0.3; echo >>ended' >.bash_profile")
    try:
        for _ in range(3):
            with shell.logging_in():
                pass
        assert shell.run(Command(["cat", "ended"], login_shell=False)).text == "\n" * 3
    finally:
        lab.sh(lab.cluster.operator, "rm -f .bash_profile ended")


def test_a_command_that_arrives_cut_short_does_not_run(lab):
    program = Frame(Command(["touch", "cut-short"], stdin="one\ntwo\n")).program().decode()
    for length in range(1, len(program) - 1, 7):
        lab.sandbox.run(lab.cluster.operator, "bash", "-s", stdin=program[:length])
    assert "cut-short" not in lab.sh(lab.cluster.operator, "ls")


def test_large_output_on_both_streams_is_read_whole(shell):
    result = shell.run(Command(bash("head -c 5000000 /dev/zero >&2; head -c 5000000 /dev/zero")))
    assert len(result.stdout) == len(result.stderr) == 5_000_000


def test_endless_output_and_an_endless_command_are_stopped(shell):
    with pytest.raises(ReplyLost, match="more than"):
        shell.run(Command(["yes"], max_bytes=1000))
    with pytest.raises(ReplyLost, match="did not answer"):
        shell.run(Command(bash("while echo; do sleep 0.1; done"), seconds=1))
    assert shell.run(Command(["true"])).status == 0


def test_a_frozen_sshd_meets_the_deadline_on_old_and_new_connections(lab, shell):
    shell.run(Command(["true"]))
    with lab.frozen("sshd"):
        for _ in range(2):
            with pytest.raises(NotSent):
                shell.run(Command(["true"], seconds=1))


def test_thirty_commands_at_once_share_one_connection(shell):
    results = at_once(*[lambda: shell.run(Command(bash("sleep 0.2; echo $SSH_CLIENT"))).text] * 30)
    assert set(results) == {shell.run(CLIENT_PORT).text}


def test_a_connection_is_replaced_when_it_is_old_or_dead(lab, shell):
    short_lived = replace(shell, pool=Pool(max_age=0.5))
    first = short_lived.run(CLIENT_PORT).text
    eventually(lambda: short_lived.run(CLIENT_PORT).text != first)

    before = shell.run(CLIENT_PORT).text
    with lab.stopped("sshd"), pytest.raises(NotSent):
        shell.run(CLIENT_PORT)
    assert shell.run(CLIENT_PORT).text != before


def test_another_host_key_is_refused(lab):
    lab.configure(host_keys=[public_key_of(generate_private_key())])
    with pytest.raises(HostKeyMismatch, match="SHA256:"):
        operator_shell(lab.cluster).run(Command(["true"]))


def test_a_jump_host_carries_the_connection_and_is_pinned_too(lab, member, tmp_path):
    with running_sandbox(tmp_path, accounting=False) as gateway:
        gateway.trust(operator_key=lab.cluster.operator_public_key, ca_key="")
        lab.configure(jump_host="127.0.0.1", jump_port=gateway.layout.port("sshd"), jump_host_keys=[gateway.host_key])
        member.cluster = lab.cluster
        assert shell_of(member).run(Command(["whoami"])).text.strip() == member.unix_name

        lab.configure(jump_host_keys=[lab.sandbox.host_key])
        with pytest.raises(HostKeyMismatch):
            shell_of(member).run(Command(["true"]))

        lab.configure(jump_host_keys=[gateway.host_key], refused_host_key="")
        gateway.stop("sshd")
        with pytest.raises(NotSent, match="through"):
            shell_of(member).run(Command(["true"]))


@pytest.mark.several_users
@pytest.mark.parametrize("user", ["root", "portal"])
def test_the_ca_opens_no_administrators_account(lab, shell, user):
    hop = replace(
        shell.route.target, user=user, credential=CertificateCredential(decrypt(lab.cluster.encrypted_ca_key))
    )
    with pytest.raises(LoginRefused):
        SshShell(Pool(), replace(shell.route, target=hop)).run(Command(["true"]))


def test_a_channel_that_ends_while_keys_are_renewed_does_not_take_its_connection_along(shell):
    def output_of(command):
        channel = transport.open_session()
        channel.exec_command(command)
        return channel.makefile()

    def feed(channel, message):
        """The end of the channel is on its way by the time that the limit of bytes is found passed."""
        transport._channel_handler_table = Transport._channel_handler_table
        time.sleep(0.3)
        transport.packetizer._trigger_rekey()
        channel._feed(message)

    with closing(connect(shell.route, Deadline(30))) as connection:
        transport, first_keys = connection.transport, connection.transport.H
        transport.clear_to_send_timeout = 2
        transport._channel_handler_table = Transport._channel_handler_table | {MSG_CHANNEL_DATA: feed}
        assert output_of("echo one").read() == b"one\n"
        assert output_of("echo two").read() == b"two\n"
        assert first_keys != transport.H
