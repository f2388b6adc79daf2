"""Accounting has no GPUs here, and gpu01 has shards."""

import pytest
from django.utils import timezone

from clusters.connections import operator_scheduler
from clusters.schedulers.slurm.nodes import gpus_in_use
from clusters.schedulers.slurm.queue import list_jobs
from jobs.models import Job
from jobs.tracking.recording import record
from jobs.tracking.without_history import completed_from_script

pytestmark = pytest.mark.several_users


def test_the_queue_counts_gpus_however_they_are_asked_for(lab):
    asked = {
        "--gres=gpu": (1, ""),
        "--gres=gpu:v100:2": (2, "v100"),
        "--gpus=3": (3, ""),
        "--gpus-per-node=2 -N2": (4, ""),
        "--gpus-per-task=t4:1 -n2": (2, "t4"),
        "--gpus-per-socket=1 --sockets-per-node=2": (2, ""),
        "--gres=shard:2": (0, ""),
    }
    ids = {lab.sh("site_admin", f"sbatch --parsable -H -p gpu {options} --wrap=true"): options for options in asked}
    reports = list_jobs(operator_scheduler(lab.cluster).shell, ids)
    assert {ids[report.id]: (report.gpus, report.gpu_type) for report in reports} == asked


def test_a_job_keeps_its_gpus_when_only_accounting_knows_it(lab):
    job = lab.until(
        lab.submit(lab.login_of("optics01"), "#SBATCH -p gpu --gres=gpu:v100:2\ntrue"), "completed", "follow"
    )
    assert job.gpus == 2

    scheduler = operator_scheduler(lab.cluster)
    lab.eventually(lambda: [row.state for row in scheduler.history([job.scheduler_id])] == ["completed"])
    Job.objects.filter(pk=job.pk).update(state="running")
    job.refresh_from_db()
    record(job, scheduler.history([job.scheduler_id]), timezone.now())
    job.refresh_from_db()
    assert (job.state, job.gpus) == ("completed", 2)


def test_a_job_that_no_poll_saw_has_the_gpus_of_its_command_line_or_script(lab):
    job = lab.submit(lab.login_of("optics01"), "#SBATCH -p gpu --gres=gpu:v100:2\ntrue")
    by_hand = lab.sh("site_admin", "sbatch --parsable -p gpu -J 'a b' --gpus-per-task=t4:1 -n2 --wrap='true -G 9'")
    scheduler = operator_scheduler(lab.cluster)
    lab.eventually(lambda: len([row for row in scheduler.history([job.scheduler_id, by_hand]) if row.command]) == 2)

    assert [row.gpus for row in scheduler.history([by_hand])] == [2]
    assert [row.gpus for row in completed_from_script(job, scheduler.history([job.scheduler_id]))] == [2]


def test_an_exclusive_job_holds_every_gpu_of_its_node(lab):
    job = lab.submit(lab.login_of("optics01"), "#SBATCH -p gpu --gres=gpu:v100:1 --exclusive\nsleep 100")
    lab.until(job, "running", "poll")
    lab.run("poll")
    node = lab.cluster.nodes.get(name=job.node_list)
    assert job.gpus == lab.cluster.queue.get(number=job.scheduler_id).gpus == sum(node.gpus_used.values()) > 1


def test_a_gpu_whose_shards_are_in_use_is_not_free(lab):
    def in_use():
        lab.run("poll")
        return lab.cluster.nodes.get(name="gpu01").gpus_used

    lab.eventually(lambda: in_use() == {"a100": 2})
    lab.sh("site_admin", "for n in 1 2; do sbatch -p gpu --gres=shard:4 --wrap='sleep 100'; done")
    lab.eventually(lambda: in_use() == {"a100": 4})


@pytest.mark.parametrize(
    ("used", "expected"),
    [
        ("gpu:a100:0(IDX:N/A),mps:a100:2(IDX:0-1)", 2),
        ("gpu:a100:1(IDX:3),mps:a100:130(100/100,0/100,30/100,0/100)", 3),
        ("gpu:a100:0(IDX:N/A),shard:(null):1(0/4,1/4,0/4,0/4)", 1),
        ("gpu:a100:1(IDX:0),shard:a100:0(IDX:N/A),mps:0", 1),
    ],
)
def test_shares_of_gpus(used, expected):
    assert gpus_in_use("gpu:a100:4,mps:400", used) == {"a100": expected}


def test_mig_slices_are_models_of_their_own():
    gres = "gpu:1g.5gb:7(S:0),gpu:nvidia_a100_3g.20gb:2(S:1)"
    assert gpus_in_use(gres, "gpu:1g.5gb:2(IDX:0,2),gpu:nvidia_a100_3g.20gb:0(IDX:N/A)") == {"1g.5gb": 2}
