"""A job's GPUs where accounting does not track them, which is Slurm's default. Only the request has them then."""

import re
from collections.abc import Mapping
from dataclasses import replace

from clusters.schedulers.demand import Demand
from clusters.schedulers.scripts import Component, Flavour
from clusters.schedulers.slurm import fields, submit_line
from clusters.schedulers.slurm.nodes import gpus_by_model
from clusters.schedulers.slurm.script import reading
from clusters.schedulers.submit_lines import SubmitRecord
from clusters.schedulers.values import MAX_COUNT

COLUMNS = ("tres-per-job", "tres-per-node", "tres-per-socket", "tres-per-task", "NumTasks", "Sockets")
MAY_ASK = re.compile(r" (?:--gres|--gpus|-G)")
LONGEST_LINE = 2000


def in_queue_row(row: Mapping[str, str]) -> tuple[int, str]:
    """How many, and their model if they have just one."""
    if tracked := fields.gpus_in_tres(row["tres-alloc"]):
        return tracked, fields.gpu_type_in(row["tres-alloc"])
    for column in ("tres-per-job", "tres-per-node", "tres-per-socket", "tres-per-task"):
        if "gpu" in row[column] and (each := gpus_by_model(row[column].replace("=", ":"))):
            return min(sum(each.values()) * _times(column, row), MAX_COUNT), next(iter(each)) if len(each) == 1 else ""
    return 0, ""


def in_history_row(row: Mapping[str, str]) -> int:
    """For a job that no poll saw in the queue, the command line is all that is left of its request."""
    if tracked := fields.gpus_in_tres(row["AllocTRES"]) or fields.gpus_in_tres(row["ReqTRES"]):
        return tracked
    if len(line := row["SubmitLine"]) > LONGEST_LINE or not MAY_ASK.search(line):
        return 0
    invocation = next(iter(submit_line.invocations(SubmitRecord(line=line), Flavour())), None)
    options = [given for given in (invocation and invocation.options) or [] if not given.is_text]
    try:
        script = submit_line.with_options("#!/bin/sh\n", options, Flavour())
    except ValueError:
        return 0
    return asked_by(reading.read(script, Flavour()).components, fields.count(row["NNodes"]))


def asked_by(components: list[Component], nodes: int) -> int:
    """Of a heterogeneous job, a row does not say which component it is."""
    asked, *others = components
    return 0 if others else min(Demand(replace(asked, nodes=nodes or asked.nodes)).gpus, MAX_COUNT)


def _times(column: str, row: Mapping[str, str]) -> int:
    nodes = fields.count(row["NumNodes"])
    return {
        "tres-per-job": 1,
        "tres-per-node": nodes,
        "tres-per-socket": nodes * (fields.limit(row["Sockets"]) or 1),
        "tres-per-task": fields.limit(row["NumTasks"]) or nodes,
    }[column]
