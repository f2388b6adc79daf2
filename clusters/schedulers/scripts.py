"""What a job script asks for and what is wrong with it, in words that belong to no scheduler."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

MAX_PROBLEMS = 50
MAX_COMPONENTS = 128
MAX_REMOVED = 100
"""How many times an option may be repeated, and still be taken out."""
CLOSING_MARK = re.compile(r"# <<< .*\n?")


@dataclass(kw_only=True)
class Component:
    """One part of a heterogeneous job, one kind of PBS chunk, or a whole job. None is where the script is silent."""

    name: str | None = None
    title: str | None = None
    """What its owner calls it, where the scheduler would refuse that as a name."""
    partition: str | None = None
    account: str | None = None
    project: str | None = None
    qos: str | None = None
    constraint: str | None = None
    reservation: str | None = None
    time_seconds: int | None = None
    """As the scheduler rounds it; 0 is no limit."""
    nodes: int | None = None
    """The least, where a range is given."""
    max_nodes: int | None = None
    tasks: int | None = None
    tasks_per_node: int | None = None
    cpus_per_node: int | None = None
    cpus_per_task: int | None = None
    cpus_per_gpu: int | None = None
    memory_mib: int | None = None
    """For each node; 0 is all that it has."""
    memory_per_cpu_mib: int | None = None
    memory_per_gpu_mib: int | None = None
    gpus_per_node: int | None = None
    gpus_per_task: int | None = None
    gpus_per_socket: int | None = None
    gpus: int | None = None
    """For the whole component."""
    gpu_type: str | None = None
    size: str | None = None
    exclusive: bool = False
    placement: str | None = None
    """How chunks are spread: free, pack, scatter or vscatter."""
    chunk_resources: str | None = None
    job_resources: str | None = None
    """These two hold what has no field of its own, as the script spells it."""
    node_list: str | None = None
    exclude: str | None = None
    directory: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    join: str | None = None
    keep: str | None = None
    mail_address: str | None = None
    mail_events: str | None = None
    array: str | None = None
    dependency: str | None = None

    options: dict[str, str] = field(default_factory=dict)
    """Every option under its full name, those above and all others."""
    lines: dict[str, int] = field(default_factory=dict)
    """The line that sets each field."""
    first_line: int = 1

    def line_of(self, *fields: str) -> int:
        return next((self.lines[name] for name in fields if name in self.lines), self.first_line)


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@dataclass(frozen=True)
class Problem:
    line: int
    severity: Severity
    code: str
    """With `details`, it chooses and fills the message, which is translated elsewhere."""
    details: dict[str, object]
    fix: Callable[[], str] | None = None
    """Gives the whole script, mended."""


class Problems(list[Problem]):
    """Stops growing at MAX_PROBLEMS of a severity, so that a script of a million mistakes is as quick as any."""

    def error(self, line: int, code: str, fix: Callable[[], str] | None = None, **details: object) -> None:
        if self.has_room(Severity.ERROR):
            self.append(Problem(line, Severity.ERROR, code, details, fix))

    def warn(self, line: int, code: str, fix: Callable[[], str] | None = None, **details: object) -> None:
        if self.has_room(Severity.WARNING):
            self.append(Problem(line, Severity.WARNING, code, details, fix))

    def has_room(self, severity: Severity) -> bool:
        return len(self) < MAX_PROBLEMS or not any(problem.severity is severity for problem in self)


@dataclass(frozen=True)
class Reading:
    components: list[Component]
    problems: Problems
    body_offset: int
    """Where the first command's line starts, or the script's length if it has none."""
    header_end: int
    """Just after the line of the last directive."""


@dataclass(frozen=True)
class Flavour:
    """How one installation's submit command differs from another's."""

    version: str = ""
    site_options: Collection[str] = ()
    """Added by the site's plug-ins: "image=" takes a value, and "x11" takes none."""
    resources: Mapping[str, bool] | None = None
    """The site's own, and whether each belongs to a chunk. None where they are not known."""


@dataclass(frozen=True, kw_only=True)
class JobShell:
    """What the composer's blocks need to know, as bash, about the inside of a job."""

    job_id: str
    array_id: str
    array_index: str
    node_name: str
    """These four are names of variables."""
    overrides: frozenset[str]
    """Other variables that the scheduler sets for a job, whatever they were where it was submitted."""
    enter_folder: str
    """Changes to the folder that the job was submitted from; empty where jobs start there."""
    node_groups: str
    """Defines `node_groups`, which prints NAME:COUNT for each set of nodes, and `on_nodes NAME:COUNT FUNCTION...`."""
    list_hosts: str
    """Defines `list_hosts`, which prints the node of each task."""
    describe_job: str
    """Prints the job's number as `12` or `12_3`, how often it has been requeued, and when its time ends, or 0."""
    default_scratch: str
    run_on: Callable[[str, str, str], list[str]]
    """What a person types before a command to run it on one node, given the node, a partition and an account."""
    launcher_name: str
    launcher: Callable[[int, str], str]
    """The scheduler's own way to start an MPI program, given the number of components and the site's flags."""


def splice(script: str, start: int, end: int, text: str = "") -> str:
    return script[:start] + text + script[end:]


def insert_lines(script: str, offset: int, lines: str) -> str:
    """`offset` is the start of a line, or the end of a script whose last line may be unfinished."""
    gap = "\n" if offset and script[offset - 1] != "\n" else ""
    return splice(script, offset, offset, gap + lines)


def after_directive(script: str, line_end: int) -> int:
    """Where another directive can follow this one: on the next line, but not inside a generated block."""
    end = min(line_end + 1, len(script))
    closing = CLOSING_MARK.match(script, end)
    return closing.end() if closing else end
