"""qdel. Given a whole array, it erases the tasks that have finished, so an array is deleted in parts."""

import re
from collections.abc import Callable, Collection

from clusters.schedulers.pbs import commands, reports
from clusters.schedulers.values import QUEUED_STATES, JobKind, JobReport
from clusters.shell import CommandFailed, Shell

IDS_A_COMMAND = 200
# A task has ended since it was listed.
JUST_ENDED = re.compile(r"^qdel: (?:Request invalid for|.*Job has finished).*\n?", re.MULTILINE)


def delete(shell: Shell, job_ids: list[str], look_up: Callable[[Collection[str]], list[JobReport]]) -> None:
    """The waiting tasks go first, or each that is stopped would make room for the next."""
    whole = [job_id for job_id in job_ids if "[]" not in job_id]
    arrays = [job_id for job_id in job_ids if "[]" in job_id]
    if arrays:
        parts = look_up(arrays)
        begun = {part.job_id for part in parts if part.kind is JobKind.TASK}
        whole += [job_id for job_id in arrays if job_id not in begun]
        waiting = [part for part in parts if part.job_id in begun and part.kind is JobKind.RANGE]
        _delete_parts(shell, waiting)
        _delete_parts(shell, look_up(begun) if waiting else [part for part in parts if part.job_id in begun])
    for start in range(0, len(whole), IDS_A_COMMAND):
        commands.control(shell, "qdel", *whole[start : start + IDS_A_COMMAND])


def _delete_parts(shell: Shell, parts: list[JobReport]) -> None:
    ids = [
        reports.member_id(part.job_id, indices)
        for part in parts
        if part.state in QUEUED_STATES
        for indices in part.member.strip("[]").split(",")
    ]
    for start in range(0, len(ids), IDS_A_COMMAND):
        result = commands.call(shell, "qdel", *ids[start : start + IDS_A_COMMAND])
        if result.status and (error := JUST_ENDED.sub("", result.message).strip()):
            raise CommandFailed(" ".join(error.split()))
