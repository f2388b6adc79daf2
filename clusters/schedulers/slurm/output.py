"""Where a job's output goes. Slurm reports the pattern, and only the node expands it."""

import posixpath
import re
from dataclasses import replace

from clusters.schedulers.scripts import Flavour
from clusters.schedulers.slurm.releases import is_at_least
from clusters.schedulers.slurm.script import reading
from clusters.schedulers.values import JobKind, JobReport

PLACEHOLDER = re.compile(r"%([0-9]*+)([%AaJjNnstux])")
NO_TASK = "4294967294"
MAX_PADDING = 10


def paths(job: JobReport, stdout: str, stderr: str) -> tuple[str, str]:
    """Both streams' files, from the patterns given to --output and --error, which may be empty."""
    if stdout:
        stdout_path = _expand(stdout, job)
    else:
        name = job.id if job.kind is JobKind.TASK else job.raw_id
        stdout_path = posixpath.join(job.directory, f"slurm-{name}.out")
    return stdout_path, _expand(stderr, job) if stderr else stdout_path


def default_pattern(directory: str, kind: JobKind) -> str:
    """What newer releases report for a job that names no file. The node expands nothing in this folder's name."""
    return f"{directory}/slurm-%A_%a.out" if kind in (JobKind.TASK, JobKind.RANGE) else f"{directory}/slurm-%j.out"


def from_script(report: JobReport, script: str) -> JobReport:
    asked = reading.read(script, Flavour()).components[0]
    stdout_path, stderr_path = paths(report, asked.stdout or "", asked.stderr or "")
    return replace(report, stdout_path=stdout_path, stderr_path=stderr_path)


def folder_of(pattern: str, job_name: str, user: str) -> str | None:
    known = {"x": job_name, "u": user, "%": "%"}
    if any(letter not in known for _width, letter in PLACEHOLDER.findall(posixpath.dirname(pattern))):
        return None
    return posixpath.dirname(PLACEHOLDER.sub(lambda match: known.get(match[2], ""), pattern))


def makes_folders(version: str) -> bool:
    return is_at_least(version, (23, 2))


def _expand(pattern: str, job: JobReport) -> str:
    # The folder is part of the pattern, and a backslash anywhere turns expansion off.
    path = posixpath.join(job.directory, pattern)
    if "\\" in path:
        return re.sub(r"\\(.?)", r"\1", path)
    in_array = job.kind is JobKind.TASK
    numbers = {
        "A": job.job_id if in_array else job.raw_id,
        "a": job.member if in_array else NO_TASK,
        "J": job.raw_id,
        "j": job.raw_id,
        "n": "0",
        "t": "0",
    }
    words = {"%": "%", "N": _first_node(job.node_list), "s": "batch", "u": job.owner, "x": job.name}

    def value(match: re.Match[str]) -> str:
        width, letter = min(int(match[1][:3] or 0), MAX_PADDING), match[2]
        return numbers[letter].zfill(width) if letter in numbers else words[letter]

    return PLACEHOLDER.sub(value, path)


def _first_node(node_list: str) -> str:
    return re.sub(r"\[(\d++)[^\[\]]*+\]", r"\1", node_list).partition(",")[0]
