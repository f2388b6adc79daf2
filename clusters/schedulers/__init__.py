"""What the portal asks of a batch scheduler, in words that belong to none of them."""

from collections.abc import Callable, Mapping

from clusters.schedulers.protocol import Dialect, Scheduler
from clusters.schedulers.slurm import Slurm
from clusters.schedulers.slurm.dialect import SlurmDialect
from clusters.shell import Shell

SCHEDULERS: Mapping[str, Callable[[Shell], Scheduler]] = {"slurm": Slurm}
DIALECTS: Mapping[str, Dialect] = {"slurm": SlurmDialect()}
