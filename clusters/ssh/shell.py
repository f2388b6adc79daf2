"""Runs one command on a pooled connection, capped in time and bytes."""

import selectors
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace

import paramiko

from clusters.shell import Command, LoginEnded, NotSent, ReplyLost, Result
from clusters.ssh.connection import NETWORK_ERRORS, Route
from clusters.ssh.deadline import Deadline
from clusters.ssh.framing import Frame
from clusters.ssh.pool import Pool
from clusters.ssh.startup import Greeting, last_words, launcher

CHUNK_BYTES = 256 * 1024
LOGIN_NOISE_BYTES = 64 * 1024


class _LoginStalled(NotSent):
    pass


@dataclass(frozen=True)
class SshShell:
    pool: Pool
    route: Route
    max_seconds: float | None = None
    """A tighter deadline than the commands' own, for a caller that someone is waiting on."""
    waiting: paramiko.Channel | None = None
    """A login shell that has been started, for the first command that needs one."""
    waits_interactively: bool = False
    guard: Callable[[float | None], None] = lambda _seconds: None
    """Is called before each use, with the time that it may take. It refuses by raising NotSent."""

    @contextmanager
    def logging_in(self, *, interactive: bool = False) -> Iterator["SshShell"]:
        """Starts a login shell now, so that commands which need none can run while it reads its files."""
        self.guard(self.max_seconds)
        deadline = Deadline(Command.seconds)
        with self.pool.early_session(self.route, deadline) as channel:
            if not channel:
                yield self
                return
            # Failure closes the channel. The command then starts a shell of its own, and tells why that fails.
            with suppress(*NETWORK_ERRORS), deadline.enforced_by(channel.close):
                channel.exec_command(launcher(login_shell=True, interactive=interactive))
            yield replace(self, waiting=channel, waits_interactively=interactive)
            if self._is_unused(channel):
                # sshd counts it against MaxSessions until the shell has ended.
                with suppress(ReplyLost, *NETWORK_ERRORS):
                    channel.shutdown_write()
                    _drain(channel, deadline, 0)

    def run(self, command: Command) -> Result:
        self.guard(self.max_seconds)
        deadline = Deadline(min(command.seconds, self.max_seconds or command.seconds))
        if command.interactive:
            # Files that need a terminal, as for tmux, leave the command to a login shell that passes over them.
            with suppress(LoginEnded, _LoginStalled):
                return self._run(command, deadline, patience=deadline.seconds / 2)
        return self._run(replace(command, interactive=False), deadline, patience=deadline.seconds)

    def _run(self, command: Command, deadline: Deadline, patience: float) -> Result:
        frame = Frame(command)
        program = frame.program()
        with self._session(command, deadline) as channel, deadline.enforced_by(channel.close):
            noise = self._start(channel, command, Deadline(min(patience, deadline.remaining)))
            try:
                channel.sendall(program)
                channel.shutdown_write()
            except NETWORK_ERRORS as error:
                if not channel.closed:
                    raise ReplyLost(f"The connection to {self.route.target} broke: {error}") from error
            stdout, stderr = _drain(channel, deadline, command.max_bytes)
        if deadline.passed:
            raise ReplyLost(f"{self.route.target} did not answer within {deadline.seconds:g} seconds.")
        return frame.result(noise + stdout, stderr)

    def _start(self, channel: paramiko.Channel, command: Command, deadline: Deadline) -> bytes:
        """Waits until bash is ready for the command, and gives what the login files printed."""
        greeting, target = Greeting(command.interactive), self.route.target
        mark = greeting.mark.encode()
        # A login that ends at once closes the channel under us, and may have said why.
        with suppress(*NETWORK_ERRORS):
            if channel is not self.waiting:
                channel.exec_command(launcher(login_shell=command.login_shell, interactive=command.interactive))
            channel.sendall(greeting.lines())
        try:
            stdout, stderr = _drain(channel, deadline, 0, until=mark)
        except ReplyLost:
            raise LoginEnded(f"The login files of {target.user} print without end.") from None
        if mark in stdout:
            return stdout.replace(mark, b"")
        said = last_words(stdout, stderr)
        if channel.eof_received and channel.status_event.wait(deadline.remaining) and channel.exit_status >= 0:
            raise LoginEnded(f"The login of {target.user} ended before it could run a command. {said}".strip())
        if deadline.passed:
            cause = f"{target} did not answer in time, or a login file of {target.user} is waiting for an answer."
            raise _LoginStalled(f"{cause} {said}".strip())
        raise NotSent(f"The connection to {target} ended before the command was sent. {said}".strip())

    def _session(self, command: Command, deadline: Deadline) -> AbstractContextManager[paramiko.Channel]:
        is_alike = command.login_shell and command.interactive == self.waits_interactively
        if is_alike and self.waiting and self._is_unused(self.waiting):
            return _used_once(self.waiting)
        return self.pool.session(self.route, deadline)

    def _is_unused(self, channel: paramiko.Channel) -> bool:
        return not (channel.closed or channel.eof_sent) and self.pool.still_uses(self.route, channel)


@contextmanager
def _used_once(channel: paramiko.Channel) -> Iterator[paramiko.Channel]:
    try:
        yield channel
    finally:
        with suppress(*NETWORK_ERRORS):
            channel.close()


def _drain(channel: paramiko.Channel, deadline: Deadline, max_bytes: int, until: bytes = b"") -> tuple[bytes, bytes]:
    """Read both streams together: either one, left unread, would stall the other."""
    stdout, stderr = bytearray(), bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(channel, selectors.EVENT_READ)
        while not (deadline.passed or (until and until in stdout)):
            ended = channel.eof_received or channel.closed
            if channel.recv_ready():
                stdout += channel.recv(CHUNK_BYTES)
            elif channel.recv_stderr_ready():
                stderr += channel.recv_stderr(CHUNK_BYTES)
            elif ended:
                break
            else:
                selector.select(deadline.remaining)
            if len(stdout) + len(stderr) > max_bytes + LOGIN_NOISE_BYTES:
                raise ReplyLost(f"The command printed more than {max_bytes} bytes.")
    return bytes(stdout), bytes(stderr)
