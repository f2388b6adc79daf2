"""Reads a site's settings, whichever scheduler it has."""

from dataclasses import dataclass
from typing import Protocol

from clusters.schedulers import pbs, slurm
from clusters.schedulers.pbs import privacy as pbs_privacy
from clusters.schedulers.pbs import site_settings as pbs_settings
from clusters.schedulers.protocol import Scheduler
from clusters.schedulers.site import Privacy, SiteSetting
from clusters.schedulers.slurm import privacy as slurm_privacy
from clusters.schedulers.slurm import site_settings as slurm_settings


class Site(Protocol):
    def privacy(self, operator: str) -> Privacy: ...

    def site_settings(self, operator: str) -> list[SiteSetting]: ...


@dataclass(frozen=True)
class SlurmSite:
    scheduler: slurm.Slurm

    def privacy(self, operator: str) -> Privacy:
        return slurm_privacy.read(self.scheduler.shell, operator)

    def site_settings(self, operator: str) -> list[SiteSetting]:
        return list(slurm_settings.review(self.scheduler.shell, operator))


@dataclass(frozen=True)
class PbsSite:
    """It shares the scheduler's one reading of the server, and so adds no command to a poll."""

    scheduler: pbs.Pbs

    def privacy(self, operator: str) -> Privacy:
        return pbs_privacy.read(self.scheduler._server, operator)

    def site_settings(self, operator: str) -> list[SiteSetting]:
        return list(pbs_settings.review(self.scheduler._server, self.scheduler._queues, operator))


def site_of(scheduler: Scheduler) -> Site:
    if isinstance(scheduler, pbs.Pbs):
        return PbsSite(scheduler)
    if isinstance(scheduler, slurm.Slurm):
        return SlurmSite(scheduler)
    raise TypeError(f"{scheduler!r} has no reader of its site.")
