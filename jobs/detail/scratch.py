"""What became of the files of a job that worked in scratch, from the notes that its staging block left in the home.

Each node writes one file for each run. A note is `KIND VALUE PATH`, and ends with a NUL.
"""

import posixpath
import re
import shlex
from dataclasses import dataclass, field
from datetime import timedelta

from clusters.connections import request_shell, shell_of
from clusters.shell import Command, bash
from jobs.models import Job

MAX_RECORDS = 1000
MAX_LISTED = 50
CLOCK_SKEW = timedelta(minutes=10)

# A record's name is JOB-NODE, JOB_TASK-NODE or either with -runN. A kept copy counts for as long as it is there.
READ = r"""
cd ~/.cluster-portal/staging 2>/dev/null || exit 0
shopt -s nullglob; export LC_ALL=C; records=("$1"[-_]*)
printf 'records %s \0' "${#records[@]}"
[ "${#records[@]}" != 0 ] || exit 0
grep -zHv '^home ' -- "${records[@]:0:$2}" | while IFS= read -rd '' line; do
  note=${line#*:} path=${line#* * }
  [ "${line%%:*}" = "$record" ] || { record=${line%%:*} kept=0; printf 'record %s \0' "$record"; }
  case $note in
    started\ *) folder=$path; [ ! -d "$folder/scratch.kept-$record" ] || printf 'fetched - \0' ;;
    kept\ *) [[ -e $folder/$path.kept-$record || -L $folder/$path.kept-$record ]] && ((kept++ <= 2 * $3)) || continue ;;
  esac
  printf '%s\0' "$note"
done
"""
RECORD_NAME = re.compile(r"\d+(?:_(?P<task>\d+))?-.*?(?:-run(?P<run>\d{1,6}))?", re.ASCII)


@dataclass
class Record:
    """One node's part in one run of a job or array task."""

    name: str
    task: str
    run: int
    started: int = 0
    home: str = ""
    node: str = ""
    folder: str = ""
    is_passing: bool = False
    """The cluster deletes this scratch when the job ends."""
    is_rescued: bool = False
    """What was left has therefore been copied to a folder in the home."""
    has_ended: bool = False
    has_failed: bool = False
    is_removed: bool = False
    is_fetched: bool = False
    """The folder that a fetch makes is there. The copy may not be whole."""
    left_count: int | None = None
    left: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)
    """By the name of a file at home, the path of this job's version of it."""

    def take(self, kind: str, value: str, path: str) -> None:
        match kind:
            case "started" if value.isdecimal():
                self.started, self.home = int(value[:12]), path
            case "lasting" | "passing" | "rescued":
                self.node, self.folder = value, path
                self.is_passing, self.is_rescued = kind == "passing", kind == "rescued"
            case "count" if value.isdecimal():
                self.left_count, self.left = int(value[:12]), []
            case "left":
                self.left.append(path.removeprefix("./"))
            case "kept":
                self.kept[path.removeprefix("./")] = posixpath.normpath(f"{self.home}/{path}.kept-{self.name}")
            case "ended":
                self.has_ended, self.has_failed = True, value == "failed"
            case "fetched":
                self.is_fetched = True
            case "removed":
                self.has_ended = self.is_removed = True

    @property
    def fetched_to(self) -> str:
        return f"{self.home}/scratch.kept-{self.name}"

    @property
    def copy_command(self) -> list[str]:
        """With backups, because the files of an earlier fetch may have been edited since."""
        return ["cp", "-aT", "--backup=numbered", self.folder, self.fetched_to]

    @property
    def unlisted(self) -> int:
        return (self.left_count or 0) - len(self.left)

    @property
    def listed_kept(self) -> list[tuple[str, str]]:
        return list(self.kept.items())[:MAX_LISTED]


@dataclass(frozen=True)
class Report:
    job: Job
    records: list[Record]
    unread: int

    @property
    def with_kept(self) -> list[Record]:
        return [record for record in self.records if record.kept]

    @property
    def with_leftovers(self) -> list[tuple[Record, str]]:
        """Each with a command that fetches them. A later run on the same node takes over the earlier one's folder."""
        latest = {(record.task, record.node): record for record in sorted(self.records, key=lambda one: one.run)}
        left = [record for record in latest.values() if record.folder and not record.is_removed]
        return [(record, self._fetch_command(record)) for record in left if record.has_ended or self._is_over(record)]

    def _is_over(self, record: Record) -> bool:
        run = self.job.children.filter(kind="task", member=record.task).first() if record.task else self.job
        return self.job.is_final or (run is not None and (run.is_final or run.restarts >= record.run))

    def _fetch_command(self, record: Record) -> str:
        job, node = self.job, self.job.cluster.nodes.filter(name=record.node).first()
        # The node may be that of another component.
        partition = job.partition if not node or job.partition in node.partitions else ",".join(node.partitions)
        on_node = job.cluster.dialect.job_shell.run_on(record.node, partition, job.account)
        return shlex.join([*on_node, *record.copy_command])


def may_stage(job: Job) -> bool:
    """A job from a shell may be a downloaded script."""
    return not job.from_portal or "work_in_scratch" in job.submission.script


def read(job: Job) -> Report:
    """Raises ClusterError."""
    number = re.split(r"\D", job.scheduler_id)[0]
    command = Command(bash(READ, number, str(MAX_RECORDS), str(MAX_LISTED)), login_shell=False, max_bytes=2**24)
    with request_shell(job.cluster, shell_of(job.login)) as shell:
        return report_in(shell.run(command).text, job)


def report_in(notes: str, job: Job) -> Report:
    records: list[Record] = []
    count = 0
    for note in notes.split("\0"):
        kind, value, path = [*note.split(" ", 2), "", ""][:3]
        if kind == "records":
            count = int(value)
        elif kind == "record":
            parts = RECORD_NAME.fullmatch(value)
            task, run = parts.groups("") if parts else ("", "")
            records.append(Record(value, task, int(run or 1)))
        elif records:
            records[-1].take(kind, value, path)
    # Schedulers use an id again in time, so the notes may be those of another job.
    since = (min(job.created_at, job.submitted_at or job.created_at) - CLOCK_SKEW).timestamp()
    until = (job.ended_at + CLOCK_SKEW).timestamp() if job.is_final and job.ended_at else float("inf")
    return Report(job, [record for record in records if since <= record.started <= until], max(count - MAX_RECORDS, 0))
