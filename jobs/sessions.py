"""Jobs that someone works in: reserved resources to open a shell in, and web programs such as JupyterLab."""

import re
import shlex
from dataclasses import dataclass

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

from clusters.connections import live, shell_of
from clusters.models import Login
from clusters.schedulers.scripts import Component
from clusters.shell import Command, bash
from clusters.templatetags.clusters import duration
from jobs.models import Job, JobSettings

MARK = "# cluster-portal: session"
READ = 'file=~/.cluster-portal/session-$1; [ ! -f "$file" ] || head -c 1000 "$file"'
ADDRESS = re.compile(r"([A-Za-z0-9][\w.-]{0,252}) ([1-9]\d{0,4}) (/[\w./?=&%~-]*)\n?", re.ASCII)


@dataclass(frozen=True)
class Tunnel:
    command: str
    url: str


def is_session(script: str) -> bool:
    return f"\n{MARK}\n" in script


def refusal(login: Login, asked: Component) -> str:
    """A courtesy to the site: the scheduler cannot tell a session from any other job."""
    site = JobSettings.of(login.cluster)
    if not site.sessions_per_person:
        return _("This site offers no interactive sessions.")
    if not asked.time_seconds or asked.time_seconds > site.session_minutes * 60:
        return _("A session here needs a time limit, of at most %s.") % duration(site.session_minutes * 60)
    if (
        Job.objects.unfinished().filter(login=login, is_session=True, cancel_requested_at=None).count()
        >= site.sessions_per_person
    ):
        return _("You have as many sessions as this site allows. End one first.")
    return ""


def require_allowed(login: Login, asked: Component) -> None:
    if words := refusal(login, asked):
        raise PermissionDenied(words)


def on_login_node(login: Login, command: list[str]) -> str:
    """As typed on one's own computer. The login shell is the one that has the scheduler on its PATH."""
    remote = shlex.join(["bash", "-lc", shlex.join(command)])
    # Double quotes read better, but would not keep these.
    quoted = shlex.quote(remote) if re.search(r'["$`\\!]', remote) else f'"{remote}"'
    return f"{shlex.join(['ssh', '-t', *login.ssh_options, login.ssh_address])} {quoted}"


def shell_command(job: Job) -> list[str] | None:
    """PBS has no way into a job that is already running."""
    if job.cluster.dialect.name == "pbs":
        return None
    return ["srun", f"--jobid={job.scheduler_id}", "--overlap", "--pty", "bash", "-l"]


def tunnel_to(job: Job) -> Tunnel | None:
    """From the file in which the job has written its host, port and path. Raises ClusterError."""
    login = job.login
    with live(job.cluster, shell_of(login)) as shell:
        address = ADDRESS.fullmatch(shell.run(Command(bash(READ, job.scheduler_id), login_shell=False)).text)
    if not address:
        return None
    host, port, path = address.groups()
    command = shlex.join(["ssh", "-N", "-L", f"{port}:{host}:{port}", *login.ssh_options, login.ssh_address])
    return Tunnel(command, f"http://localhost:{port}{path}")
