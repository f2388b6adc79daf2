"""The person's own variables, such as SBATCH_ACCOUNT, which apply where a script is silent."""

from dataclasses import replace

from clusters.connections import request_shell, shell_of
from clusters.models import Login
from clusters.schedulers import SCHEDULERS
from clusters.schedulers.scripts import Component, Reading
from jobs.composer.context import ComposerContext


def refresh(login: Login) -> dict[str, str]:
    """Gives all of them, and stores those that the checks need. Raises ClusterError."""
    cluster = login.cluster
    with request_shell(cluster, shell_of(login)) as shell:
        found = SCHEDULERS[cluster.scheduler](shell).submit_variables()
    if (needed := cluster.dialect.request_variables(found)) != login.variables:
        login.variables = needed
        login.save(update_fields=["variables"])
    return found


def as_submitted(context: ComposerContext, script: str, reading: Reading) -> list[Component]:
    """What the scheduler will be asked for, with the line numbers of the script as it stands."""
    whole = context.dialect.with_variables(script, context.login.variables, context.flavour)
    if whole == script:
        return reading.components
    pairs = zip(context.read(whole).components, reading.components, strict=False)
    return [replace(asked, lines=written.lines, first_line=written.first_line) for asked, written in pairs]
