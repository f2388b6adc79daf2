"""What a person types on the login node for a shell on a compute node."""

import shlex

from clusters.schedulers.scripts import Component


def new_job(asked: Component) -> list[str]:
    options = asked.options
    queue = ["-q", options["-q"]] if "-q" in options else []
    resources = ",".join(f"{name}={options[name]}" for name in ("select", "walltime") if name in options)
    return ["qsub", "-I", *queue, "-l", resources]


def attach(job_id: str, host: str | None) -> list[str] | None:
    """pbs_attach must be run on one of the job's hosts."""
    if host is None:
        return None
    on_host = shlex.join(["pbs_attach", "-j", job_id, "bash", "-l"])
    return ["ssh", "-t", host, shlex.join(["bash", "-lc", on_host])]
