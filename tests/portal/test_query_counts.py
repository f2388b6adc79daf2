from uuid import uuid4

import pytest

from accounts import memberships
from accounts.models import User
from clusters.models import Cluster

LISTS = {
    "student": [
        "/queue/",
        "/nodes/",
        "/nodes/?view=grid",
        "/partitions/",
        "/run-now/",
        "/jobs/",
        "/projects/",
        "/usage/",
    ],
    "admin": ["/queue/", "/people/", "/audit/", "/api/v1/queue/", "/api/v1/access-requests/"],
}


@pytest.mark.parametrize(("who", "path"), [(who, path) for who, paths in LISTS.items() for path in paths])
def test_a_list_takes_ten_queries_at_most(login, people, astro, as_user, django_assert_max_num_queries, who, path):
    """On the first view after a poll, when nothing has been worked out from its snapshot yet."""
    login.cluster.routines.create(name="poll")
    Cluster.objects.update(snapshot_id=uuid4())
    for number in range(20):
        memberships.add_member(
            astro, people.coordinator, User.objects.create_user(f"p{number}", f"p{number}@example.org")
        )
        login.jobs.create(cluster=login.cluster, name="job", state="running")
        login.cluster.queue.create(
            scheduler_id=number,
            job_id=number,
            number=number,
            state="running",
            node_list="gpu01",
            nodes=1,
            cpus=1,
            gpus=0,
        )
    client = as_user(getattr(people, who))
    # That page also reads the limits in force, and which partitions make their nodes on demand.
    with django_assert_max_num_queries(12 if path == "/run-now/" else 10):
        assert client.get(path).status_code == 200
