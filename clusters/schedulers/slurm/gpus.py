"""A job's GPUs where accounting does not track them, which is Slurm's default. Only the request has them then."""

from collections.abc import Mapping

from clusters.schedulers.slurm import fields
from clusters.schedulers.slurm.nodes import gpus_by_model
from clusters.schedulers.values import MAX_COUNT

COLUMNS = ("tres-per-job", "tres-per-node", "tres-per-socket", "tres-per-task", "NumTasks", "Sockets")


def in_queue_row(row: Mapping[str, str]) -> tuple[int, str]:
    """How many, and their model if they have just one."""
    if tracked := fields.gpus_in_tres(row["tres-alloc"]):
        return tracked, fields.gpu_type_in(row["tres-alloc"])
    for column in ("tres-per-job", "tres-per-node", "tres-per-socket", "tres-per-task"):
        if "gpu" in row[column] and (each := gpus_by_model(row[column].replace("=", ":"))):
            return min(sum(each.values()) * _times(column, row), MAX_COUNT), next(iter(each)) if len(each) == 1 else ""
    return 0, ""


def _times(column: str, row: Mapping[str, str]) -> int:
    nodes = fields.count(row["NumNodes"])
    return {
        "tres-per-job": 1,
        "tres-per-node": nodes,
        "tres-per-socket": nodes * (fields.limit(row["Sockets"]) or 1),
        "tres-per-task": fields.limit(row["NumTasks"]) or nodes,
    }[column]
