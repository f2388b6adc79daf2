"""Where a job's output goes. Slurm reports the pattern, and only the node expands it."""

import posixpath
import re
from dataclasses import replace

from clusters.schedulers.scripts import Flavour
from clusters.schedulers.slurm import gpus
from clusters.schedulers.slurm.naming import Naming
from clusters.schedulers.slurm.releases import is_at_least
from clusters.schedulers.slurm.script import reading
from clusters.schedulers.values import JobKind, JobReport

PLACEHOLDER = re.compile(r"%([0-9]*+)([%AabJjNnrstux])")
AS_SLURM_READS = re.compile(r"%([0-9]*+)((?<=%)%|[AabJjNnrstux]|)")
NO_TASK = "4294967294"
MAX_PADDING = 10


def paths(job: JobReport, stdout: str, stderr: str, naming: Naming | None = None) -> tuple[str, str]:
    """Both streams' files, from the patterns given to --output and --error, which may be empty."""
    naming = naming or Naming()
    if stdout:
        stdout_path = _expand(stdout, job, naming)
    else:
        name = job.id if job.kind is JobKind.TASK else job.raw_id
        stdout_path = posixpath.join(job.directory, f"slurm-{name}.out")
    return stdout_path, _expand(stderr, job, naming) if stderr else stdout_path


def default_pattern(directory: str, kind: JobKind) -> str:
    """What newer releases report for a job that names no file. The node expands nothing in this folder's name."""
    return f"{directory}/slurm-%A_%a.out" if kind in (JobKind.TASK, JobKind.RANGE) else f"{directory}/slurm-%j.out"


def from_script(report: JobReport, script: str) -> JobReport:
    components = reading.read(script, Flavour()).components
    asked, count = components[0], report.gpus or gpus.asked_by(components, report.nodes)
    stdout_path, stderr_path = paths(report, asked.stdout or "", asked.stderr or "")
    return replace(report, stdout_path=stdout_path, stderr_path=stderr_path, gpus=count)


def folder_of(pattern: str, job_name: str, user: str) -> str | None:
    known = {"x": job_name, "u": user, "%": "%"}
    if any(letter not in known for _width, letter in PLACEHOLDER.findall(posixpath.dirname(pattern))):
        return None
    return posixpath.dirname(PLACEHOLDER.sub(lambda match: known.get(match[2], ""), pattern))


def makes_folders(version: str) -> bool:
    return is_at_least(version, (23, 2))


def _expand(pattern: str, job: JobReport, naming: Naming) -> str:
    # The folder is part of the pattern, and a backslash anywhere turns expansion off.
    path = posixpath.join(job.directory, pattern)
    if "\\" in path:
        return re.sub(r"\\(.?)", r"\1", path)
    in_array = job.kind is JobKind.TASK
    numbers = {
        "A": job.job_id if in_array else job.raw_id,
        "a": job.member if in_array else NO_TASK,
        "b": (job.member if in_array else NO_TASK)[-1],
        "J": job.raw_id,
        "j": job.raw_id,
        "n": "0",
        "r": str(job.restarts),
        "t": "0",
    }
    words = {"%": "%", "s": "batch", "u": job.owner, "x": job.name}

    def value(match: re.Match[str]) -> str:
        width, letter = min(int(match[1][:3] or 0), MAX_PADDING), match[2]
        if not (letter and naming.expands(letter)):
            # Of a width that belongs to nothing, Slurm leaves the last digit.
            return match[1][-1] + letter if match[1] else match[0]
        if letter == "N":
            return naming.host_of(_first_node(job.node_list))
        return numbers[letter].zfill(width) if letter in numbers else words[letter]

    return AS_SLURM_READS.sub(value, path)


def _first_node(node_list: str) -> str:
    return re.sub(r"\[(\d++)[^\[\]]*+\]", r"\1", node_list).partition(",")[0]
