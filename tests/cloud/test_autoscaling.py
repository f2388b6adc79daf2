"""Nodes that exist only while jobs need them."""

from datetime import timedelta

import pytest
from django.db.models import F

from jobs.models import Job
from tests.support import subjects_to

pytestmark = pytest.mark.several_users
SAMPLE = "#SBATCH -p compute -o sample.o%J --ntasks-per-node=1 --constraint hpc-default"


@pytest.fixture(autouse=True)
def _autoscaling(lab):
    lab.cluster.autoscaling.create(partition="compute", constraint="hpc-default")


def created(lab):
    assert not lab.run("poll")
    return sorted(lab.cluster.nodes.filter(name__startswith="compute-").values_list("name", flat=True))


def test_nodes_are_created_for_a_job_and_then_deleted(lab, member, page):
    with lab.stopped("autoscaler"):
        job = lab.until(lab.submit(member, f"{SAMPLE} -N 2\nsrun hostname"), "pending", "follow")
        assert created(lab) == []
        assert "compute It has no nodes at present" in page("/partitions/")
        assert "being created" in page(job.get_absolute_url())

    lab.eventually(lambda: len(created(lab)) == 2)
    names = sorted(lab.output(lab.until(job, "completed", "follow")).split())
    assert names == lab.cluster.dialect.nodes_in(job.node_list)
    assert len(set(names)) == 2

    lab.eventually(lambda: not created(lab))
    assert "lists no such node now" in page(f"/nodes/sandbox/{names[0]}/")
    assert not lab.as_admin("ps -C slurmd -o args= | grep compute-; true")


def test_a_job_for_more_nodes_than_the_quota_is_explained(lab, member, page, people):
    job = lab.submit(member, f"{SAMPLE} -N 4\ntrue")
    lab.eventually(lambda: len(created(lab)) == 3)
    assert "being created" in page(job.get_absolute_url())

    Job.objects.update(submitted_at=F("submitted_at") - timedelta(hours=1))
    lab.run("notice")
    assert "quota is used up" in page(job.get_absolute_url())
    assert f"Job {job.scheduler_id} on Sandbox is still waiting for its nodes" in subjects_to(people.admin)
