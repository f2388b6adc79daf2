import re
import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.models import Project
from clusters import routines
from clusters.models import Announcement, Cluster, Node, Partition
from clusters.schedulers.values import NodeState
from clusters.snapshot.capacity import offers
from jobs.composer.sizes import refresh_proposals
from tests.support import HOSTILE

PAGES = ["/", "/queue/", "/nodes/", "/partitions/", "/jobs/", "/jobs/new/", "/run-now/"]


@pytest.mark.parametrize("path", [*PAGES, "/clusters/", "/clusters/lab/connection/"])
def test_with_the_cluster_down_a_page_loads_and_is_marked_stale(login, people, as_user, path):
    login.cluster.routines.create(name="poll", succeeded_at=timezone.now())
    client = as_user(login.user if path in PAGES else people.admin)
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


@pytest.mark.parametrize("path", ["/", "/partitions/"])
def test_cards_that_are_kept_are_still_each_persons_own(login, people, astro, as_user, path):
    limit = {"scope": "user", "amount": "gpus", "value": 3, "user": "student"}
    Partition.objects.filter(name="gpu").update(allowed_users=["student"], limits=[limit])
    astro.memberships.create(user=people.teammate, reason="A sample")

    def cards():
        pages = (as_user(person).get(path).text for person in (people.student, people.teammate, people.professor))
        return [re.findall(r'(?s)<section class="card offer">.*?</section>', page) for page in pages]

    fresh = cards()
    Cluster.objects.update(snapshot_id=uuid.uuid4())
    assert cards() == cards() == fresh
    assert len({tuple(own) for own in fresh}) == 3

    Project.objects.filter(pk=astro.pk).update(name="Renamed")
    assert all("Renamed only" in "".join(own) for own in cards())


def test_where_one_can_run_now(login, as_user):
    refresh_proposals(login.cluster)
    Node.objects.filter(name="gpu01").update(gpus_used={"a100": 2}, partitions=["gpu", "batch"])
    Node.objects.filter(name="batch01").update(state="reserved")
    client = as_user(login.user)
    shown = client.get("/run-now/").context

    assert (shown["capacity"].free_cpus, shown["capacity"].free_gpus) == (32, {"a100": 2})
    assert [(o.node.name, [size.name for size in o.sizes]) for o in shown["page"]] == [("gpu01", ["gpu_1", "gpu_2"])]
    assert "--gres=gpu:a100:2" in client.get("/jobs/new/?size=gpu_2").context["editor"].draft.script


@pytest.mark.parametrize("state", NodeState)
def test_every_state_of_a_node_has_words(login, as_user, state):
    Node.objects.update(state=state, reason=HOSTILE)
    client, node = as_user(login.user), Node.objects.get(name="gpu01")
    page = client.get(node.get_absolute_url()).text
    assert (node.meaning in page, "<img src=x" in page, "Staff actions" in page) == (True, False, False)
    assert node.get_state_display() in client.get("/nodes/?view=grid").text


def test_a_node_that_has_gone_says_so(login, as_user):
    assert "no such node now" in as_user(login.user).get("/nodes/lab/compute-137/").text


@pytest.mark.parametrize(
    ("hours", "nodes", "is_warned"), [(1, [], True), (3, [], False), (1, ["batch01"], True), (1, ["gpu01"], False)]
)
def test_the_composer_warns_of_maintenance_on_the_jobs_nodes(login, as_user, hours, nodes, is_warned):
    start = timezone.now() + timedelta(hours=hours, seconds=30)
    Announcement.objects.create(text="Power cut", is_maintenance=True, starts_at=start, nodes=nodes)
    client = as_user(login.user)
    editor = client.post("/jobs/new/lab/edit/", {"script": "#!/bin/sh\n#SBATCH -t 2:00:00\n"}).context["editor"]

    assert [problem["fix"] for problem in editor.problems()] == ["Request 55 min"] * is_warned
    assert "Power cut" in client.get("/").text


def test_an_announcement_shows_only_between_its_start_and_end(login, as_user):
    day = timedelta(days=1)
    for text, start, end in [("past", -2, -1), ("present", -1, 1), ("future", 1, 2)]:
        Announcement.objects.create(
            text=text, starts_at=timezone.now() + start * day, ends_at=timezone.now() + end * day
        )
    assert [str(shown) for shown in as_user(login.user).get("/").context["announcements"]] == ["present"]
