"""A second controller, which shares the site's accounting."""

import re
import socket

import pytest

from clusters.connections import operator_scheduler, scheduler_of

pytestmark = pytest.mark.several_users


@pytest.fixture
def sibling(lab):
    """It has no node that answers, so its jobs wait. Only it has the partition `far`."""
    root = lab.sandbox.layout.root
    with socket.create_server(("127.0.0.1", 0)) as free, socket.create_server(("127.0.0.1", 0)) as other:
        port, node_port = free.getsockname()[1], other.getsockname()[1]
    own = {
        "ClusterName": "sibling",
        "SlurmctldPort": port,
        "StateSaveLocation": root / "state-sibling",
        "SlurmctldPidFile": root / "run/sibling.own",
    }
    dropped = "|".join([*own, "NodeName", "PartitionName", "AccountingStorageEnforce", "JobSubmitPlugins"])
    lines = re.sub(rf"(?m)^(?:{dropped})=.*\n", "", (root / "etc/slurm.conf").read_text()).splitlines()
    lines += [f"{name}={value}" for name, value in own.items()]
    lines += [
        f"NodeName=far01 NodeAddr=127.0.0.1 Port={node_port} RealMemory=4096 State=DOWN",
        "PartitionName=far Nodes=far01 Default=YES",
        "PartitionName=batch Nodes=far01",
    ]
    program = """
        echo "$2" >"$1/etc/sibling.conf"; mkdir -p "$1/state-sibling"; sacctmgr -i add cluster sibling
        SLURM_CONF=$1/etc/sibling.conf setsid slurmctld -D </dev/null >"$1/log/sibling.log" 2>&1 & echo $!
    """
    pid = lab.sh("root", program, str(root), "\n".join(lines)).split()[-1]
    try:
        lab.eventually(lambda: not lab.sandbox.run("root", "squeue", "-M", "sibling").returncode)
        yield
    finally:
        lab.sandbox.run("root", "scancel", "-M", "sibling", "-t", "pending")
        lab.sh("root", 'kill "$1"', pid)


def test_a_job_for_another_cluster_is_refused_before_it_is_sent(lab, sibling):
    login = lab.login_of(lab.twin_of("optics01"))
    by_directive = lab.submit(login, "#SBATCH -M sibling -p far\ntrue")
    assert "'sibling'" in scheduler_of(login).dry_run(by_directive.submission.script, "").refusal
    lab.sh(login.name, "echo 'export SLURM_CLUSTERS=sibling' >.bash_profile")
    by_variable = lab.submit(login, "#SBATCH -p far\ntrue")

    for job in (by_directive, by_variable):
        assert job.state == "rejected"
        assert "asks for 'sibling'" in job.submission.message
    assert "far" not in lab.as_admin("squeue -M sibling -h -t all -o %P")

    here = lab.until(lab.submit(login, "#SBATCH -M sandbox -p batch\nsleep 100"), "running", "follow")
    scheduler_of(login).cancel(here.scheduler_id)
    lab.until(here, "cancelled", "follow")


def test_a_federations_copies_are_one_job(lab, sibling):
    lab.as_admin("sacctmgr -i add federation both clusters=sandbox,sibling")
    try:
        lab.eventually(lambda: "Yes/Yes" in lab.as_admin("scontrol show federation"))
        job_id = lab.as_admin("cd /tmp; sbatch --parsable -M sandbox -H -p batch --wrap=true").partition(";")[0]
        lab.as_admin(f"scontrol update job={job_id} Clusters=sibling; scontrol release {job_id}")
        lab.eventually(lambda: "REVOKED" in lab.as_admin(f"squeue -ah -t all -j {job_id} -o %T"))
        scheduler = operator_scheduler(lab.cluster)
        lab.eventually(lambda: [report.state for report in scheduler.queue([job_id])] == ["pending"])
        assert [report.state for report in scheduler.queue() if report.id == job_id] == ["pending"]
    finally:
        lab.as_admin("sacctmgr -i delete federation both")
