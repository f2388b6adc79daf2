"""Puts the portal's reading of a script into the words that `sbatch -v` prints, to compare the two."""

import posixpath
import re

from clusters.schedulers.slurm.script.values import read_memory, write_time

# sbatch rewords these values, and the portal only passes them on: their presence is compared.
REWORDED = {"mail-type", "open-mode", "requeue", "signal", "ignore-pbs", "exclusive", "hold", "overcommit", "nice"}
MEMORY = {"mem": "memory_mib", "mem-per-cpu": "memory_per_cpu_mib", "mem-per-gpu": "memory_per_gpu_mib"}


def comparable(printed):
    def value(name, text):
        if name in MEMORY:
            return read_memory(text.rstrip("?"))
        return True if name in REWORDED else re.sub("gres[:/]", "", text)

    return {name: value(name, text) for name, text in printed.items() if name not in ("test-only", "verbose")}


def as_sbatch_prints(component, directory):
    c = component
    typed = {
        "time": write_time(c.time_seconds) if c.time_seconds else "UNLIMITED",
        "nodes": f"{c.nodes}-{c.max_nodes}" if c.max_nodes != c.nodes else str(c.nodes),
        "ntasks": str(c.tasks),
        "ntasks-per-node": str(c.tasks_per_node),
        "cpus-per-task": str(c.cpus_per_task),
        "job-name": c.name,
        "partition": c.partition,
        "account": c.account,
        "output": posixpath.join(directory, c.stdout or ""),
        "error": posixpath.join(directory, c.stderr or ""),
        **{option: getattr(c, field) for option, field in MEMORY.items()},
        **dict.fromkeys(REWORDED, True),
    }
    return {name: typed.get(name, value) for name, value in c.options.items()}
