"""The pages and the composer, on what the server says of its queues and vnodes."""

import re

import pytest
from django.utils.html import strip_tags

from accounts.approvals import memberships
from clusters.models import Catalog

HOUR = 3600


def words(html):
    return re.sub(r"\s+", " ", strip_tags(html))


@pytest.fixture
def client(pbs, member, as_user):
    return as_user(member.user)


def test_each_vnode_with_its_queues_gpus_and_jobs_and_then_those_that_wait(pbs, member, client):
    running, waiting = (
        pbs.start(member, pbs.script("sleep 300", gpus_per_node=3, time_seconds=5 * HOUR)) for _ in "12"
    )
    pbs.until(running, "running", "follow")
    pbs.as_admin("""qmgr -c 'set node a6500g10[0] state = offline'""")
    pbs.eventually(lambda: not pbs.run("poll") and pbs.cluster.queue.exclude(reason=""))

    nodes = {node.name: node for node in pbs.cluster.nodes.filter(host="a6500g10")}
    assert [(node.state, node.gpu_supply) for node in nodes.values()] == [
        ("drained", [("", 0, 4)]),
        ("mixed", [("", 1, 4)]),
    ]
    assert nodes["a6500g10[0]"].partitions == ["a6500g10_short"]
    page = words(client.get("/nodes/").text)
    assert re.search(
        rf"a6500g10\[1\].* 1 of 4 .*a6500g10_long.* {running.scheduler_id} user02, .*1:ngpus=3 .*Pending", page
    )
    assert re.search(rf"{waiting.scheduler_id} user02 a6500g10_middle 1:ngpus=3 5 h Starting it would exceed", page)


def test_a_gpu_is_free_only_where_the_job_will_land(pbs, member, client):
    pbs.until(pbs.start(member, pbs.script("sleep 300", gpus_per_node=3, time_seconds=5 * HOUR)), "running", "follow")
    assert (pbs.run("poll"), pbs.run("catalog")) == ("", "")
    assert Catalog.objects.get().resources["ngpus"]

    def landing(seconds):
        script = pbs.script("", gpus_per_node=2, time_seconds=seconds)
        return words(client.post("/jobs/new/gpu-server/edit/", {"script": script}).json()["landing"])

    def free(time):
        cards = client.get("/jobs/new/gpu-server/sizes/", {"time_seconds": time}).context["cards"]
        return [card.free for card in cards if card.size.partition == "a6500g10q"]

    assert re.search("a6500g10_short .up to 3 h. Resources free now .* Free now ?5 GPUs", landing(3 * HOUR))
    assert re.search(
        "a6500g10_middle .* Not enough free now Per user ?4 GPUs, 20 cores .* Free now ?1 GPU", landing(3 * HOUR + 1)
    )
    assert re.search("a6500g10_long .* Per user ?1 GPU, 5 cores All users ?4 GPUs", landing(240 * HOUR))
    assert (free("1h"), free("4h")) == ([5, 2, 1], [1, 0, 0])
    assert "a6500g10_middle over 3 h, up to 3 d" in words(client.get("/partitions/").text)


def test_an_entry_that_names_a_host_is_removed_too(pbs, member, astro, people):
    pbs.as_admin("qmgr -c 'set queue proj_alpha acl_users += user02@vm'")
    astro.partitions.create(cluster=pbs.cluster, name="proj_alpha", account="proj_alpha")
    membership = memberships.request_access(astro, member.user, "Galaxies")
    memberships.approve(membership, people.coordinator)
    memberships.revoke(pbs.until(membership, "active", "access"), people.coordinator)
    pbs.run("access")

    assert "acl_users = user01\n" in pbs.as_admin("qstat -Q -f proj_alpha")
    assert not member.grants.exists()


def test_an_array_over_the_servers_limit_is_stopped(pbs, client):
    pbs.run("poll")
    report = client.post("/jobs/new/gpu-server/edit/", {"script": pbs.script("", array="1-20000")}).json()["report"]
    assert "at most 10000 tasks" in report
