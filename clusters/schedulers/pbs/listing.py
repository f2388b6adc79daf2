"""qstat and qselect: which jobs to ask about, and whether the answer can be believed."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from clusters.schedulers.pbs import job_records, reports
from clusters.schedulers.pbs.commands import Record, call, output_of
from clusters.schedulers.pbs.server import UNFOLDED_SINCE, Server
from clusters.schedulers.values import Consumption, JobReport
from clusters.shell import CommandFailed, Result, Shell

MAX_IDS = 2000
GONE = re.compile(r"^qstat: (?:Unknown Job Id (\d+)|(\d+)\S* Job has finished).*\n?", re.MULTILINE)

Jobs = Iterator[tuple[str, Record]]


@dataclass(frozen=True)
class Listing:
    shell: Shell
    server: Server

    @property
    def _is_folded(self) -> bool:
        return not self.server.is_at_least(UNFOLDED_SINCE)

    def unfinished(self) -> list[JobReport]:
        if self._is_folded:
            return self.by_id(self.select())
        result = self._qstat()
        if result.status:
            output_of("qstat", result)
        return self._reports(job_records.split(result.stdout, is_folded=False))

    def by_id(self, job_ids: Collection[str]) -> list[JobReport]:
        """With those that have ended, where the server keeps them."""
        return self._reports(self._ask(job_ids))

    def consumption(self, job_ids: Collection[str]) -> dict[str, Consumption]:
        jobs = self.records(job_ids)
        return {job_id: reports.consumption_of(record) for job_id, record in jobs if "exec_vnode" in record}

    def records(self, job_ids: Collection[str]) -> Jobs:
        """With each array's subjobs."""
        return self._ask(job_ids, "-t")

    def select(self, *conditions: str) -> list[str]:
        result = call(self.shell, "qselect", *conditions)
        # Some of its failures exit with 0.
        if not result.stdout and "qselect:" in result.message:
            raise CommandFailed(result.message)
        ids = output_of("qselect", result).split()
        if odd := next((job_id for job_id in ids if not reports.JOB_ID.fullmatch(job_id)), None):
            raise CommandFailed(f"qselect printed something that is not a job's id: {odd[:80]!r}")
        return ids

    def _reports(self, jobs: Jobs) -> list[JobReport]:
        """Subjobs are listed only for the arrays that have begun, since each that waits is printed in full."""
        found, begun = [], []
        for job_id, record in jobs:
            if "[]" in job_id and reports.has_begun(record):
                begun.append(job_id)
            else:
                found.append(reports.of_job(job_id, record))
        return found + list(reports.of_arrays(self._ask(begun, "-t"), self.server))

    def _ask(self, job_ids: Collection[str], *options: str) -> Jobs:
        ids = sorted(job_ids)
        for start in range(0, len(ids), MAX_IDS):
            batch = ids[start : start + MAX_IDS]
            finished_too = ["-x"] if self.server.keeps_history else []
            result = self._qstat(*finished_too, *options, *batch)
            gone = {"".join(number) for number in GONE.findall(result.message)}
            expected = {_number(job_id): job_id for job_id in batch if _number(job_id) not in gone}
            other = GONE.sub("", result.message).strip()
            # With history turned off a moment ago, it fails and exits with 0.
            if "qstat:" in other or (result.status and (other or not gone)):
                raise CommandFailed(" ".join(other.split()) or f"qstat exited with status {result.status}.")
            jobs = job_records.split(result.stdout, is_folded=self._is_folded)
            shown = set()
            for job_id, record in self._genuine(jobs, expected, options) if self._is_folded else jobs:
                shown.add(_number(job_id))
                yield job_id, record
            # Silence is what a user gets who may not see others' jobs, and must not pass for the job's end.
            if hidden := expected.keys() - shown:
                raise CommandFailed(
                    f"PBS does not show job {min(hidden)} to the portal's login. Add it to the server's operators."
                )

    def _genuine(self, jobs: Jobs, expected: dict[str, str], options: tuple[str, ...]) -> Jobs:
        """Folded text prints a line break as it is, so one job's variable can imitate another job.

        One that comes twice is asked for alone, and then comes first.
        """
        first: dict[str, Record] = {}
        doubled = set()
        for job_id, record in _asked_for(jobs, expected, with_subjobs="-t" in options):
            if job_id not in first:
                first[job_id] = record
            elif len(expected) > 1:
                doubled.add(_number(job_id))
        for job_id, record in first.items():
            if _number(job_id) not in doubled:
                yield job_id, record
        for number in doubled:
            yield from self._ask([expected[number]], *options)

    def _qstat(self, *arguments: str) -> Result:
        wide = [] if self._is_folded else ["-w"]
        return call(self.shell, "qstat", "-f", *wide, *arguments)


def stamp(moment: datetime) -> str:
    """As qselect takes a time."""
    return f"{moment.astimezone(UTC):%Y%m%d%H%M}"


def _asked_for(jobs: Jobs, expected: dict[str, str], *, with_subjobs: bool) -> Jobs:
    """Drops a job that was not asked for, and a subjob that does not follow its array."""
    parent = None
    for job_id, record in jobs:
        if not reports.is_whole(record):
            continue
        array_id = reports.array_of(job_id)
        is_subjob = array_id != job_id
        if is_subjob and with_subjobs and array_id == parent:
            yield job_id, record
        elif not is_subjob and job_id == expected.get(_number(job_id)):
            parent = job_id
            yield job_id, record


def _number(job_id: str) -> str:
    return re.split(r"\D", job_id, maxsplit=1)[0]
