"""Nodes that are off until a job needs them."""

from datetime import timedelta

import pytest
from django.db.models import F

from clusters.snapshot.capacity import Capacity
from jobs.models import Job
from jobs.submission.services import cancel_job
from jobs.tracking.runs import read_outcomes
from tests.support import subjects_to

pytestmark = pytest.mark.several_users


def states(lab, partition):
    lab.run("poll")
    return {node.name: node.state for node in lab.cluster.nodes.all() if partition in node.partitions}


def machines(lab):
    return lab.as_admin("ps -C slurmd -o args= | grep -o 'cloud-[0-9-]*'; true").split()


def test_a_node_is_on_offer_while_off_and_boots_for_a_job(lab, member, page):
    assert list(states(lab, "p1").values()) == ["powered_off"] * 10
    assert "p1 320 of 320 cores free" in page("/partitions/")

    job = lab.until(lab.submit(member, "#SBATCH -p p1\nsrun printenv SLURMD_NODENAME"), "starting", "follow")
    assert "being created or started" in page(job.get_absolute_url())
    Job.objects.update(started_at=F("started_at") - timedelta(hours=1))
    assert "taking longer than usual" in page(job.get_absolute_url())
    lab.until(job, "completed", "follow")
    assert (lab.output(job), job.children.count()) == (f"{job.node_list}\n", 0)

    lab.eventually(lambda: states(lab, "p1")[job.node_list] == "powered_off" and not machines(lab))
    assert "failed to boot" not in page("/partitions/") + page(job.get_absolute_url())


def test_nodes_past_the_quota_are_shown_to_have_failed_to_boot(lab, member, page, people):
    job = lab.until(lab.submit(member, "#SBATCH -p p2 -N 4\ntrue"), "starting", "poll")
    lab.eventually(lambda: len(machines(lab)) == 3 and "booting" in states(lab, "p2").values())
    once_only = lab.until(lab.submit(member, "#SBATCH -p p1 --no-requeue\ntrue"), "starting", "poll")

    def is_requeued():
        lab.run("poll")
        job.refresh_from_db()
        assert job.state != "running"
        return job.state == "pending"

    lab.eventually(is_requeued)
    lab.sh(member.name, f"scontrol hold {job.scheduler_id}")
    words = page(job.get_absolute_url())
    assert "Nodes failed to boot for this job, so it went back" in words
    assert "cloud-2-3 ResumeTimeout reached" in words
    assert "Ran, and" not in words

    lab.eventually(lambda: read_outcomes(lab.cluster, []) or Job.objects.get(parent=job).state == "node_failure")
    lab.run("notice")
    assert "Its nodes failed to boot" in page(job.get_absolute_url())
    assert f"Job {job.scheduler_id} on Sandbox is still waiting for its nodes" in subjects_to(people.admin)
    assert "p2 288 of 320 cores free 1 node failed to boot" in page("/partitions/")
    assert "Failed to boot" in page(lab.cluster.nodes.get(name="cloud-2-3").get_absolute_url())

    words = page(lab.until(once_only, "node_failure", "poll").get_absolute_url())
    assert ("so it did not run" in words, "lost its nodes" in words) == (True, False)

    cancel_job(job, member.user)
    lab.until(job, "cancelled", "follow")
    lab.as_admin(f"scontrol update NodeName=cloud-2-3,{once_only.node_list} State=RESUME")
    lab.eventually(lambda: not lab.run("poll") and not Capacity(list(lab.cluster.nodes.all())).failed_boots)
