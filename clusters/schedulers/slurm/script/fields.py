"""Which option carries each field of a Component, and how its value is read and written."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from clusters.schedulers.slurm.script import values


@dataclass(frozen=True)
class Field:
    option: str
    read: Callable[[str], Any] = str
    write: Callable[[Any], str] = str
    kind: str = ""
    """What its value should look like, for the message when it does not."""


def _count(option: str) -> Field:
    return Field(option, values.read_count, kind="count")


def _memory(option: str) -> Field:
    return Field(option, values.read_memory, values.write_memory, "memory")


FIELDS = {
    "name": Field("job-name"),
    "partition": Field("partition"),
    "account": Field("account"),
    "qos": Field("qos"),
    "constraint": Field("constraint"),
    "reservation": Field("reservation"),
    "time_seconds": Field("time", values.read_time, values.write_time, "time"),
    "nodes": Field("nodes", lambda text: values.read_node_range(text)[0], kind="count"),
    "tasks": _count("ntasks"),
    "tasks_per_node": _count("ntasks-per-node"),
    "cpus_per_task": _count("cpus-per-task"),
    "cpus_per_gpu": _count("cpus-per-gpu"),
    "memory_mib": _memory("mem"),
    "memory_per_cpu_mib": _memory("mem-per-cpu"),
    "memory_per_gpu_mib": _memory("mem-per-gpu"),
    "node_list": Field("nodelist"),
    "exclude": Field("exclude"),
    "directory": Field("chdir"),
    "stdout": Field("output"),
    "stderr": Field("error"),
    "mail_address": Field("mail-user"),
    "mail_events": Field("mail-type"),
    "array": Field("array", values.read_array, kind="array"),
    "dependency": Field("dependency"),
}
BY_OPTION = {field.option: name for name, field in FIELDS.items()}

# Every way to ask for GPUs, and the field that it counts towards.
GPU_OPTIONS = {
    "gres": "gpus_per_node",
    "gpus-per-node": "gpus_per_node",
    "gpus": "gpus",
    "gpus-per-task": "gpus_per_task",
    "tres-per-task": "gpus_per_task",
    "gpus-per-socket": "gpus_per_socket",
}
RESOURCE_LISTS = ("gres", "tres-per-task")


def gpus_in(option: str, value: str) -> list[tuple[str, int]]:
    return values.read_gpu_resources(value) if option in RESOURCE_LISTS else values.read_gpus(value)
