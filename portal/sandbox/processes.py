"""Starts the sandbox's daemons detached, and later finds and ends exactly those."""

import contextlib
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import psutil

from portal.sandbox.layout import MARKER, Layout, SandboxError

# The shell exits at once, so the daemon is nobody's child and outlives whoever started it.
DETACH = 'log=$1; shift; setsid "$@" </dev/null >>"$log" 2>&1 & echo $!'


class Processes:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def spawn(self, name: str, argv: Sequence[str], *, forks: bool = False) -> None:
        """If it `forks`, as a command must to enter a process namespace, the daemon is its child."""
        pid = subprocess.check_output(
            ["bash", "-c", DETACH, "bash", self.log(name), *argv],
            env=self.layout.environment,
            cwd=self.layout.root,
            umask=0o022,
        )
        self._note_pid(name, int(pid))
        if forks:
            self.wait_until(name, lambda: self._pass_to_child(name))

    def find(self, name: str) -> psutil.Process | None:
        try:
            pid, birth = self._pid_file(name).read_text().split()
            process = psutil.Process(int(pid))
        except (FileNotFoundError, ValueError, psutil.NoSuchProcess):
            return None
        return process if _birth(process.pid) == birth and _alive(process) else None

    def wait_until(self, name: str, ready: Callable[[], bool], seconds: float = 60) -> None:
        deadline = time.monotonic() + seconds
        while not ready():
            if self.find(name) is None or time.monotonic() > deadline:
                last_lines = self.log(name).read_text(errors="replace").splitlines()[-5:]
                raise SandboxError(
                    "\n".join([f"The sandbox's {name} did not start. {self.log(name)} ends:", *last_lines])
                )
            time.sleep(0.03)

    def stop(self, *names: str) -> None:
        """End these daemons with their children: an open SSH session would outlive its sshd."""
        daemons = [process for name in names if (process := self.find(name))]
        children = []
        for daemon in daemons:
            with contextlib.suppress(psutil.NoSuchProcess):
                children += daemon.children(recursive=True)
        _end(daemons)
        _end(children)
        for name in names:
            self._pid_file(name).unlink(missing_ok=True)

    def stop_strays(self) -> None:
        """End what jobs left running: whatever has this sandbox's marker or is in its mount namespace."""
        holder = self.find("namespace")
        namespace = holder and _mount_namespace(holder)
        if namespace == _mount_namespace(psutil.Process()):
            namespace = None  # The holder had not yet left the host's namespace.
        strays = [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get(MARKER) == str(self.layout.root)
            or (namespace and _mount_namespace(process) == namespace)
        ]
        _end(strays, patience=1)

    def log(self, name: str) -> Path:
        return self.layout.root / f"log/{name}.log"

    def _pass_to_child(self, name: str) -> bool:
        parent = self.find(name)
        with contextlib.suppress(psutil.NoSuchProcess):
            for child in parent.children() if parent else []:
                self._note_pid(name, child.pid)
                return True
        return False

    def _note_pid(self, name: str, pid: int) -> None:
        self._pid_file(name).write_text(f"{pid} {_birth(pid)}")

    def _pid_file(self, name: str) -> Path:
        return self.layout.root / f"run/{name}.pid"


def _birth(pid: int) -> str:
    """Tells a process from a later one with the same id. psutil's start time moves with the clock."""
    try:
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
    except OSError:
        return "gone"
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{ticks}"


def _mount_namespace(process: psutil.Process) -> Path | None:
    try:
        return Path(f"/proc/{process.pid}/ns/mnt").readlink()
    except OSError:
        return None


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _end(processes: Iterable[psutil.Process], patience: float = 10) -> None:
    left = list(processes)
    for signal in (psutil.Process.resume, psutil.Process.terminate, psutil.Process.kill):
        for process in left:
            with contextlib.suppress(psutil.NoSuchProcess):
                signal(process)
        deadline = time.monotonic() + (0 if signal is psutil.Process.resume else patience)
        while (left := list(filter(_alive, left))) and time.monotonic() < deadline:
            time.sleep(0.03)
