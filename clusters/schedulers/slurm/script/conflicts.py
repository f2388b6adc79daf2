"""Options that sbatch refuses to take together."""

from collections.abc import Iterator
from functools import partial

from clusters.schedulers.slurm.releases import is_at_least
from clusters.schedulers.slurm.script.editing import without
from clusters.schedulers.slurm.script.fields import gpus_in
from clusters.schedulers.slurm.script.header import Directive, Header

MEMORY_OPTIONS = ("mem", "mem-per-cpu", "mem-per-gpu")


def check(header: Header, in_force: dict[str, Directive], version: str) -> None:
    for options in _exclusive_sets(in_force, version):
        given = sorted((in_force[name] for name in options if name in in_force), key=lambda one: one.word.start)
        if len(given) > 1:
            first, last = given[0], given[-1]
            fix = partial(without, header.script, first)
            header.problems.error(last.line.number, "conflict", fix, option=f"--{last.name}", other=f"--{first.name}")


def _exclusive_sets(in_force: dict[str, Directive], version: str) -> Iterator[tuple[str, ...]]:
    yield MEMORY_OPTIONS
    yield "core-spec", "thread-spec"
    for option in ("gpus-per-task", "gpus-per-socket", "ntasks-per-node", "tres-per-task"):
        yield "ntasks-per-gpu", option
    if is_at_least(version, (23, 2)):
        yield "exclusive", "oversubscribe"
    if is_at_least(version, (23, 11)):
        yield "cpus-per-task", "cpus-per-gpu"
    if is_at_least(version, (26, 5)) and "gres" in in_force and gpus_in("gres", in_force["gres"].value):
        yield "gres", "gpus-per-node"
