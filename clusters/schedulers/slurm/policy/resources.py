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


def with_defaults(site: Site, partition: PartitionReport, asked: Component) -> Component:
    asked = replace(asked, exclusive=asked.exclusive or partition.is_exclusive or not site.settings.shares_nodes)
    if asked.memory_mib is not None or asked.memory_per_cpu_mib or asked.memory_per_gpu_mib:
        return asked
    per_core, per_node = memory_setting(site, partition, "Def")
    takes_all = site.settings.counts_memory and not (per_core or per_node)
    return replace(asked, memory_per_cpu_mib=per_core, memory_mib=0 if takes_all else per_node)


def with_cores_for_memory(site: Site, partition: PartitionReport, asked: Component, nodes: Sequence[Node]) -> Component:
    """Slurm gives a job more cores, rather than more memory for each core than MaxMemPerCPU."""
    most, _per_node = memory_setting(site, partition, "Max")
    if most and asked.memory_per_cpu_mib and asked.memory_per_cpu_mib > most:
        factor = math.ceil(asked.memory_per_cpu_mib / most)
        memory = math.ceil(asked.memory_per_cpu_mib / factor)
        return replace(asked, cpus_per_task=(asked.cpus_per_task or 1) * factor, memory_per_cpu_mib=memory)
    per_node = nodes[0].memory_mib if nodes and asked.memory_mib == 0 else asked.memory_mib
    if most and per_node and per_node > most * Demand(asked).cpus_per_node:
        return _with_cores_per_node(site, asked, math.ceil(per_node / most))
    return asked


def _with_cores_per_node(site: Site, asked: Component, cores: int) -> Component:
    if asked.tasks_per_node:
        return replace(asked, cpus_per_node=cores, cpus_per_task=math.ceil(cores / asked.tasks_per_node))
    if not site.is_at_least(24, 11, 4):
        return replace(asked, cpus_per_node=cores)
    # The cores are shared out among the tasks, and each of the fewest nodes must then hold its part of those.
    demand = Demand(asked)
    per_task = math.ceil(cores * demand.nodes / demand.tasks)
    return replace(asked, cpus_per_node=per_task * demand.tasks // demand.nodes, cpus_per_task=per_task)


def requested(site: Site, partition: PartitionReport, asked: Component, count: int, nodes: Sequence[Node]) -> Amounts:
    """As they are counted at submission, for `count` nodes. Its cores are still those that the script names."""
    all_memory = nodes[0].memory_mib * count if nodes else 0
    cpus = Demand(replace(asked, cpus_per_node=None)).cpus
    return _amounts(site, partition, with_defaults(site, partition, asked), count, cpus, all_memory)


def allocated(site: Site, partition: PartitionReport, asked: Component, nodes: Sequence[Node]) -> Amounts:
    """As they are counted when it is about to start on these nodes. Cores that make up no whole task are not given."""
    demand, all_memory = Demand(replace(asked, nodes=len(nodes))), sum(node.memory_mib for node in nodes)
    if not asked.exclusive:
        cpus = demand.cpus - demand.cpus % (asked.cpus_per_task or 1)
        return _amounts(site, partition, asked, len(nodes), cpus, all_memory)
    whole = totals(nodes)
    amounts = _amounts(site, partition, asked, len(nodes), whole["cpu"], all_memory)
    return billed(site, partition, whole | {"mem": amounts["mem"]})


def on_fewest_nodes(amounts: Amounts, nodes: Sequence[Node]) -> Amounts:
    """The queue shows a waiting job on as many nodes as it would have to be spread over now. Fewer may do later."""
    largest = max((node.cpus for node in nodes), default=0)
    fewest = min(math.ceil(amounts["cpu"] / largest) if largest else 1, amounts["node"])
    return amounts | {"node": fewest}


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
