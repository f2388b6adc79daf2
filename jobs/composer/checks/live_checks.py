"""The checks that ask the cluster: its folders, then the scheduler's own dry run."""

import posixpath
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from clusters.connections import request_shell, shell_of
from clusters.schedulers import SCHEDULERS
from clusters.schedulers.demand import Demand
from clusters.schedulers.protocol import Scheduler
from clusters.schedulers.scripts import Reading, Severity
from clusters.schedulers.slurm.policy import Outcome
from clusters.schedulers.values import NodeState
from clusters.shell import ClusterError
from clusters.snapshot.capacity import Capacity, PartitionAccess
from clusters.words import trouble
from jobs import folders
from jobs.composer.checks.pbs.check import landing_of
from jobs.composer.context import ComposerContext

OUT_OF_SERVICE = (NodeState.DRAINING, NodeState.DRAINED, NodeState.DOWN, NodeState.RESERVED)
NODES_NAMED = 5


@dataclass(frozen=True)
class Outlook:
    accepted: bool = False
    starts_at: datetime | None = None
    roomy_partitions: tuple[str, ...] = ()
    unreachable: str = ""
    has_no_dry_run: bool = False


def check_live(context: ComposerContext, script: str, script_name: str, directory: str, reading: Reading) -> Outlook:
    """Adds to the reading's problems. A cluster that does not answer adds none: the person may still submit."""
    problems, directory = reading.problems, folders.normalise(directory)
    if not context.cluster.is_connected:
        return Outlook()
    try:
        _check_folders(context, script, script_name, directory, reading)
        if any(problem.severity is Severity.ERROR for problem in problems):
            return Outlook()
        with request_shell(context.cluster, shell_of(context.login)) as shell:
            scheduler = SCHEDULERS[context.cluster.scheduler](shell)
            verdict = scheduler.dry_run(script, directory)
            awaited = _awaited_nodes(context, reading, scheduler) if verdict and verdict.may_wait else ""
            if verdict and verdict.may_wait and not awaited:
                # Nodes may have come back meanwhile. From Slurm 23.11 all are away for a moment at each reconfigure.
                verdict = scheduler.dry_run(script, directory)
    except ClusterError as error:
        return Outlook(unreachable=trouble.in_words(error))
    if verdict is None:
        return Outlook(has_no_dry_run=True, roomy_partitions=_roomy_queues(context, reading))
    on_demand = any(context.shapes(context.offer_for(component)) for component in reading.components)
    if verdict.refusal and verdict.lacks_nodes and on_demand:
        problems.warn(reading.components[0].line_of("partition"), "nodes_on_demand")
    elif awaited and not context.sees_nodes:
        problems.warn(reading.components[0].line_of("partition"), "private_nodes_out_of_service")
    elif awaited:
        problems.warn(reading.components[0].line_of("partition"), "nodes_out_of_service", nodes=awaited)
    elif verdict.is_early and reading.components[0].reservation:
        problems.warn(reading.components[0].line_of("reservation"), "reservation_not_begun")
    elif verdict.refusal:
        problems.error(reading.components[0].first_line, "scheduler_refuses", refusal=verdict.refusal)
        if not verdict.lacks_nodes:
            return Outlook()  # A rule that the portal cannot see may refuse it in any partition.
    return Outlook(not verdict.refusal, verdict.starts_at, _roomy_partitions(context, reading))


def _awaited_nodes(context: ComposerContext, reading: Reading, scheduler: Scheduler) -> str:
    """Those that take no jobs now, in partitions that would have room for the job with them."""
    capacity, privacy = Capacity.of(context.cluster), context.sight.privacy
    # Under either setting, sinfo refuses an ordinary user.
    nodes = capacity.nodes if privacy.nodes or privacy.partitions else scheduler.nodes()
    awaited = set()
    for asked in reading.components:
        named = (asked.partition or "").split(",")
        offers = filter(None, (context.offer_for(replace(asked, partition=name)) for name in named))
        possible = {own.name for own in offers if Demand(asked).fits(capacity.within({own.name}).nodes, now=False)}
        if not possible:
            return ""
        awaited |= {node.name for node in nodes if node.state in OUT_OF_SERVICE and possible & set(node.partitions)}
    names = sorted(awaited)
    return ", ".join(names[:NODES_NAMED] + (["…"] if len(names) > NODES_NAMED else []))


def _check_folders(context: ComposerContext, script: str, script_name: str, directory: str, reading: Reading) -> None:
    """The scheduler accepts a job whose output can have no folder, and the job then fails without a trace."""
    first, problems = reading.components[0], reading.problems
    makes_folders = context.dialect.makes_output_folders(context.cluster.version)
    working = posixpath.join(directory, first.directory) if first.directory else directory
    # The line that names each folder, and whether the job writes there. The form's own folder has no line.
    needed = {directory: (0, False)} | {working: (first.lines.get("directory", 0), not first.stdout)}
    for stream in ("stdout", "stderr"):
        if (pattern := getattr(first, stream)) and not pattern.startswith("/dev/"):
            folder = context.dialect.output_folder(pattern, first.name or script_name, context.login.unix_name)
            if folder is None and makes_folders:
                folder = posixpath.dirname(pattern.partition("%")[0])
            if folder is None:
                problems.warn(first.line_of(stream), "output_folder_varies", value=pattern)
            else:
                path = posixpath.join(working, folder) if folder else working
                needed[path] = (needed[path][0] if path in needed else first.line_of(stream), True)

    def make(path: str) -> str:
        folders.make_folder(context.login, path)
        return script

    for (path, (line, is_written)), state in zip(
        needed.items(), folders.inspect_folders(context.login, list(needed)), strict=False
    ):
        if state == "creatable" and makes_folders and path not in (directory, working):
            continue
        if state in ("missing", "creatable"):
            # A ~ or $ here is the script's, which the scheduler would take literally.
            fix = None if line and any(sign in path for sign in "~$") else partial(make, path)
            problems.error(line, "missing_folder", fix, folder=folders.as_typed(path))
        elif state == "closed" and is_written:
            problems.error(line, "closed_folder", folder=folders.as_typed(path))


def _roomy_partitions(context: ComposerContext, reading: Reading) -> tuple[str, ...]:
    asked, *others = reading.components
    if others or asked.node_list or asked.reservation:
        return ()
    own, account = context.offer_for(asked), context.account_of(asked)

    def runs_in(offer: PartitionAccess) -> bool:
        moved = replace(asked, partition=offer.name, account=account if account in offer.accounts else offer.account)
        return bool(offer.capacity.free_cpus) and context.verdict(moved).outcome is Outcome.RUNS

    return tuple(offer.name for offer in context.open_offers if offer is not own and runs_in(offer))


def _roomy_queues(context: ComposerContext, reading: Reading) -> tuple[str, ...]:
    own = context.offer_for(reading.components[0])
    landings = (landing_of(context, reading, offer) for offer in context.open_offers if offer is not own)
    return tuple(landing.sent_to.name for landing in landings if landing and landing.has_room_now)
