"""Scripts to start from. Each runs as it is, once it has been given a partition that suits it."""

from dataclasses import dataclass, field
from importlib.resources import files
from itertools import chain
from typing import Any

from django.utils.translation import gettext_lazy as _

from clusters.schedulers.demand import Demand
from jobs.composer.blocks import all_blocks
from jobs.composer.composition import Composer


@dataclass(frozen=True)
class Starter:
    title: Any
    description: Any
    blocks: dict[str, dict[str, str]] = field(default_factory=dict)


STARTERS = {
    "serial": Starter(_("Serial job"), _("One core, and a few commands.")),
    "openmp": Starter(_("OpenMP"), _("Threads on several cores of one node.")),
    "mpi": Starter(
        _("MPI"),
        _("Tasks on two nodes, or in two chunks."),
        {"mpi": {"program": '"./hello-${job_id}"', "launcher": "{launcher_name}"}},
    ),
    "gpu": Starter(_("GPU"), _("One GPU, with cores and memory.")),
    "array": Starter(_("Job array"), _("The same commands, once for each index.")),
    "multi-partition": Starter(
        _("Heterogeneous job"), _("Several kinds of node in one job, with a machine file."), {"machine-file": {}}
    ),
    "checkpoint": Starter(
        _("Long training"), _("Saves a checkpoint before the time limit, and continues in a new run.")
    ),
    "jupyter": Starter(_("JupyterLab"), _("Notebooks on a compute node, reached through an SSH tunnel.")),
}


def write_starter(composer: Composer, name: str) -> str:
    context = composer.context
    script = (files(__name__) / context.cluster.scheduler / f"{name}.sh").read_text()
    script = composer.in_folder(with_partitions(composer, composer.for_this_version(script)))
    for block, values in STARTERS[name].blocks.items():
        data = {f"{block}-{key}": value.format(**vars(context.dialect.job_shell)) for key, value in values.items()}
        script = composer.set_block(script, all_blocks(context, data)[block])
    return composer.adopt(script)


def with_partitions(composer: Composer, script: str) -> str:
    """Each component that has none gets one of its own while there are any, and everyone's before a project's."""
    context = composer.context
    unused = context.open_offers
    for index in range(len(context.read(script).components)):
        if (component := context.read(script).components[index]).partition:
            continue
        candidates = sorted(context.open_offers, key=lambda offer: (offer not in unused, offer.project is not None))
        suited = (offer for offer in candidates if Demand(component).fits(offer.capacity.nodes, now=False))
        if offer := next(chain(suited, candidates), None):
            script = composer.set_fields(script, index, {"partition": offer.name})
            unused = [other for other in unused if other is not offer]
    return script
