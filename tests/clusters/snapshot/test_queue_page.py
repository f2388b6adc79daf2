from types import SimpleNamespace

import pytest
from django.core.cache import caches
from django.db import connection
from django.test.utils import CaptureQueriesContext

from clusters.models import Cluster
from clusters.snapshot import poll as polling
from tests.support import HOSTILE, report, snapshot_of

QUEUE = [
    report(
        "1", name="secret-sauce", owner="other", account="covert", node_list="gpu01", partition="gpu", cpus=16, gpus=2
    ),
    report("2", "pending", name="mine", partition="batch,gpu", reason="Priority", nice=50),
    report("3_1", owner="other", name="sweep"),
    report("3_2", owner="other", name="sweep"),
    report("3_[3-100%2]", "pending", owner="other", name="sweep", reason="Dependency on secret-sauce"),
    report("4+0", "held", owner="other", name="parts"),
    report("4+1", "held", owner="other", name="parts", partition="gpu"),
]


@pytest.fixture
def poll(login, monkeypatch):
    nodes, _partitions = snapshot_of(login.cluster)

    def poll(reports=QUEUE):
        scheduler = SimpleNamespace(nodes=lambda: nodes, partitions=list, with_use=lambda partitions, _jobs: partitions)
        monkeypatch.setattr(polling, "operator_scheduler", lambda cluster: scheduler)
        monkeypatch.setattr(polling, "read_queue", lambda cluster, scheduler: reports)
        polling.poll(Cluster.objects.get())

    poll()
    return poll


@pytest.fixture
def client(poll, login, as_user):
    return as_user(login.user)


def listed(client, query):
    return [entry.scheduler_id for entry in client.get(f"/queue/?{query}").context["page"]]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("", ["1", "3_1", "2", "4+0"]),
        ("job=3", ["3_1", "3_2", "3_[3-100%2]"]),
        ("state=waiting", ["2", "3_[3-100%2]", "4+0", "4+1"]),
        ("partition=gpu", ["1", "2", "4+1"]),
        ("q=SAUCE", ["1"]),
        ("q=3", ["3_1"]),
        ("q=3_2", ["3_2"]),
        ("mine=1", ["2"]),
        ("sort=-nice", ["2", "1", "3_1", "4+0"]),
        ("sort=name", ["2", "4+0", "1", "3_1"]),
        ("sort=pk;drop&page=x", ["1", "3_1", "2", "4+0"]),
    ],
)
def test_filters_search_and_order(client, query, ids):
    assert listed(client, query) == ids


def test_an_array_is_one_row_with_its_counts_and_a_job_has_its_size(client):
    page = client.get("/queue/").text
    assert "<strong>3</strong> running, <strong>101</strong> pending" in page
    assert ("Running: 2, Pending: 98" in page, ">gpu_2<" in page) == (True, True)


def test_a_site_can_hide_whose_the_jobs_are(client, login, people, api, as_user):
    Cluster.objects.update(hides_others_jobs=True)
    token = api(login.user)
    for path in ("/queue/", "/queue/?job=3", "/nodes/", "/nodes/lab/gpu01/", "/api/v1/queue/"):
        text = (token if "api" in path else client).get(path).text
        assert not any(word in text for word in ("secret-sauce", "covert", "sweep", ">other<", '"other"')), path

    assert (listed(client, "q=sauce"), listed(client, "q=mine")) == ([], ["2"])
    assert listed(client, "sort=name") == listed(client, "")
    assert token.get("/api/v1/queue/?q=sauce").json()["count"] == 0
    assert "secret-sauce" in as_user(people.admin).get("/queue/").text


@pytest.mark.parametrize("path", ["/queue/", "/queue/?q=img&sort=name", "/nodes/", "/jobs/"])
def test_a_list_is_paged_escaped_and_takes_twelve_queries_at_most(client, poll, path, django_assert_max_num_queries):
    poll([report(str(number), "pending", name=HOSTILE) for number in range(120)])
    caches["template_fragments"].clear()
    with django_assert_max_num_queries(12):
        page = client.get(path).text
    assert ("<img src=x" in page, page.count("<tr") <= 51) == (False, True)


def test_a_poll_writes_only_what_changed(poll):
    def writes(reports):
        with CaptureQueriesContext(connection) as queries:
            poll(reports)
        return [query["sql"].split()[0] for query in queries if "queueentry" in query["sql"][:45].lower()]

    assert writes(QUEUE) == ["SELECT"]
    assert writes([report("1", name="renamed", owner="other"), *QUEUE[1:]]) == ["SELECT", "DELETE", "INSERT"]
