import pytest

from clusters.models import Node
from clusters.schedulers.demand import FEW, Demand
from clusters.schedulers.scripts import Component


@pytest.mark.parametrize(
    ("asked", "fits"),
    [
        ({"cpus_per_task": 4}, True),
        ({"cpus_per_task": 64}, True),
        ({"cpus_per_task": 65}, False),
        ({"nodes": FEW + 1}, True),
        ({"nodes": FEW + 2}, False),
    ],
)
def test_a_job_may_need_a_node_beyond_the_first_few(asked, fits):
    nodes = [Node(cpus=cpus, memory_mib=1024) for cpus in [4] * FEW + [64]]
    assert Demand(Component(**asked)).fits(nodes, now=False) is fits
