"""A sandbox's life: made, started, driven, stopped and wiped."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from portal.sandbox import configuration, users
from portal.sandbox.accounting import first_steps, install_database
from portal.sandbox.cloud import write_cloud
from portal.sandbox.history.homes import write_people
from portal.sandbox.history.jobs import Workload
from portal.sandbox.layout import NODES, PATH, Layout, Profile, SandboxError, free_ports, ports_are_free
from portal.sandbox.processes import Processes

DAEMONS = ("munged", "mariadb", "slurmdbd", "slurmctld", *NODES, "sshd", "autoscaler")
PROGRAMS = ("munged", "mariadbd", "mariadb-install-db", "slurmdbd", "slurmctld", "slurmd", "sbatch", "sshd")


class Sandbox:
    """The sandbox of one data directory.

    Its files are in a short folder of its own under /var/tmp, because its users cannot enter
    /home or /root and a socket's path is limited to 107 bytes. `sandbox.json` points there.
    """

    def __init__(self, data_dir: Path) -> None:
        self._pointer = data_dir / "sandbox.json"

    @property
    def exists(self) -> bool:
        return self._pointer.exists() and (self._read_pointer().root / "etc/slurm.conf").exists()

    @property
    def layout(self) -> Layout:
        if not self.exists:
            raise SandboxError(f"{self._pointer.parent} has no sandbox. Start one with: cluster-portal sandbox up")
        layout = self._read_pointer()
        if layout.root.owner() != layout.owner:
            raise SandboxError(f"The sandbox in {layout.root} belongs to {layout.root.owner()}. Run this as them.")
        return layout

    @property
    def processes(self) -> Processes:
        return Processes(self.layout)

    @property
    def host_key(self) -> str:
        return (self.layout.root / "etc/host_key.pub").read_text()

    def running(self) -> list[str]:
        return [name for name in DAEMONS if self.exists and self.processes.find(name)]

    def up(self, *, accounting: bool = True, prepared: bool = True, profile: Profile | None = None) -> None:
        """Start whatever is not running. The options count only when the sandbox is first made."""
        if missing := [program for program in PROGRAMS if not shutil.which(program, path=PATH)]:
            raise SandboxError(
                f"The sandbox needs {', '.join(missing)}. On Debian or Ubuntu, bin/demo installs them. "
                "To use a real cluster instead, see docs/install.md."
            )
        if not self.exists:
            self._create(accounting, prepared, profile or Profile.PLAIN)
        if profile not in (None, self.layout.profile):
            raise SandboxError(
                f"This data directory's sandbox has the profile {self.layout.profile}. "
                f"For {profile}, set PORTAL_DATA_DIR to another folder, or first run: cluster-portal sandbox wipe"
            )
        if not self.running():
            self._configure()
        if self.layout.several_users:
            self._hold_namespace()
        self.start("munged")
        if self.layout.accounting:
            self._start_accounting()
        self.start("slurmctld", *NODES, "sshd")
        self.processes.wait_until("slurmctld", self._nodes_answer)
        if self.layout.profile == Profile.HISTORY:
            Workload(self._output_of, self.processes).start()
        if self.layout.profile == Profile.CLOUD:
            self.start("autoscaler")

    def down(self) -> None:
        if not self.exists:
            return
        if self.processes.find("slurmctld"):
            self._cancel_jobs()
        self.processes.stop("autoscaler", "sshd", "slurmctld", *NODES)
        self.processes.stop("slurmdbd")
        self.processes.stop("mariadb", "munged")
        self.processes.stop_strays()

    def wipe(self) -> None:
        if self.exists:
            self.down()
            shutil.rmtree(self.layout.root)
        self._pointer.unlink(missing_ok=True)

    def start(self, *daemons: str) -> None:
        if "autoscaler" in daemons and self.layout.profile != Profile.CLOUD:
            raise SandboxError("Only the cloud profile has an autoscaler.")
        for name in daemons:
            if not self.processes.find(name):
                self.processes.spawn(name, self._inside(self._daemon_command(name)), forks=self.layout.several_users)
        for name in daemons:
            self.processes.wait_until(name, lambda name=name: self._listens(name))  # type: ignore[misc]

    def stop(self, *daemons: str) -> None:
        self.processes.stop(*daemons)

    def trust(self, *, operator_key: str, ca_key: str) -> None:
        """Let a portal in: the two public keys that a real site adds to its sshd."""
        configuration.write(self.layout.root / "etc/operator.pub", f"{operator_key}\n")
        configuration.write(self.layout.root / "etc/ca.pub", f"{ca_key}\n")

    def command(self, user: str, argv: Sequence[str]) -> list[str]:
        """The command that runs `argv` as a user, in their home. Without root, everyone is the one user."""
        layout = self.layout
        home = layout.home(user)
        name = user if layout.several_users else layout.owner
        variables = layout.environment | {"HOME": str(home), "USER": name, "LOGNAME": name}
        command = ["env", "-i", "-C", str(home), *(f"{key}={value}" for key, value in variables.items()), *argv]
        if layout.several_users:
            # nsenter stays outside as its parent, and whoever ends that means the command.
            command = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups", "--pdeathsig=KILL", *command]
        return self._inside(command)

    def run(self, user: str, *argv: str, stdin: str = "", timeout: float = 60) -> subprocess.CompletedProcess[str]:
        """In a session of its own, so that a second Ctrl-C does not cut the demo's clean-up short."""
        return subprocess.run(
            self.command(user, argv),
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            start_new_session=True,
        )

    def _output_of(self, user: str, *argv: str) -> str:
        done = self.run(user, *argv)
        if done.returncode:
            raise SandboxError(f"{' '.join(argv)} failed: {done.stderr}")
        return done.stdout

    def _read_pointer(self) -> Layout:
        fields = json.loads(self._pointer.read_text())
        profile = Profile(fields.get("profile", Profile.PLAIN))
        return Layout(**fields | {"root": Path(fields["root"]), "profile": profile})

    def _write_pointer(self, layout: Layout) -> None:
        self._pointer.parent.mkdir(parents=True, exist_ok=True)
        self._pointer.write_text(json.dumps(asdict(layout), default=str))

    def _create(self, accounting: bool, prepared: bool, profile: Profile) -> None:
        if profile == Profile.HISTORY:
            _require_for_history(accounting)
        if profile == Profile.CLOUD and os.geteuid():
            raise SandboxError("The cloud needs root, to give the nodes that it creates their own host names.")
        root = Path(tempfile.mkdtemp(prefix="cluster-portal-", dir="/var/tmp"))
        layout = Layout(root, free_ports(), accounting, prepared, profile)
        try:
            layout.root.chmod(0o755)
            configuration.write_fixtures(layout)
            if layout.several_users:
                users.write_users(layout)
            if profile == Profile.HISTORY:
                write_people(layout)
            if accounting:
                install_database(layout)
            configuration.write_configuration(layout)
        except BaseException:
            shutil.rmtree(layout.root)
            raise
        self._write_pointer(layout)

    def _configure(self) -> None:
        if not ports_are_free(self.layout.first_port):
            self._write_pointer(replace(self.layout, first_port=free_ports()))
        configuration.write_configuration(self.layout)
        if self.layout.profile == Profile.CLOUD:
            write_cloud(self.layout)
        (self.layout.root / "run/jobs.started").unlink(missing_ok=True)

    def _hold_namespace(self) -> None:
        if self.processes.find("namespace"):
            return
        root = self.layout.root
        ready = root / "run/namespace.ready"
        ready.unlink(missing_ok=True)
        users.write_helper_and_hosts(self.layout)
        # Sandboxes share uids, so each needs its own processes: locking an account ends all that it runs.
        unshare = ["unshare", "--mount", "--propagation=private", "--pid", "--fork", "--mount-proc"]
        try:
            self.processes.spawn(
                "namespace", [*unshare, "bash", "-ec", users.HOLD_NAMESPACE, "bash", str(root)], forks=True
            )
            self.processes.wait_until("namespace", ready.exists)
        except SandboxError as error:
            raise SandboxError(
                f"{error}\nAs root the sandbox needs mount and process namespaces, which a container may forbid. "
                "Run it as an ordinary user instead."
            ) from None

    def _inside(self, argv: Sequence[str]) -> list[str]:
        if not self.layout.several_users:
            return list(argv)
        holder = self.processes.find("namespace")
        if holder is None:
            raise SandboxError("The sandbox is down. Start it with: cluster-portal sandbox up")
        return ["nsenter", f"--target={holder.pid}", "--mount", "--pid", *argv]

    def _daemon_command(self, name: str) -> list[str]:
        root = self.layout.root
        commands = {
            "munged": [
                "munged",
                "--foreground",
                "--force",
                f"--socket={root}/run/munge.sock",
                f"--key-file={root}/etc/munge.key",
                f"--pid-file={root}/run/munged.own",
                f"--seed-file={root}/run/munge.seed",
            ],
            "mariadb": ["mariadbd", f"--defaults-file={root}/etc/my.cnf"],
            "autoscaler": [f"{root}/bin/cloud-autoscale"],
            "slurmdbd": ["slurmdbd", "-D"],
            "slurmctld": ["slurmctld", "-D"],
            "sshd": [str(shutil.which("sshd", path=PATH)), "-D", "-e", "-f", self.layout.sshd_config],
        }
        return commands.get(name) or ["slurmd", "-D", "-N", name]

    def _listens(self, name: str) -> bool:
        layout = self.layout
        if name == "autoscaler":
            return True
        if name == "munged":
            with socket.socket(socket.AF_UNIX) as probe:
                return probe.connect_ex(str(layout.root / "run/munge.sock")) == 0
        address = "127.0.0.1" if name in ("mariadb", "sshd") else layout.slurm_address
        with socket.socket() as probe:
            if probe.connect_ex((address, layout.port(name))) != 0:
                return False
            # MariaDB listens before it has run its init file, but greets only afterwards.
            return name != "mariadb" or bool(probe.recv(1))

    def _start_accounting(self) -> None:
        self.start("mariadb")
        self.start("slurmdbd")
        layout = self.layout
        seeded = layout.root / "state/accounts.seeded"
        if seeded.exists():
            return
        for step in first_steps(layout):
            done = self.run(layout.owner, "sacctmgr", "--immediate", *step.split())
            if done.returncode and "already" not in (done.stdout + done.stderr) and "Nothing" not in done.stdout:
                raise SandboxError(f"sacctmgr {step} failed: {done.stderr}")
        seeded.touch()

    def _nodes_answer(self) -> bool:
        sinfo = ["sinfo", "--noheader", "--Node", f"--nodes={','.join(NODES)}", "--format=%t"]
        states = self.run(self.layout.owner, *sinfo).stdout.split()
        return bool(states) and not any(state.startswith("unk") or state.endswith("*") for state in states)

    def _cancel_jobs(self) -> None:
        owner, deadline = self.layout.owner, time.monotonic() + 6
        with contextlib.suppress(subprocess.TimeoutExpired, SandboxError):
            while time.monotonic() < deadline:
                ids = self.run(owner, "squeue", "--all", "--noheader", "--format=%F", timeout=3).stdout.split()
                if not ids:
                    return
                self.run(owner, "scancel", *set(ids), timeout=3)
                time.sleep(0.2)


def _require_for_history(accounting: bool) -> None:
    if os.geteuid() or not accounting:
        raise SandboxError("The site with history needs accounting, and root for its many Unix users.")
    if missing := [shell for shell in ("tcsh", "zsh") if not shutil.which(shell, path=PATH)]:
        raise SandboxError(f"The site with history needs {' and '.join(missing)}, which bin/demo installs for it.")
