"""Where a sandbox keeps its files, which ports it uses and what it is made of."""

import os
import pwd
import random
import socket
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path

NODES = ("cn01", "cn02", "cn03", "cn04", "gpu01", "gpu02")
LISTENERS = ("slurmctld", "slurmdbd", "mariadb", "sshd", *NODES)
PORTS_PER_SANDBOX = 100
PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

# Every process of a sandbox inherits this variable, which is how strays are found.
MARKER = "CLUSTER_PORTAL_SANDBOX"


class SandboxError(Exception):
    """The sandbox cannot do what was asked; the message says why."""


class Profile(StrEnum):
    """The kind of site. Each has a folder of templates."""

    PLAIN = "plain"
    HISTORY = "history"
    CLOUD = "cloud"


@dataclass(frozen=True)
class Layout:
    root: Path
    first_port: int
    accounting: bool
    prepared: bool = True
    """If not, it knows nothing of the portal, and keeps its sshd_config and sudoers where a real cluster does."""
    profile: Profile = Profile.PLAIN

    @property
    def several_users(self) -> bool:
        return os.geteuid() == 0

    @property
    def owner(self) -> str:
        return pwd.getpwuid(os.geteuid()).pw_name

    @property
    def operator(self) -> str:
        return "portal" if self.several_users else self.owner

    @property
    def helper(self) -> Path:
        return self.root / "bin/provision"

    @property
    def sshd_config(self) -> str:
        return f"{self.root}/etc/sshd_config" if self.prepared else "/etc/ssh/sshd_config"

    @property
    def host_name(self) -> str:
        return socket.gethostname().partition(".")[0]

    @cached_property
    def slurm_address(self) -> str:
        """Slurm binds to the address of the host's name. As root, the sandbox has its own /etc/hosts."""
        if self.several_users:
            return "127.0.0.1"
        try:
            address = socket.gethostbyname(socket.gethostname())
        except OSError:
            address = "0.0.0.0"
        if not ip_address(address).is_loopback:
            raise SandboxError(
                f"Slurm would listen beyond loopback, because the name {socket.gethostname()} does not "
                f"resolve to it. Add '127.0.1.1 {socket.gethostname()}' to /etc/hosts, or run as root."
            )
        return address

    @property
    def session_variables(self) -> dict[str, str]:
        """What a real cluster's login files would set. Relays and Open MPI are kept to loopback."""
        return {
            MARKER: str(self.root),
            "SLURM_CONF": str(self.root / "etc/slurm.conf"),
            "MODULEPATH": str(self.root / "modulefiles"),
            "CLUSTER_PORTAL_RELAY_ADDRESS": self.slurm_address,
            "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_btl_tcp_if_include": "lo",
            "OMPI_MCA_oob_tcp_if_include": "lo",
        }

    @property
    def environment(self) -> dict[str, str]:
        return self.session_variables | {"PATH": PATH, "LANG": "C.UTF-8"}

    def port(self, daemon: str) -> int:
        return self.first_port + LISTENERS.index(daemon)

    def home(self, user: str) -> Path:
        """The home as its user sees it."""
        if not self.several_users:
            return self.root / "home" / self.owner
        return self.root if user == "root" else Path("/home", user)


def ports_are_free(first_port: int) -> bool:
    for port in range(first_port, first_port + PORTS_PER_SANDBOX):
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind(("", port))
            except OSError:
                return False
    return True


def free_ports() -> int:
    """The first port of an unused block, below the range that Linux gives to outgoing connections."""
    blocks = list(range(12000, 32000, PORTS_PER_SANDBOX))
    random.SystemRandom().shuffle(blocks)
    for first_port in blocks:
        if ports_are_free(first_port):
            return first_port
    raise SandboxError(f"No {PORTS_PER_SANDBOX} consecutive ports are free between 12000 and 32000.")
