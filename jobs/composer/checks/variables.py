"""The person's own variables, such as SBATCH_ACCOUNT, which apply where a script is silent."""

from dataclasses import replace

from clusters.connections import live, shell_of
from clusters.models import Login
from clusters.schedulers import SCHEDULERS
from clusters.schedulers.scripts import Component, Reading
from jobs.composer.context import Workbench


def refresh(login: Login) -> dict[str, str]:
    """Gives all of them, and stores those that the checks need. Raises ClusterError."""
    cluster = login.cluster
    with live(cluster, shell_of(login)) as shell:
        found = SCHEDULERS[cluster.scheduler](shell).submit_variables()
    if (needed := cluster.dialect.request_variables(found)) != login.variables:
        login.variables = needed
        login.save(update_fields=["variables"])
    return found


def as_submitted(bench: Workbench, script: str, reading: Reading) -> list[Component]:
    """What the scheduler will be asked for, with the line numbers of the script as it stands."""
    whole = bench.dialect.with_variables(script, bench.login.variables, bench.flavour)
    if whole == script:
        return reading.components
    pairs = zip(bench.read(whole).components, reading.components, strict=False)
    return [replace(asked, lines=written.lines, first_line=written.first_line) for asked, written in pairs]
