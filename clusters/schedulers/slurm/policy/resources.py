"""What a request comes to, in the resources that limits count, once the site's defaults are filled in."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from clusters.schedulers.associations import Amounts
from clusters.schedulers.demand import Demand, Node
from clusters.schedulers.scripts import Component
from clusters.schedulers.slurm.policy.terms import Site
from clusters.schedulers.values import PartitionReport

GPU = "gres/gpu"


def memory_setting(site: Site, partition: PartitionReport, prefix: str) -> tuple[int | None, int | None]:
    """For each core and for each node. The partition's setting of either replaces the site's."""
    names = f"{prefix}MemPerCPU", f"{prefix}MemPerNode"
    chosen = partition.memory if any(name in partition.memory for name in names) else site.settings.memory
    return chosen.get(names[0]), chosen.get(names[1])


def completed(site: Site, partition: PartitionReport, asked: Component) -> Component:
    """Slurm gives a job more cores, rather than more memory for each core than MaxMemPerCPU."""
    asked = replace(asked, exclusive=asked.exclusive or partition.is_exclusive or not site.settings.shares_nodes)
    if asked.memory_mib is None and not (asked.memory_per_cpu_mib or asked.memory_per_gpu_mib):
        per_core, per_node = memory_setting(site, partition, "Def")
        takes_all = site.settings.counts_memory and not (per_core or per_node)
        asked = replace(asked, memory_per_cpu_mib=per_core, memory_mib=0 if takes_all else per_node)
    most, _per_node = memory_setting(site, partition, "Max")
    if most and asked.memory_per_cpu_mib and asked.memory_per_cpu_mib > most:
        factor = math.ceil(asked.memory_per_cpu_mib / most)
        memory = math.ceil(asked.memory_per_cpu_mib / factor)
        return replace(asked, cpus_per_task=(asked.cpus_per_task or 1) * factor, memory_per_cpu_mib=memory)
    if most and asked.memory_mib and asked.memory_mib > most * Demand(asked).cpus_per_node:
        return replace(asked, cpus_per_node=math.ceil(asked.memory_mib / most))
    return asked


def requested(site: Site, partition: PartitionReport, asked: Component, nodes: Sequence[Node]) -> Amounts:
    """As they are counted at submission, before any nodes are chosen."""
    demand = Demand(replace(asked, cpus_per_node=None))
    all_memory = nodes[0].memory_mib * demand.nodes if nodes else 0
    return _amounts(site, partition, asked, demand.nodes, demand.cpus, all_memory)


def allocated(site: Site, partition: PartitionReport, asked: Component, nodes: Sequence[Node]) -> Amounts:
    """As they are counted when it is about to start on these nodes."""
    if not site.is_at_least(23, 2) and "MaxMemPerCPU" not in partition.memory:
        # Limits do not count the cores that it needs only because of the whole site's MaxMemPerCPU.
        asked = replace(asked, cpus_per_node=None)
    demand, all_memory = Demand(replace(asked, nodes=len(nodes))), sum(node.memory_mib for node in nodes)
    if not asked.exclusive:
        return _amounts(site, partition, asked, len(nodes), demand.cpus, all_memory)
    whole = totals(nodes)
    amounts = _amounts(site, partition, asked, len(nodes), whole["cpu"], all_memory)
    return billed(site, partition, whole | {"mem": amounts["mem"]})


def _amounts(
    site: Site, partition: PartitionReport, asked: Component, nodes: int, cpus: int, all_memory: int
) -> Amounts:
    gpus = Demand(replace(asked, nodes=nodes)).gpus
    if asked.memory_mib is None:
        memory = (asked.memory_per_cpu_mib or 0) * cpus or (asked.memory_per_gpu_mib or 0) * gpus
    else:
        memory = asked.memory_mib * nodes or all_memory
    return billed(site, partition, counted(nodes, cpus, memory, gpus, asked.gpu_type))


def counted(nodes: int, cpus: int, memory_mib: int, gpus: int, gpu_type: str | None = None) -> Amounts:
    of_model = {f"{GPU}:{gpu_type}": gpus} if gpu_type else {}
    return {"cpu": cpus, "mem": memory_mib, "node": nodes, GPU: gpus} | of_model


def billed(site: Site, partition: PartitionReport | None, amounts: Amounts) -> Amounts:
    """With `billing` added, which is the number of cores unless the partition has TRESBillingWeights."""
    if not (partition and partition.billing_weights):
        return amounts | {"billing": amounts["cpu"]}
    parts = [weight * amounts.get(name, 0) for name, weight in partition.billing_weights.items()]
    return amounts | {"billing": int(max(parts) if site.settings.bills_largest else sum(parts))}


def totals(nodes: Collection[Node]) -> Amounts:
    found = counted(len(nodes), sum(node.cpus for node in nodes), sum(node.memory_mib for node in nodes), 0)
    for node in nodes:
        for model, count in node.gpus.items():
            for name in {GPU, f"{GPU}:{model}" if model else GPU}:
                found[name] = found.get(name, 0) + count
    return found
