"""The site's limits on jobs that someone works in. Every submission is held to them. `interactive` has the rest."""

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

from clusters.models import Login
from clusters.schedulers.scripts import Component
from core.formats import duration
from jobs.models import Job, JobSettings

MARK = "# cluster-portal: session"


def is_session(script: str) -> bool:
    return f"\n{MARK}\n" in script


def refusal(login: Login, asked: Component) -> str:
    """A courtesy to the site: the scheduler cannot tell a session from any other job."""
    site = JobSettings.of(login.cluster)
    if not site.sessions_per_person:
        return _("This site offers no interactive sessions.")
    if not asked.time_seconds or asked.time_seconds > site.session_minutes * 60:
        return _("A session here needs a time limit, of at most %s.") % duration(site.session_minutes * 60)
    if site.session_partitions and not _partitions_of(login, asked) <= set(site.session_partitions):
        return _("Sessions here run only in: %s.") % ", ".join(site.session_partitions)
    return at_the_limit(login, site)


def at_the_limit(login: Login, site: JobSettings) -> str:
    going = Job.objects.unfinished().filter(login=login, is_session=True, cancel_requested_at=None)
    if going.count() >= site.sessions_per_person:
        return _("You have as many sessions as this site allows. End one first.")
    return ""


def require_allowed(login: Login, asked: Component) -> None:
    if words := refusal(login, asked):
        raise PermissionDenied(words)


def _partitions_of(login: Login, asked: Component) -> set[str]:
    default = login.cluster.partitions.filter(is_default=True).values_list("name", flat=True)
    return set((asked.partition or default.first() or "").split(","))
