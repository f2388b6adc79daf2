"""Which option or resource carries each field of a Component."""

from collections.abc import Callable

from clusters.schedulers.pbs import units

OPTIONS = {
    "name": "-N",
    "partition": "-q",
    "account": "-A",
    "project": "-P",
    "stdout": "-o",
    "stderr": "-e",
    "join": "-j",
    "keep": "-k",
    "mail_address": "-M",
    "mail_events": "-m",
    "array": "-J",
    "dependency": "-W depend",
}
# The resource of a chunk, and how it is read and written.
AMOUNTS: dict[str, tuple[str, Callable[[str], int], Callable[[int], str]]] = {
    "cpus_per_node": ("ncpus", units.read_count, str),
    "memory_mib": ("mem", units.read_memory, units.write_memory),
    "gpus_per_node": ("ngpus", units.read_count, str),
    "tasks_per_node": ("mpiprocs", units.read_count, str),
    "cpus_per_task": ("ompthreads", units.read_count, str),
}
IN_FIELDS = {"host", "vnode", *(resource for resource, _read, _write in AMOUNTS.values())}
"""Any other resource of a chunk is in `chunk_resources`."""
JOB_WIDE_IN_FIELDS = {"select", "nodes", "procs", "place", "walltime"}
ARRANGEMENTS = ("free", "pack", "scatter", "vscatter")
EXCLUSIVE = ("excl", "exclhost")
THROTTLE = "-W max_run_subjobs"
