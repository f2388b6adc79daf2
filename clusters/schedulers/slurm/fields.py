"""The values that several of Slurm's tools print. In a long queue most recur, hence the caches."""

import math
import re
from datetime import UTC, datetime
from functools import lru_cache

from clusters.schedulers.values import MAX_AMOUNT, MAX_COUNT, JobKind, JobState

NOTHING = frozenset({"", "(null)", "N/A", "None", "none", "None assigned", "Unknown"})

JOB_STATES = {
    "PENDING": JobState.PENDING,
    "REQUEUED": JobState.PENDING,
    "REQUEUE_FED": JobState.PENDING,
    "EXPEDITING": JobState.PENDING,
    "REQUEUE_HOLD": JobState.HELD,
    "RESV_DEL_HOLD": JobState.HELD,
    "SPECIAL_EXIT": JobState.HELD,
    "CONFIGURING": JobState.STARTING,
    "POWER_UP_NODE": JobState.STARTING,
    "SUSPENDED": JobState.SUSPENDED,
    "STOPPED": JobState.SUSPENDED,
    "COMPLETED": JobState.COMPLETED,
    "FAILED": JobState.FAILED,
    "CANCELLED": JobState.CANCELLED,
    "REVOKED": JobState.CANCELLED,
    "TIMEOUT": JobState.TIMEOUT,
    "DEADLINE": JobState.TIMEOUT,
    "OUT_OF_MEMORY": JobState.OUT_OF_MEMORY,
    "PREEMPTED": JobState.PREEMPTED,
    "NODE_FAIL": JobState.NODE_FAILURE,
    "BOOT_FAIL": JobState.NODE_FAILURE,
}

JOB_ID = re.compile(r"(?P<job>\d{1,18})(?:_(?P<task>\d+)|_(?P<range>\[.*\])|\+(?P<component>\d+))?", re.ASCII)
DURATION = re.compile(r"(?:(\d{1,9})-)?(?:(\d{1,9}):)?(\d{1,9}):(\d{1,9})", re.ASCII)
GPU_TRES = re.compile(r"gres/gpu(:[^=,]{1,200})?=(\d{1,20})", re.ASCII)
DECIMAL = r"[0-9]{1,20}(?:\.[0-9]{1,20})?"


def text(value: str) -> str:
    return "" if value in NOTHING else value


def names(value: str) -> list[str]:
    return [] if value in NOTHING or value == "ALL" else value.split(",")


def key_values(line: str) -> dict[str, str]:
    return dict(re.findall(r"(?:^|\s)(\w+)=(\S*)", line))


def limit(value: str, most: int = MAX_COUNT) -> int | None:
    return min(int(value), most) if re.fullmatch(r"[0-9]{1,20}", value) else None


def memory_settings(values: dict[str, str]) -> dict[str, int]:
    """Of the site or of a partition, in MiB."""
    settings = ("DefMemPerCPU", "DefMemPerNode", "MaxMemPerCPU", "MaxMemPerNode")
    return {name: size for name in settings if (size := limit(values.get(name, ""), MAX_AMOUNT))}


def whole(value: str, most: int = MAX_COUNT) -> int:
    return max(-most, min(int(value), most))


@lru_cache(maxsize=1024)
def moment(value: str) -> datetime | None:
    """None also for one that is thousands of years away, which --begin can ask for."""
    return datetime.fromtimestamp(int(value), UTC) if re.fullmatch(r"[1-9][0-9]{0,10}", value) else None


@lru_cache(maxsize=1024)
def seconds(value: str) -> int | None:
    """None for UNLIMITED, Partition_Limit and the like."""
    if match := DURATION.fullmatch(value):
        days, hours, minutes, secs = (int(part or 0) for part in match.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + secs
    return None


@lru_cache(maxsize=1024)
def count(value: str) -> int:
    """A range such as 2-4 counts as its least, and large numbers are printed as 1.50K. One that is not known is -1."""
    if value in ("-1", "-2"):
        return 0
    if not (least := re.fullmatch(rf"({DECIMAL})([KMG]?)", value.partition("-")[0])):
        raise ValueError(f"count {value[:80]!r}")
    return min(round(float(least[1]) * 1024.0 ** " KMG".index(least[2] or " ")), MAX_COUNT)


@lru_cache(maxsize=1024)
def gpus_in_tres(value: str) -> int:
    counts = {model: int(number) for model, number in GPU_TRES.findall(value)}
    return min(counts.get("", sum(counts.values())), MAX_COUNT)


@lru_cache(maxsize=1024)
def memory_in_tres(value: str, unit: str = "M") -> int:
    """MiB. `unit` is that of a bare number."""
    size = re.search(rf"(?:^|,)mem=({DECIMAL})([KMGTP]?)", value)
    return min(math.ceil(float(size[1]) * 1024.0 ** ("BKMGTP".index(size[2] or unit) - 2)), MAX_AMOUNT) if size else 0


@lru_cache(maxsize=1024)
def gpu_type_in(value: str) -> str:
    models = [model[1:] for model, _number in GPU_TRES.findall(value) if model]
    return models[0] if len(models) == 1 else ""


def job_identity(value: str) -> tuple[str, JobKind, str]:
    """The id that sbatch printed, and which member of that job this is."""
    match = JOB_ID.fullmatch(value)
    if not match:
        raise ValueError(f"job id {value[:80]!r}")
    if match.lastgroup in (None, "job"):
        return value, JobKind.JOB, ""
    return match["job"], JobKind(match.lastgroup), match[match.lastgroup]


@lru_cache(maxsize=1024)
def job_state(raw_state: str, reason: str) -> JobState:
    # COMPLETING, SIGNALING and any state of a later version still hold nodes: none is an outcome.
    state = JOB_STATES.get(raw_state.partition(" ")[0], JobState.RUNNING)
    return JobState.HELD if state is JobState.PENDING and re.search("held", reason, re.IGNORECASE) else state


def ending(state: JobState, value: str) -> tuple[int | None, int | None]:
    """Exit code and signal, from "3:0" or from a wait status. A job ended from outside reports a false 0."""
    if state not in (JobState.COMPLETED, JobState.FAILED):
        return None, None
    code, signal = map(whole, value.split(":")) if ":" in value else (int(value) >> 8 & 0xFF, int(value) & 0x7F)
    return (None, signal) if signal else (code, None)
