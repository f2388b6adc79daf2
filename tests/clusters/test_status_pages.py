from datetime import timedelta

import pytest
from django.utils import timezone

from clusters import routines
from clusters.capacity import offers
from clusters.models import Node, Partition, QueueEntry
from tests.support import HOSTILE

PAGES = ["/", "/queue/", "/nodes/", "/partitions/", "/jobs/", "/jobs/new/"]


def fill_queue(cluster, count, **fields):
    size = {"nodes": 1, "cpus": 1, "gpus": 0, "owner": "other", "partition": "batch", "state": "pending"}
    QueueEntry.objects.bulk_create(
        QueueEntry(cluster=cluster, scheduler_id=str(n), number=n, **size | fields) for n in range(count)
    )


@pytest.mark.parametrize("path", PAGES)
def test_with_the_cluster_down_a_page_loads_and_is_marked_stale(login, as_user, path):
    login.cluster.routines.create(name="poll", succeeded_at=timezone.now())
    client = as_user(login.user)
    assert "Stale" not in client.get(path).text

    routines.run_if_due(login.cluster.pk, "poll")
    assert "Stale" in client.get(path).text
    assert Node.objects.count() == 3


def test_data_goes_stale_when_the_worker_stops(login, as_user, api):
    login.cluster.routines.create(name="poll", succeeded_at=timezone.now() - timedelta(minutes=5))

    assert "worker may not be running" in as_user(login.user).get("/queue/").text
    assert api(login.user).get("/api/v1/queue/").json()["snapshots"][0]["stale"]


@pytest.mark.parametrize("path", PAGES)
def test_a_portal_with_no_cluster_still_has_its_pages(people, as_user, path):
    assert as_user(people.admin).get(path).status_code == 200


def test_the_queue_is_paged_counted_and_escaped(login, as_user, django_assert_max_num_queries):
    fill_queue(login.cluster, 120, name=HOSTILE)
    client = as_user(login.user)
    with django_assert_max_num_queries(10):
        page = client.get("/queue/").text

    assert "<strong>0</strong> running, <strong>120</strong> waiting" in page
    assert page.count("&lt;img") == 50
    assert "No jobs are running" in client.get("/queue/?mine=1").text


def test_snapshots_are_filtered_by_cluster(login, api):
    client = api(login.user)
    assert client.get("/api/v1/nodes/?cluster=lab").json()["count"] == 3
    assert client.get("/api/v1/nodes/?cluster=nope").status_code == 404


def test_a_drained_nodes_resources_are_not_free(login):
    Node.objects.filter(name="gpu01").update(state="drained")
    gpu = next(offer for offer in offers(login.cluster, login.user) if offer.name == "gpu").capacity
    assert (gpu.free_cpus, gpu.cpus, gpu.gpu_supply) == (0, 32, [("a100", 0, 4)])


@pytest.mark.parametrize(
    "restriction",
    [
        {"allowed_groups": ["chem"]},
        {"allowed_accounts": ["chem"]},
        {"denied_accounts": ["general"]},
        {"accepts_jobs": False},
        {"is_hidden": True},
    ],
)
def test_a_partition_that_would_refuse_the_person_is_not_offered(login, restriction):
    Partition.objects.filter(name="gpu").update(**restriction)
    assert [offer.name for offer in offers(login.cluster, login.user) if offer.is_open] == ["batch"]
