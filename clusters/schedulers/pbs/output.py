"""Where a job's output goes, and when."""

import posixpath
import re
from dataclasses import replace

from clusters.schedulers.pbs.script import reading
from clusters.schedulers.scripts import Flavour
from clusters.schedulers.values import JobReport

INDEX = "^array_index^"
HOST = re.compile(r"^[\w.-]+:")


def paths(job_id: str, name: str, stdout: str, stderr: str, join: str, keep: str) -> tuple[str, str]:
    """From -o, -e, -j and -k. A relative path is in the home."""
    number, _, index = job_id.partition(".")[0].rstrip("]").partition("[")

    def path(given: str, letter: str, suffix: str) -> str:
        if letter in keep and "d" not in keep:
            return f"{name}.{letter}{number}{f'.{index}' if index else ''}"
        given = HOST.sub("", given).replace(INDEX, index)
        return f"{given}{job_id}.{suffix}" if given.endswith("/") else given

    out, error = path(stdout, "o", "OU"), path(stderr, "e", "ER")
    return error if join == "eo" else out, out if join == "oe" else error


def is_live(join: str, keep: str) -> bool:
    """Unless it is kept, output stays in the node's spool until the job ends."""
    return ("e" if join == "eo" else "o") in keep


def from_script(report: JobReport, script: str) -> JobReport:
    if report.stdout_path:
        return report
    asked, number = reading.read(script, Flavour()).components[0], re.split(r"\D", report.id)[0]
    out, error = (
        posixpath.join(
            report.directory,
            HOST.sub("", given or "") or f"{report.name}.{letter}{number}{f'.{INDEX}' if report.member else ''}",
        )
        for given, letter in ((asked.stdout, "o"), (asked.stderr, "e"))
    )
    stdout_path, stderr_path = paths(report.id, report.name, out, error, asked.join or "n", asked.keep or "n")
    return replace(report, stdout_path=stdout_path, stderr_path=stderr_path)


def folder_of(pattern: str, job_name: str, user: str) -> str | None:
    folder = posixpath.dirname(HOST.sub("", pattern))
    return None if INDEX in folder else folder
