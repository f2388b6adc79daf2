"""What a Slurm script asks for, said in PBS's terms, and the reverse. What cannot be said is named."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from clusters.schedulers.indices import runs
from clusters.schedulers.pbs.output import HOST, INDEX
from clusters.schedulers.scripts import Component
from clusters.schedulers.slurm.script.values import is_gpu_resource

Fields = dict[str, Any]

# The first of several Slurm names is the one that PBS's becomes.
VARIABLES = {
    "SLURM_JOB_ID": "PBS_JOBID",
    "SLURM_JOBID": "PBS_JOBID",
    "SLURM_JOB_NAME": "PBS_JOBNAME",
    "SLURM_JOB_PARTITION": "PBS_QUEUE",
    "SLURM_SUBMIT_DIR": "PBS_O_WORKDIR",
    "SLURM_SUBMIT_HOST": "PBS_O_HOST",
    "SLURM_ARRAY_JOB_ID": "PBS_ARRAY_ID",
    "SLURM_ARRAY_TASK_ID": "PBS_ARRAY_INDEX",
    "SLURM_CPUS_PER_TASK": "NCPUS",
}
MAX_LISTED = 10_000
MAIL = {"BEGIN": "b", "END": "e", "FAIL": "a"}
# Of the options, those that the fields below account for.
SLURM_OPTIONS = """
    job-name partition time nodes ntasks ntasks-per-node cpus-per-task cpus-per-gpu mem mem-per-cpu mem-per-gpu gres
    gpus gpus-per-node gpus-per-task exclusive output error array chdir mail-user mail-type
"""
PBS_OPTIONS = """
    -N -q -o -e -j -k -J -t -M -m -V -d walltime select nodes procs place ncpus ngpus mem mpiprocs ompthreads wd
"""


@dataclass
class Translation:
    variables: dict[str, str]
    components: list[Fields] = field(default_factory=list)
    left_behind: list[str] = field(default_factory=list)
    """Each as the first scheduler spells it."""
    first_commands: list[str] = field(default_factory=list)
    """These do what the first scheduler did by itself."""


def to_pbs(parts: list[Component], used: Collection[str]) -> Translation:
    job = parts[0]
    result = Translation(VARIABLES | {"SLURMD_NODENAME": "HOSTNAME"})
    lost, carried = result.left_behind, SLURM_OPTIONS.split()
    for part in parts:
        lost += [f"--{name}={value}".rstrip("=") for name, value in part.options.items() if name not in carried]
        lost += [
            f"--gres={entry}"
            for entry in part.options.get("gres", "").split(",")
            if entry and not is_gpu_resource(entry)
        ]
        # In PBS these hold for the whole job.
        own = {name: part.options.get(name) for name in ("job-name", "partition", "time", "output", "error")}
        lost += [f"--{name}={value}" for name, value in own.items() if value and value != job.options.get(name)]
        result.components.append(_chunk(part, lost))

    array, stdout, stderr = _one_range(job.array or ""), job.stdout, None if job.stderr == job.stdout else job.stderr
    is_single = bool(array and array.isdigit())  # To PBS, an array has two tasks or more.
    if array and "SLURM_ARRAY_TASK_ID" not in used:  # Then it is the script's programs that read it.
        result.first_commands.append(f"export SLURM_ARRAY_TASK_ID={array if is_single else '$PBS_ARRAY_INDEX'}")
    if array and is_single:
        result.first_commands.append(f"export PBS_ARRAY_INDEX={array}")
        result.variables["SLURM_ARRAY_JOB_ID"] = "PBS_JOBID"
        stdout, stderr = (path and path.replace("%a", array) for path in (stdout, stderr))
        array = None
    elif job.array and not array:
        lost.append(f"--array={job.array}")
    if job.directory:
        result.first_commands.append(f"cd {shlex.quote(job.directory)} || exit")
    if job.time_seconds == 0:
        lost.append(f"--time={job.options['time']}")
    events = (job.mail_events or "").upper().replace("ALL", ",".join(MAIL)).split(",")
    lost += [f"--mail-type={event}" for event in events if event and event not in (*MAIL, "NONE")]
    result.components[0] = {
        "name": job.name,
        "time_seconds": job.time_seconds or None,
        **result.components[0],
        "placement": "scatter" if any((part.nodes or 1) > 1 for part in parts) else None,
        "exclusive": any(part.exclusive for part in parts) or None,
        "array": array,
        "stdout": _pbs_file("--output", stdout, job, lost),
        "stderr": _pbs_file("--error", stderr, job, lost),
        "join": None if stderr else "oe",
        "mail_address": job.mail_address,
        "mail_events": "".join(letter for event, letter in MAIL.items() if event in events) or None,
    }
    return result


def _one_range(array: str) -> str | None:
    """The same indices as PBS writes them, if they are evenly spaced."""
    given = runs(array)
    if len(given) == 1:
        indices = given[0]
    elif 0 < sum(map(len, given)) <= MAX_LISTED and (listed := sorted({index for run in given for index in run})):
        indices = range(listed[0], listed[-1] + 1, listed[1] - listed[0] if listed[1:] else 1)
        if len(indices) != len(listed) or list(indices) != listed:
            return None
    else:
        return None
    if len(indices) < 2:
        return str(indices[0]) if indices else None
    step = f":{indices.step}" if indices.step > 1 else ""
    throttle = re.search(r"%[1-9]\d{0,8}", array)
    return f"{indices[0]}-{indices[-1]}{step}{throttle[0] if throttle else ''}"


def _chunk(part: Component, lost: list[str]) -> Fields:
    if part.nodes or part.tasks_per_node or part.memory_mib or part.gpus_per_node or part.gpus:
        count = part.nodes or -(-(part.tasks or 1) // (part.tasks_per_node or part.tasks or 1))
    else:
        count = part.tasks or 1  # Tasks that may go anywhere are each a chunk.
    tasks = part.tasks_per_node or -(-(part.tasks or count) // count)
    gpus = part.gpus_per_node or (part.gpus_per_task or 0) * tasks or -(-(part.gpus or 0) // count)
    cpus = tasks * part.cpus_per_task if part.cpus_per_task else max(tasks, gpus * (part.cpus_per_gpu or 0))
    memory = part.memory_mib or (part.memory_per_cpu_mib or 0) * cpus or (part.memory_per_gpu_mib or 0) * gpus
    is_packed = tasks > 1 and not (part.nodes or part.tasks_per_node)  # Slurm was free to spread them.
    inexact = {
        f"--ntasks={part.tasks}": part.tasks and (part.tasks != count * tasks or is_packed),
        f"--gpus={part.gpus}": part.gpus and part.gpus != count * gpus,
        f"--nodes={part.options.get('nodes')}": part.max_nodes and part.max_nodes != part.nodes,
        "--mem=0": part.memory_mib == 0,
        f"gpu:{part.gpu_type}": part.gpu_type,
    }
    lost += [text for text, is_so in inexact.items() if is_so]
    return {
        "nodes": count,
        "cpus_per_node": cpus,
        "tasks_per_node": tasks if count * tasks > 1 else None,
        "cpus_per_task": cpus // tasks if tasks > 1 else None,
        "memory_mib": memory or None,
        "gpus_per_node": gpus or None,
    }


def _pbs_file(option: str, pattern: str | None, job: Component, lost: list[str]) -> str | None:
    """PBS cannot put a job's id in a name that you choose, but names the file by it when given only a folder."""
    path = (pattern or "").replace("%x", job.name or "%x").replace("%a", INDEX)
    path = path and posixpath.join(job.directory or "", path)  # Slurm starts from --chdir, and PBS from qsub's folder.
    if "%" in path:
        lost.append(f"{option}={pattern}")
        folder = posixpath.dirname(path)
        return f"{folder}/" if folder and "%" not in folder else None
    return path or None


def to_slurm(parts: list[Component], used: Collection[str]) -> Translation:
    job = parts[0]
    names = {pbs: slurm for slurm, pbs in reversed(VARIABLES.items())}
    result = Translation(names | {"PBS_ARRAYID": "SLURM_ARRAY_TASK_ID", "PBS_NODEFILE": "MACHINEFILE"})
    lost, carried = result.left_behind, [*PBS_OPTIONS.split(), "-W max_run_subjobs"]
    carried += ["pmem"] if "nodes" in job.options else []
    for key, value in job.options.items():
        if key not in carried:
            lost.append(_spelt(key, value))
    lost += [
        f"place={word}"
        for word in job.options.get("place", "").split(":")
        if word.startswith(("pack", "vscatter", "group"))
    ]
    for part in parts:
        lost += filter(None, [part.chunk_resources, part.node_list and f"host={part.node_list}"])
        result.components.append(_component(part, lost) | {"exclusive": part.exclusive or None})

    if len(parts) == 1:
        _keep_counts(result, used)
    if job.cpus_per_task or "OMP_NUM_THREADS" in used:
        threads = job.cpus_per_task or "$SLURM_CPUS_PER_TASK"
        result.first_commands.append(f"export OMP_NUM_THREADS={threads}")
    if job.array and not {"PBS_ARRAY_INDEX", "PBS_ARRAYID"} & set(used):  # Then the script's programs read it.
        index = "PBS_ARRAY_INDEX" if "-J" in job.options else "PBS_ARRAYID"
        result.first_commands.append(f"export {index}=$SLURM_ARRAY_TASK_ID")
    if "TMPDIR" in used:  # PBS makes one for each job. Slurm's is the /tmp that everyone shares.
        lost.append("$TMPDIR as a folder for this job alone")
    stdout, stderr = (_slurm_file(job.stdout, "out"), _slurm_file(job.stderr, "err"))
    if stdout and not stderr and job.join != "eo":  # Slurm would mix the errors into the named file.
        stderr = "slurm-%j.err"
    result.components[0] = {
        "name": job.title or job.name,
        "time_seconds": job.time_seconds,
        **result.components[0],
        "array": job.array,
        "directory": job.directory,
        "stdout": stderr if job.join == "eo" else stdout,
        "stderr": None if job.join in ("oe", "eo") else stderr,
        "mail_address": job.mail_address,
        "mail_events": ",".join(event for event, letter in MAIL.items() if letter in (job.mail_events or "")) or None,
    }
    return result


def _keep_counts(result: Translation, used: Collection[str]) -> None:
    """Torque's counts. Slurm sets its own only if the option of the same name is given."""
    fields = result.components[0]
    result.variables |= {"PBS_NUM_NODES": "SLURM_JOB_NUM_NODES", "PBS_NP": "SLURM_NTASKS"}
    if "nodes" in fields:
        result.variables["PBS_NUM_PPN"] = "SLURM_NTASKS_PER_NODE"
        if "PBS_NUM_PPN" in used:
            fields["tasks_per_node"] = fields["tasks_per_node"] or 1
        if "PBS_NP" in used:
            fields["tasks"] = fields["nodes"] * (fields["tasks_per_node"] or 1)


def _spelt(key: str, value: str) -> str:
    option = key if key.startswith("-") else f"-l {key}"
    return f"{option}{'=' if ' ' in option else ' '}{value}".rstrip(" =")


def _component(part: Component, lost: list[str]) -> Fields:
    count, cpus, tasks = part.nodes or 1, part.cpus_per_node or 1, part.tasks_per_node or 1
    if cpus % tasks:
        lost.append(f"ncpus={cpus}")
    cores = -(-cpus // tasks)
    if part.cpus_per_task not in (None, cores):
        lost.append(f"ompthreads={part.cpus_per_task}")
    fields: Fields = {"cpus_per_task": cores}  # Even if it is one, since $NCPUS becomes its variable.
    if count > 1 and part.placement != "scatter" and not part.gpus_per_node and tasks == 1:
        # Chunks that may share a node are tasks that may go anywhere.
        return {"tasks": count, **fields, "memory_per_cpu_mib": part.memory_mib and -(-part.memory_mib // cpus)}
    return {
        "nodes": count,
        "tasks_per_node": tasks if count * tasks > 1 else None,
        **fields,
        "memory_mib": part.memory_mib,
        "gpus_per_node": part.gpus_per_node or None,
    }


def _slurm_file(path: str | None, suffix: str) -> str | None:
    path = HOST.sub("", path or "").replace("%", "%%").replace(INDEX, "%a")
    return f"{path}%j.{suffix}" if path.endswith("/") else path or None


# Each takes the components, and the variables that the script mentions.
TRANSLATIONS: Mapping[tuple[str, str], Callable[[list[Component], Collection[str]], Translation]] = {
    ("slurm", "pbs"): to_pbs,
    ("pbs", "slurm"): to_slurm,
}
