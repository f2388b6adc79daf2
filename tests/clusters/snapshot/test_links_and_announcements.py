import re

import pytest

from clusters.models import Announcement, Cluster
from clusters.snapshot import poll as polling
from tests.support import report, snapshot_of

QUEUE = [
    report("1", name="zeta", node_list="gpu01", gpus=1),
    report("2", name="beta", node_list="gpu01", owner="teammate"),
    report("3", name="alpha", node_list="gpu01", owner="other"),
    report("4", "pending"),
    report("5_1"),
    report("5_2"),
]


@pytest.fixture
def student(login, as_user):
    nodes, _partitions = snapshot_of(login.cluster)
    polling.store(login.cluster, QUEUE, nodes, [])
    return as_user(login.user)


def links(client, path):
    return re.findall('href="/jobs/on/lab/(.*?)"', client.get(path).text)


def test_only_a_persons_own_jobs_are_links(student):
    assert links(student, "/queue/") == ["1/", "5/", "4/"]
    assert links(student, "/queue/?job=5") == ["5/?part=5_1", "5/?part=5_2"]
    assert links(student, "/nodes/lab/gpu01/") == ["1/"]
    assert links(student, "/nodes/") == ["1/", "4/"]


def test_under_a_shared_login_only_those_that_they_submitted_are(student, login):
    Cluster.objects.update(identity="shared", operator="student")
    login.jobs.create(cluster=login.cluster, scheduler_id="4", state="pending")
    assert links(student, "/queue/") == ["4/"]


def test_a_link_opens_the_latest_job_of_that_id_at_its_task(student, login, people, as_user):
    login.jobs.create(cluster=login.cluster, scheduler_id="5", state="completed")
    job = login.jobs.create(cluster=login.cluster, scheduler_id="5", state="running")
    login.jobs.create(cluster=login.cluster, parent=job, kind="task", member="2", scheduler_id="5_2")
    assert student.get("/jobs/on/lab/5/").url == job.get_absolute_url()
    assert student.get("/jobs/on/lab/5/?part=5_2").url == f"{job.get_absolute_url()}?member=2"
    assert as_user(people.teammate).get("/jobs/on/lab/5/").status_code == 404


def test_a_nodes_jobs_sort_but_not_by_what_is_hidden(student):
    def order(sort):
        return [entry.job_id for entry in student.get(f"/nodes/lab/gpu01/?sort={sort}").context["entries"]]

    assert (order("name"), order("-id")) == (["3", "2", "1"], ["3", "2", "1"])
    Cluster.objects.update(hides_others_jobs=True)
    assert order("name") == order("owner") == ["2", "3", "1"]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("sort=-name", "gpu01 batch01 astro01"),
        ("sort=gpus", "gpu01 astro01 batch01"),
        ("q=A100", "gpu01"),
        ("partition=batch", "batch01"),
        ("state=down", ""),
    ],
)
def test_nodes_are_sorted_and_filtered(student, query, names):
    assert [node.name for node in student.get(f"/nodes/?{query}").context["page"]] == names.split()


def test_announcements_show_where_people_look_with_their_addresses_as_links(student):
    Announcement.objects.create(text="<b>See</b> https://status.example.org/a?b=1. Not javascript:alert(1)")
    for path in ("/", "/queue/", "/jobs/", "/nodes/", "/nodes/lab/gpu01/", "/partitions/", "/run-now/"):
        page = student.get(path).text
        assert page.count('&lt;b&gt;See&lt;/b&gt; <a href="https://status.example.org/a?b=1"') == 1, path
        assert 'href="javascript' not in page


@pytest.mark.parametrize("path", ["/", "/sign-in/"])
def test_strangers_see_only_the_public_ones(client, cluster, path):
    Announcement.objects.create(text="note-public", is_public=True)
    Announcement.objects.create(text="note-internal")
    Announcement.objects.create(text="note-reservation", cluster=cluster, from_scheduler=True, is_maintenance=True)
    assert re.findall(r"note-\w+", client.get(path).text) == ["note-public"]
