"""A job that has a node to itself holds all of it, though the scheduler may list only what the job asked for."""

from dataclasses import replace

from clusters.models import Cluster, Node
from clusters.schedulers.pbs import placement
from clusters.schedulers.values import JobReport, NodeReport
from clusters.snapshot.cache import once


def as_held(cluster: Cluster, report: JobReport, nodes: dict[str, Node] | dict[str, NodeReport]) -> JobReport:
    if report.started_at and report.has_whole_nodes:
        names = cluster.dialect.nodes_in(report.node_list)
        gpus = sum(sum(nodes[name].gpus.values()) for name in names if name in nodes)
        return replace(report, gpus=max(report.gpus, gpus))
    if not (report.started_at and report.holding and report.holding.vnodes):
        return report
    whole = [
        node
        for name in report.node_list.split(",")
        if (node := nodes.get(name))
        and placement.is_exclusive(report.holding.place, node.placement.get("sharing", "default_shared"))
    ]
    if not whole:
        return report
    given = placement.by_vnode(report.holding.vnodes)
    cpus = sum(max(node.cpus - given[node.name]["cpus"], 0) for node in whole)
    gpus = sum(max(sum(node.gpus.values()) - given[node.name]["gpus"], 0) for node in whole)
    return replace(report, cpus=report.cpus + cpus, gpus=report.gpus + gpus)


def by_snapshot(cluster: Cluster, report: JobReport) -> JobReport:
    if not (report.has_whole_nodes or (report.holding and report.holding.vnodes)):
        return report
    nodes = once(cluster, "nodes by name", lambda: {node.name: node for node in cluster.nodes.all()})
    return as_held(cluster, report, nodes)
