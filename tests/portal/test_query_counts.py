from uuid import uuid4

from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.approvals import memberships
from accounts.models import Project, User
from adoption.models import GroupReview
from adoption.review import rounds
from clusters.models import Cluster
from tests import cast
from tests.ledger import enter, record

LISTS = {
    "student": "/ /queue/ /nodes/ /nodes/?view=grid /partitions/ /run-now/ /jobs/ /projects/ /usage/ /api/v1/jobs/ "
    "/api/v1/sessions/ /storage/ /api/v1/storage/scans/ /api/v1/storage/quotas/mine/?cluster=lab "
    "/api/v1/storage/shares/ /api/v1/storage/shares/received/",
    "professor": "/ /yearly-review/{group}/",
    "coordinator": "/projects/astro/",
    "admin": "/ /yearly-review/ /queue/ /projects/ /projects/astro/archive/ /console/outbox/ /console/health/ "
    "/usage/ /usage/jobs/ /usage/waste/ /api/v1/runs/ "
    "/console/sessions/ /api/v1/people/ /api/v1/logins/ "
    "/people/dormant/ /people/unsupervised/ "
    "/people/ /audit/ /clusters/ /api/v1/queue/ /api/v1/access-requests/ /api/v1/projects/",
}


def add_rows(login, astro, people, numbers):
    cluster, above = login.cluster, Project.objects.get(slug="chem")
    for number in numbers:
        person = User.objects.create_user(f"p{number}", f"p{number}@example.org", supervisor=people.professor)
        cluster.logins.create(user=person, name=person.username)
        memberships.add_member(astro, people.coordinator, person)
        project = Project.objects.create(slug=f"project-{number}", name=f"Project {number}", parent=above)
        project.coordinators.add(person)
        project.accounts.create(cluster=cluster, name=project.slug)
        GroupReview.objects.get(supervisor=people.professor).leavers.add(person)
        login.jobs.create(cluster=cluster, name="job", state="running")
        login.jobs.create(cluster=cluster, name="job", state="failed")
        cast.session(login)
        cast.scan(login, "data")
        cast.share(login, f"/{number}").colleague.shares.create(path=f"/{number}", colleague=login, state="active")
        cast.reading(login, project=project, used_bytes=1, hard_bytes=1)
        enter(cluster, record(), record(owner=person.username), record(owner=f"a{number}"), record(owner=f"b{number}"))
        login.terminals.create(folder="~")
        cluster.nodes.create(**cluster.nodes.values().first() | {"id": None, "name": f"more{number}"})
        job = {"scheduler_id": number, "job_id": number, "number": number, "nodes": 1, "cpus": 1, "gpus": 0}
        cluster.queue.create(state="running", node_list="gpu01", partition="astro", **job)


def test_a_list_takes_no_more_queries_for_twenty_rows_than_for_two(login, people, astro, as_user):
    def queries(who, path):
        """On the first view after a poll, when nothing has been worked out from its snapshot yet."""
        Cluster.objects.update(snapshot_id=uuid4())
        cache.clear()
        with CaptureQueriesContext(connection) as made:
            assert clients[who].get(path).status_code == 200, path
        return len(made)

    login.cluster.routines.create(name="poll")
    group = rounds.start(people.admin).groups.get().pk
    clients = {who: as_user(getattr(people, who)) for who in LISTS}
    views = [(who, path.format(group=group)) for who, paths in LISTS.items() for path in paths.split()]
    add_rows(login, astro, people, range(2))
    few = {view: queries(*view) for view in views}
    add_rows(login, astro, people, range(2, 20))
    assert [view for view in views if queries(*view) > few[view]] == []
