"""Runs one command on a pooled connection, capped in time and bytes."""

import selectors
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace

import paramiko

from clusters.shell import Command, ReplyLost, Result
from clusters.ssh.connection import NETWORK_ERRORS, Route
from clusters.ssh.deadline import Deadline
from clusters.ssh.framing import Frame, launcher
from clusters.ssh.pool import Pool

CHUNK_BYTES = 256 * 1024
LOGIN_NOISE_BYTES = 64 * 1024


@dataclass(frozen=True)
class SshShell:
    pool: Pool
    route: Route
    max_seconds: float | None = None
    """A tighter deadline than the commands' own, for a caller that someone is waiting on."""
    waiting: paramiko.Channel | None = None
    """A login shell that has been started, for the first command that needs one."""
    guard: Callable[[float | None], None] = lambda _seconds: None
    """Is called before each use, with the time that it may take. It refuses by raising NotSent."""

    @contextmanager
    def logging_in(self) -> Iterator["SshShell"]:
        """Starts a login shell now, so that commands which need none can run while it reads its files."""
        self.guard(self.max_seconds)
        deadline = Deadline(Command.seconds)
        with self.pool.early_session(self.route, deadline) as channel:
            if not channel:
                yield self
                return
            # Failure closes the channel. The command then starts a shell of its own, and tells why that fails.
            with suppress(*NETWORK_ERRORS), deadline.enforced_by(channel.close):
                channel.exec_command(launcher(login_shell=True))
            yield replace(self, waiting=channel)
            if self._is_unused(channel):
                # sshd counts it against MaxSessions until the shell has ended.
                with suppress(ReplyLost, *NETWORK_ERRORS):
                    channel.shutdown_write()
                    _drain(channel, deadline, 0)

    def run(self, command: Command) -> Result:
        self.guard(self.max_seconds)
        frame = Frame(command)
        program = frame.program()
        deadline = Deadline(min(command.seconds, self.max_seconds or command.seconds))
        with self._session(command, deadline) as channel, deadline.enforced_by(channel.close):
            try:
                if channel is not self.waiting:
                    channel.exec_command(launcher(login_shell=command.login_shell))
                channel.sendall(program)
                channel.shutdown_write()
            except NETWORK_ERRORS as error:
                # A login that ends at once closes the channel under us, and may have said why.
                if not channel.closed:
                    raise ReplyLost(f"The connection to {self.route.target} broke: {error}") from error
            stdout, stderr = _drain(channel, deadline, command.max_bytes)
        if deadline.passed:
            raise ReplyLost(f"{self.route.target} did not answer within {deadline.seconds:g} seconds.")
        return frame.result(stdout, stderr)

    def _session(self, command: Command, deadline: Deadline) -> AbstractContextManager[paramiko.Channel]:
        if command.login_shell and self.waiting and self._is_unused(self.waiting):
            return nullcontext(self.waiting)
        return self.pool.session(self.route, deadline)

    def _is_unused(self, channel: paramiko.Channel) -> bool:
        return not (channel.closed or channel.eof_sent) and self.pool.still_uses(self.route, channel)


def _drain(channel: paramiko.Channel, deadline: Deadline, max_bytes: int) -> tuple[bytes, bytes]:
    """Read both streams together: either one, left unread, would stall the other."""
    stdout, stderr = bytearray(), bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(channel, selectors.EVENT_READ)
        while not deadline.passed:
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
