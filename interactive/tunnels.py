"""Sessions for people who connect with their own SSH client: to reserved resources, or through a tunnel."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass

from clusters.connections import request_shell, shell_of
from clusters.models import Login
from clusters.shell import Command, Shell, bash
from clusters.ssh import LoginRefused
from jobs.models import Job

READ = 'file=~/.cluster-portal/session-$1; [ ! -f "$file" ] || head -c 1000 "$file"'
REMOVE = 'rm -f ~/.cluster-portal/session-"$1"'
# From the login node, as the tunnel goes. A program may listen long before it serves, so an answer is waited for.
ASK = r"""
exec 3<>"/dev/tcp/$1/$2" && printf 'GET / HTTP/1.0\r\nHost: localhost\r\n\r\n' >&3 && head -c 5 <&3
"""
ASK_SECONDS = 3
ADDRESS = re.compile(r"([A-Za-z0-9][\w.-]{0,252}) ([1-9]\d{0,4}) (/[\w./?=&%~-]*)\n?", re.ASCII)


@dataclass(frozen=True)
class Tunnel:
    command: str
    url: str


def has_program(job: Job) -> bool:
    """Whether it serves something to open in a browser. Otherwise it only holds its nodes."""
    return job.from_portal and ".cluster-portal/session-" in job.submission.script


def on_login_node(login: Login, command: list[str]) -> str:
    """As typed on one's own computer. The login shell is the one that has the scheduler on its PATH."""
    remote = shlex.join(["bash", "-lc", shlex.join(command)])
    # Double quotes read better, but would not keep these.
    quoted = shlex.quote(remote) if re.search(r'["$`\\!]', remote) else f'"{remote}"'
    return f"{shlex.join(['ssh', '-t', *login.ssh_options, login.ssh_address])} {quoted}"


def shell_command(job: Job) -> list[str] | None:
    """For the login node."""
    names = job.cluster.dialect.nodes_in(job.node_list)
    first = job.cluster.nodes.filter(name__in=names[:1]).first()
    return job.cluster.dialect.attach_command(job.scheduler_id, (first.host or first.name) if first else None)


def tunnel_to(job: Job) -> Tunnel | None:
    """From the file in which the job has written its host, port and path. Raises ClusterError."""
    login = job.login
    with request_shell(job.cluster, shell_of(login)) as shell:
        address = _address(shell, job)
    if not address:
        return None
    host, port, path = address.groups()
    command = shlex.join(["ssh", "-N", "-L", f"{port}:{host}:{port}", *login.ssh_options, login.ssh_address])
    return Tunnel(command, f"http://localhost:{port}{path}")


def is_ready(job: Job) -> bool:
    return not has_program(job) or _answers(job)


def _answers(job: Job) -> bool:
    shell = shell_of(job.login)
    if not (address := _address(shell, job)):
        return False
    argv = ["timeout", str(ASK_SECONDS), *bash(ASK, address[1], address[2])]
    return shell.run(Command(argv, login_shell=False)).stdout == b"HTTP/"


def clear(job: Job) -> None:
    """The portal does this because a job that is killed cannot. A closed account's files are out of reach."""
    is_reused = job.cluster.jobs.queued().filter(scheduler_id=job.scheduler_id, owner=job.owner).exists()
    if job.scheduler_id and has_program(job) and job.login.exists and not is_reused:
        # Trying again every few seconds could get the portal's address banned, and the token no longer opens anything.
        with suppress(LoginRefused):
            shell_of(job.login).run(Command(bash(REMOVE, job.scheduler_id), login_shell=False))


def _address(shell: Shell, job: Job) -> re.Match[str] | None:
    return ADDRESS.fullmatch(shell.run(Command(bash(READ, job.scheduler_id), login_shell=False)).text)
