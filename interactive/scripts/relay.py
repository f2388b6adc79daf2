"""Runs in the job. It starts the app, and joins the portal's gateway to it once each has proven the secret.

It needs only Python 3.6. Its arguments are the session's folder, the job's id, and "socket" or "port".
"""

import ctypes
import fcntl
import hmac
import os
import pty
import select
import shutil
import signal
import socket
import struct
import sys
import tempfile
import termios
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Dict, List

PORT = 8080
NO_NAMESPACE = 78
MOST_CONNECTIONS = 512
BUSY_CORES, BUSY_EVERY_SECONDS = 0.1, 30
libc = ctypes.CDLL(None, use_errno=True)


def main(records: Path, job_id: str, listens: str) -> int:
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda number, _frame: sys.exit(128 + number))
    libc.prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER: a program that detaches stays below this one.
    folder = tempfile.mkdtemp(prefix="cluster-portal.", dir="/tmp")
    os.environ.update(SESSION_DIR=folder, SOCKET=folder + "/app.sock")
    record, secret = records / ("relay-" + job_id), os.urandom(32).hex()
    try:
        app = spawn(run_in_own_network if listens == "port" else run_app)
        listener = socket.socket()
        listener.bind((os.environ.get("CLUSTER_PORTAL_RELAY_ADDRESS", ""), 0))
        listener.listen(128)
        in_thread(serve, listener, lambda gateway: admit(gateway, secret.encode()))
        in_thread(note_work, records / "busy")
        with tempfile.NamedTemporaryFile("w", dir=str(records), delete=False) as draft:  # Mode 600.
            print(listener.getsockname()[1], secret, file=draft)
        Path(draft.name).replace(record)
        return wait_for(app)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with suppress(OSError):
            record.unlink()
        end_descendants()
        shutil.rmtree(folder, ignore_errors=True)


# Processes


def spawn(work: Callable[[], int]) -> int:
    child = os.fork()
    if child == 0:
        status = 1
        try:
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                signal.signal(number, signal.SIG_DFL)
            status = work()
        finally:
            os._exit(status)
    return child


def run_bash(program: str) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and so would everything that it starts.
    os.execvp("bash", ["bash", "-c", program])


def run_app() -> int:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return run_bash('app=$SESSION_APP; unset SESSION_APP; eval "$app"')


def run_in_own_network() -> int:
    """Others on the node can reach any TCP port, but not one in a network namespace."""
    uid, gid = os.getuid(), os.getgid()
    try:
        if libc.unshare(0x10000000 | 0x40000000):  # CLONE_NEWUSER and CLONE_NEWNET
            raise OSError(os.strerror(ctypes.get_errno()))
        for name, text in ("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1"):
            Path("/proc/self", name).write_text(text)
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
    except OSError as error:
        print("This node gives the app no network namespace:", error, file=sys.stderr, flush=True)
        return NO_NAMESPACE
    os.environ["PORT"] = str(PORT)
    app = spawn(run_app)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(os.environ["SOCKET"])
    listener.listen(128)
    in_thread(serve, listener, lambda relay: join(relay, socket.create_connection(("127.0.0.1", PORT))))
    return wait_for(app)


def wait_for(child: int) -> int:
    while True:
        ended, status = os.wait()
        if ended == child:
            return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)


def descendants() -> Dict[int, List[str]]:
    """Each living one with its name, and then the fields of its /proc/PID/stat from the state on."""
    everyone = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, _, rest = path.read_text(errors="replace").partition("(")[2].rpartition(")")
            everyone[int(path.parent.name)] = [name, *rest.split()]
    family = [os.getpid()]
    for parent in family:
        family += [pid for pid, fields in everyone.items() if fields[2:3] == [str(parent)]]
    return {pid: everyone[pid] for pid in family[1:] if everyone[pid][1] != "Z"}


def end_descendants() -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        for pid in descendants():
            with suppress(OSError):
                os.kill(pid, number)
        deadline = time.monotonic() + 2
        while descendants() and time.monotonic() < deadline:
            time.sleep(0.1)


def note_work(mark: Path) -> None:
    """The portal does not call a session idle while it computes, or waits for a step that does."""
    before = 0.0
    while True:
        time.sleep(BUSY_EVERY_SECONDS)
        processes = descendants().values()
        used = sum(int(ticks) for fields in processes for ticks in fields[12:16]) / os.sysconf("SC_CLK_TCK")
        has_step = any(fields[0] in ("srun", "pbsdsh", "mpirun", "mpiexec") for fields in processes)
        if has_step or used - before > BUSY_CORES * BUSY_EVERY_SECONDS:
            with suppress(OSError):
                mark.touch()
        before = used


# Connections


def in_thread(work: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def serve(listener: socket.socket, handle: Callable[[socket.socket], None]) -> None:
    places = threading.Semaphore(MOST_CONNECTIONS)

    def serve_one(connection: socket.socket) -> None:
        with connection, suppress(OSError, EOFError):
            handle(connection)
        places.release()

    while places.acquire():
        try:
            in_thread(serve_one, listener.accept()[0])
        except (OSError, RuntimeError):  # No descriptor or thread is left just now.
            places.release()
            time.sleep(1)


def receive(connection: socket.socket, count: int) -> bytes:
    data = b""
    while len(data) < count:
        more = connection.recv(count - len(data))
        if not more:
            raise EOFError
        data += more
    return data


def admit(gateway: socket.socket, secret: bytes) -> None:
    gateway.settimeout(10)
    gateway.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    gateway.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    nonces = receive(gateway, 32) + os.urandom(32)
    gateway.sendall(nonces[32:] + hmac.new(secret, b"relay" + nonces, "sha256").digest())
    if not hmac.compare_digest(receive(gateway, 32), hmac.new(secret, b"gateway" + nonces, "sha256").digest()):
        return
    wants_terminal = receive(gateway, 1) == b"t"
    gateway.settimeout(None)
    if wants_terminal:
        gateway.sendall(b"y")
        hold_terminal(gateway)
        return
    with socket.socket(socket.AF_UNIX) as app:
        app.connect(os.environ["SOCKET"])
        gateway.sendall(b"y")
        join(gateway, app)


def join(near: socket.socket, far: socket.socket) -> None:
    def copy(source: socket.socket, target: socket.socket) -> None:
        piece = memoryview(bytearray(256 * 1024))
        with suppress(OSError):
            for count in iter(lambda: source.recv_into(piece), 0):
                target.sendall(piece[:count])
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    def answer() -> None:
        copy(far, near)
        with suppress(OSError):
            far.shutdown(socket.SHUT_RDWR)  # The other direction may be waiting for an app that no longer reads.

    with far:
        answering = in_thread(answer)
        copy(near, far)
        answering.join()


def hold_terminal(gateway: socket.socket) -> None:
    """Each frame from the gateway is a letter, a length and data: the size, then the command, then keys or sizes."""

    def frame() -> Any:
        kind, length = struct.unpack("!cI", receive(gateway, 5))
        return kind, receive(gateway, length)

    def resize(descriptor: int, size: bytes) -> None:
        columns, rows = struct.unpack("!HH", size)
        fcntl.ioctl(descriptor, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def show() -> None:
        with suppress(OSError):
            while not is_over.is_set():
                if select.select([terminal], [], [], 1)[0]:
                    gateway.sendall(os.read(terminal, 65536))
        with suppress(OSError):
            gateway.shutdown(socket.SHUT_RDWR)

    size, command = frame()[1], frame()[1].decode()
    child, terminal = pty.fork()
    if child == 0:
        try:
            resize(0, size)
            os.environ["TERM"] = "xterm-256color"
            run_bash(command)
        finally:
            os._exit(1)
    os.set_inheritable(terminal, False)
    is_over = threading.Event()
    showing = in_thread(show)
    try:
        while True:
            kind, data = frame()
            if kind == b"s":
                resize(terminal, data)
            while kind == b"k" and data:
                data = data[os.write(terminal, data) :]
    finally:
        is_over.set()
        showing.join()
        os.close(terminal)  # That hangs up on its command.


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3]))
