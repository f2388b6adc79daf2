"""What the portal asks of a batch scheduler, in words that belong to none of them."""

import re
from collections.abc import Callable, Mapping

from clusters.schedulers.pbs import Pbs
from clusters.schedulers.pbs.dialect import PbsDialect
from clusters.schedulers.protocol import Dialect, Scheduler
from clusters.schedulers.slurm import Slurm
from clusters.schedulers.slurm.dialect import SlurmDialect
from clusters.shell import Command, CommandFailed, Shell, bash

SCHEDULERS: Mapping[str, Callable[[Shell], Scheduler]] = {"slurm": Slurm, "pbs": Pbs}
DIALECTS: Mapping[str, Dialect] = {"slurm": SlurmDialect(), "pbs": PbsDialect()}
USUAL = "slurm"
"""Where nothing says which it is."""


def dialects_in(script: str) -> list[Dialect]:
    """Those that the script has directives for."""
    return [dialect for dialect in DIALECTS.values() if re.search(rf"^[ \t]*+{dialect.marker}", script, re.MULTILINE)]


def detect(shell: Shell) -> str:
    """Slurm comes first, since it may be installed with a qstat of its own."""
    found = shell.run(
        Command(bash("type -P scontrol >/dev/null && echo slurm || { type -P qstat >/dev/null && echo pbs; }"))
    )
    if found.text.strip() not in SCHEDULERS:
        raise CommandFailed("Neither scontrol nor qstat is on the PATH of the operator's login shell.")
    return found.text.strip()
