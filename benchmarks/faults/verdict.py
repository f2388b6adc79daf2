"""Holds the ledger, and what the portal now says, against the records of the scheduler and the mail server."""

import email
import email.policy
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from benchmarks.faults.workload import ENDINGS, TASKS, Ledger, Order
from benchmarks.installation import Installation

MOST_UNCONFIRMED = 0.01
NO_NAME = "allocation"
# A record that has lost its name has lost its eligible time too, and sacct then finds it only by its id.
LIST_RECORDS = """
sacct -aXnP --starttime=now-1days "$1" | sed "/^$2|/d"
last=$(sacct -aXnP --starttime=now-1days --format=JobIDRaw | sort -n | tail -n 1)
sacct -aXnP --jobs="$(seq -s , "$((last + 50))")" "$1" | sed -n "/^$2|/p"
"""
STATES = {"approve": "active", "decline": "declined", "revoke": "revoked"}


class Record(NamedTuple):
    id: str
    owner: str
    state: str
    exit_code: str

    @property
    def job_id(self) -> str:
        """The same for all the tasks of an array."""
        return self.id.partition("_")[0]


@dataclass
class Verdict:
    problems: dict[str, list[str]]
    """By kind. There are none after a good run."""
    outcomes: Counter[str]
    tasks: Counter[str]
    """The states of the arrays' tasks, by `sacct`."""
    mails: int
    copies: int
    """Mails that came again under the same Message-ID, which mailboxes drop."""


def scheduler_records(site: Installation) -> dict[str, list[Record]]:
    """By job name. Slurm keeps a record of some jobs that it refuses, with no partition that exists."""
    records = defaultdict(list)
    columns = "--format=JobName,JobID,User,State,ExitCode,Partition"
    for line in site.as_root(LIST_RECORDS, columns, NO_NAME).splitlines():
        name, job_id, owner, state, exit_code, partition = line.split("|")
        if partition != "nowhere":
            records[name].append(Record(job_id, owner, state.split()[0].lower(), exit_code.partition(":")[0]))
    return records


def judge(site: Installation, ledger: Ledger) -> Verdict:
    records, problems = scheduler_records(site), defaultdict(list)
    jobs = {job["id"]: job for person in site.people for job in _jobs_of(site, person)}
    if nameless := _give_names(records, ledger, jobs):
        problems["run, and not any job of the portal's"] = list(map(str, nameless))
    tasks = Counter[str]()
    for order in ledger.orders:
        if order.array and order.id in jobs:
            jobs[order.id]["members"] = site.api(order.owner, f"jobs/{order.id}/")[1]["members"]
            tasks.update(state for state, _exit_code in _recorded_tasks(records[order.name]).values())
        if kind := _fault_of(order, jobs.get(order.id), records[order.name]):
            problems[kind].append(f"{order}: the portal has {jobs.get(order.id)}, and Slurm {records[order.name]}")
    if strangers := jobs.keys() - {order.id for order in ledger.orders}:
        problems["listed twice"] = [str(jobs[stranger]) for stranger in strangers]
    outcomes = Counter(job["state"] for job in jobs.values())
    if outcomes["unconfirmed"] > MOST_UNCONFIRMED * len(ledger.orders):
        problems["too many unconfirmed"].append(str(outcomes["unconfirmed"]))

    for person in site.people:
        if fault := _fault_of_access(site, ledger, person):
            problems["decision not in force"].append(f"{person}: {fault}")

    letters = [
        email.message_from_bytes(file.read_bytes(), policy=email.policy.default)
        for file in site.folder.glob("mail/new/*")
    ]
    distinct = list({letter["Message-ID"]: letter for letter in letters}.values())
    if faults := _faults_of_mail(ledger, jobs, distinct):
        problems["mail"] = faults
    return Verdict(dict(problems), outcomes, tasks, len(distinct), len(letters) - len(distinct))


def _give_names(records: dict[str, list[Record]], ledger: Ledger, jobs: dict[str, dict[str, Any]]) -> list[Record]:
    """If slurmctld stops just as a job starts, accounting may lose its name. Gives those that match no job by id."""
    names = {jobs[order.id]["scheduler_id"]: order.name for order in ledger.orders if order.id in jobs}
    nameless = records.pop(NO_NAME, [])
    for record in nameless:
        if record.job_id in names:
            records[names[record.job_id]].append(record)
    return [record for record in nameless if record.job_id not in names]


def _jobs_of(site: Installation, person: str) -> list[dict[str, Any]]:
    jobs, number = [], 1
    while True:
        page = site.api(person, f"jobs/?page={number}")[1]
        jobs += page["results"]
        if len(jobs) >= page["count"]:
            return jobs
        number += 1


def _fault_of(order: Order, job: dict[str, Any] | None, records: list[Record]) -> str:
    if len({record.job_id for record in records}) > 1:
        return "doubled"
    if not job:
        return "lost"
    if not records:
        as_ordered = order.ending in ("cancelled", "rejected") and job["state"] == order.ending
        # Slurm may keep no record of tasks that were cancelled while pending, and so none of a whole array.
        never_ran = not job["scheduler_id"] or (order.array and not job["started_at"])
        return "" if (as_ordered and never_ran) or job["state"] == "unconfirmed" else "lost"
    if job["state"] == "unconfirmed":
        return "held by the scheduler, yet unconfirmed"
    if order.array:
        return _fault_of_array(order, job, records)
    [record] = records
    is_same = (record.id, record.owner, record.state) == (job["scheduler_id"], order.owner, job["state"])
    is_right = is_same and record.state == order.ending
    is_right &= record.state == "cancelled" or record.exit_code == str(job["exit_code"])
    return "" if is_right else "wrong outcome"


def _fault_of_array(order: Order, job: dict[str, Any], records: list[Record]) -> str:
    """Slurm may keep no record of a task that was cancelled while pending. The portal may then leave it out too."""
    if (records[0].job_id, records[0].owner, order.ending) != (job["scheduler_id"], order.owner, job["state"]):
        return "wrong outcome"
    recorded = _recorded_tasks(records)
    shown = _by_index((task["member"], task["state"], str(task["exit_code"])) for task in job["members"])
    unrecorded = {None, ("cancelled", "")} if order.ending == "cancelled" else set()
    is_right = all(shown.get(index) in ({recorded[index]} if index in recorded else unrecorded) for index in TASKS)
    has_ended = all(state in ENDINGS for state, _exit_code in recorded.values())
    return "" if is_right and has_ended else "wrong outcome of a task"


def _recorded_tasks(records: list[Record]) -> dict[int, tuple[str, str]]:
    return _by_index((record.id.partition("_")[2], record.state, record.exit_code) for record in records)


def _by_index(rows: Iterable[tuple[str, str, str]]) -> dict[int, tuple[str, str]]:
    """Each task's state and exit code. Its own row counts for more than one of a range, such as [3,5-6%2]."""
    return {
        index: (state, "" if state == "cancelled" else exit_code)
        for indices, state, exit_code in sorted(rows, key=lambda row: row[0].isdigit())
        for first, last in re.findall(r"(\d+)-?(\d*)", indices.partition("%")[0])
        for index in range(int(first), int(last or first) + 1)
    }


def _fault_of_access(site: Installation, ledger: Ledger, person: str) -> str:
    """A refusal shows a revocation only if the person can still submit elsewhere."""
    dry_run = partial(site.sandbox.run, person, "sbatch", "--test-only", "--wrap=true")
    if (usual := dry_run()).returncode:
        return f"refused even outside the project, {usual.stderr.strip()}"
    held = set(site.as_root('sacctmgr -nP show assoc user="$1" format=Account', person).split())
    if extra := held - {"general", *["astro"] * ledger.is_member(person)}:
        return f"holds {extra}, after {ledger.decisions.get(person)}"
    trial = dry_run("--partition=astro", "--account=astro")
    if (trial.returncode == 0) != ledger.is_member(person):
        return f"after {ledger.decisions.get(person)}, {trial.stderr.strip()}"
    decided = {request: STATES[decision] for request, decision in ledger.decisions.get(person, [])}
    shown = {row["id"]: row["state"] for row in site.api(person, "access-requests/")[1]["results"]}
    return "" if shown == decided else f"the portal has {shown}, not {decided}"


def _faults_of_mail(ledger: Ledger, jobs: dict[str, dict[str, Any]], letters: list[Any]) -> list[str]:
    """An approval that is revoked before it is proven has no mail, so only the last is sure to."""

    def count(person: str, words: str) -> int:
        return sum(words in text for text in texts[f"{person}@example.org"])

    texts = defaultdict(list)
    for letter in letters:
        texts[str(letter["To"])].append(f"{letter['Subject']} {letter.get_content()}")
    faults = [
        f"{found} of the end of {order}"
        for order in ledger.orders
        if jobs.get(order.id, {}).get("state") == order.ending and (found := count(order.owner, order.id)) != 1
    ]
    for person, decisions in ledger.decisions.items():
        made = Counter(decision for _request, decision in decisions)
        told = count(person, "was declined"), count(person, "has ended"), count("coordinator", f"{person.title()} ")
        if told != (made["decline"], made["revoke"], made["decline"] + made["approve"]):
            faults.append(f"{told} refusals, endings and requests of {person}, after {dict(made)}")
        if not ledger.is_member(person) <= count(person, "You have joined") <= made["approve"]:
            faults.append(f"{count(person, 'You have joined')} welcomes to {person}, after {dict(made)}")
    return faults
