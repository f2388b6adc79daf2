import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from clusters.connections import operator_scheduler
from jobs.models import Job
from jobs.submission.services import cancel_job
from jobs.tracking.tracker import expectations, track
from tests.support import eventually


def test_the_snapshot_has_partitions_typed_gpus_and_jobs_from_a_shell(lab, member):
    lab.sh(member.name, "sbatch -p gpu --gres=gpu:a100:3 -c 4 -t 90 --wrap 'sleep 300'")
    lab.sh(member.name, """sbatch -H -J $'a|b\\n\\xff' --comment $'one\\ntwo' --wrap true""")
    eventually(lambda: not lab.run("poll") and lab.cluster.queue.filter(state="running").exists())
    assert not lab.run("poll")  # The job may have started between that poll's nodes and its queue.

    assert list(lab.cluster.queue.values_list("name", "state", "gpus", "time_limit")) == [
        ("wrap", "running", 3, 5400),
        ("a|b\n\ufffd", "held", 0, 3600),
    ]
    nodes = {node.name: node for node in lab.cluster.nodes.all()}
    assert (nodes["gpu01"].gpu_use, nodes["gpu01"].cpus_used) == ([("a100", 3, 4)], 4)
    assert nodes["gpu02"].gpus == {"v100": 2, "t4": 2}
    assert lab.cluster.partitions.get(name="astro").allowed_accounts == ["astro"]


def test_a_node_in_two_partitions_counts_once_and_an_empty_partition_is_listed(lab):
    lab.as_admin("scontrol create partition=extra nodes=cn01; scontrol create partition=empty")
    lab.as_admin("scontrol update node=cn01 state=drain reason='bad DIMM | ticket 42'")
    try:
        assert not lab.run("poll")
    finally:
        lab.as_admin(
            "scontrol update node=cn01 state=resume; scontrol delete partition=extra; scontrol delete partition=empty"
        )

    node = lab.cluster.nodes.get(name="cn01")
    assert (sorted(node.partitions), node.reason, node.takes_jobs) == (
        ["batch", "extra"],
        "bad DIMM | ticket 42",
        False,
    )
    assert (lab.cluster.nodes.count(), lab.cluster.partitions.count()) == (6, 5)


@pytest.mark.several_users
def test_a_job_from_a_shell_is_its_owners_to_follow_and_cancel(lab, member):
    lab.sh(member.name, "sbatch --wrap 'sleep 300'")
    lab.run("poll")
    job = Job.objects.visible_to(member.user).get()

    cancel_job(job, member.user)
    lab.until(job, "cancelled", "follow")
    lab.run("poll")
    assert Job.objects.filter(login=member).count() == 1


def test_a_poll_of_an_unchanged_cluster_writes_no_snapshot_row(lab, member):
    lab.sh(member.name, "sbatch -H --wrap true")

    def writes():
        with CaptureQueriesContext(connection) as queries:
            assert not lab.run("poll")
        written = [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "DELETE"))]
        return [sql for sql in written if not sql.startswith('INSERT INTO "clusters_routine"')]  # Our own request.

    assert writes()
    eventually(lambda: not writes())


def test_a_failed_poll_changes_no_job_and_keeps_the_snapshot(lab, member):
    job = lab.until(lab.submit(member, "sleep 300"), "running", "poll")
    with lab.stopped("slurmctld"):
        assert "Unable to contact" in lab.run("poll")

    job.refresh_from_db()
    assert (job.state, lab.cluster.queue.get(scheduler_id=job.scheduler_id).state) == ("running", "running")
    assert lab.cluster.is_stale


@pytest.mark.several_users
def test_a_shell_array_whose_first_member_was_purged_keeps_one_row(lab, member):
    job_id = lab.sh(member.name, "sbatch --parsable --array=1-2 --wrap 'exit $((2 - SLURM_ARRAY_TASK_ID))'")
    eventually(lambda: lab.sh(member.name, f"sacct -nXP -j {job_id} -o state").split() == ["FAILED", "COMPLETED"])
    for _ in range(3):
        reports = [report for report in operator_scheduler(lab.cluster).queue([job_id]) if report.member == "2"]
        track(lab.cluster, reports, expectations(Job.objects.queued()), timezone.now())

    assert Job.objects.visible_to(member.user).get().state == "failed"
