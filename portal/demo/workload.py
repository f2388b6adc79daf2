"""Sample jobs. They only sleep, and leave room on every partition for the visitor's own."""

from datetime import datetime

from accounts.models import User
from clusters.models import Cluster, Routine
from clusters.routines import request_run
from clusters.schedulers.values import JobState
from clusters.shell import bash
from jobs.models import Job
from jobs.submission.services import submit_job
from portal.sandbox import Sandbox

PROGRESS = 'for step in $(seq 1400); do echo "step $step of 1400 (sample job)"; sleep 30; done'

# The researcher's, through the portal: name, options, commands.
FINISHED = [
    ("initial-conditions", "--ntasks=4", 'echo "Wrote 2,097,152 particles (sample job)"'),
    ("plot-profiles", "", 'echo "plot.py: cannot open snapshot_042.hdf5 (sample job)" >&2; exit 2'),
]
LASTING = [
    ("dwarf-galaxy-z0", "--partition=batch --nodelist=cn02 --ntasks=32 --time=12:00:00", PROGRESS),
    ("halo-finder", "--partition=astro --account=astro --cpus-per-task=8 --time=12:00:00", PROGRESS),
]
# With these the researcher's sample quota is nearly full.
FILES = """
cd && mkdir -p galaxies/snapshots/z{0,1} galaxies/plots && cd galaxies || exit
for file in z0/halo_{1..4} z1/halo_{1..2}; do head -c 2M /dev/urandom >"snapshots/$file.sample"; done
for number in {1..40}; do head -c 64K /dev/urandom >"plots/profile_$number.sample"; done
tar -czf first-plots.tar.gz plots/profile_{1..3}.sample
"""
# The postdoc's, from a shell.
FROM_A_SHELL = [
    "--job-name=train-classifier --partition=gpu --gres=gpu:v100:2 --cpus-per-task=8 --mem=32G",
    "--job-name=train-larger --partition=gpu --gres=gpu:v100:2 --cpus-per-task=8 --mem=32G --nice=1000",
    "--job-name=cutouts --partition=batch --array=1-12%2 --exclude=cn02 --cpus-per-task=4 --nice=1000",
]


def start_jobs(sandbox: Sandbox, cluster: Cluster) -> None:
    """Stopping the sandbox cancels its jobs, so each start has new ones."""
    # So that the sample administrator can drain a node.
    layout = sandbox.layout
    sandbox.run(layout.owner, "sacctmgr", "--immediate", "modify", "user", layout.operator, "set", "adminlevel=admin")
    if sandbox.run("researcher", "squeue", "--me", "--noheader").stdout:
        return
    researcher = User.objects.get(username="researcher")
    is_first = not Job.objects.visible_to(researcher).exists()
    if is_first:
        sandbox.run("researcher", "bash", "-c", FILES)
    for name, options, commands in (FINISHED if is_first else []) + LASTING:
        header = "".join(f"#SBATCH {option}\n" for option in [f"--job-name={name}", *options.split()])
        submit_job(researcher, cluster, f"#!/bin/bash\n{header}\n{commands}\n", "~/galaxies", make_directory=True)
    for options in FROM_A_SHELL:
        # With the umask of their login files. Output that others could read would end the sample share.
        argv = bash('umask 077; exec sbatch "$@"', *options.split(), "--time=12:00:00", f"--wrap={PROGRESS}")
        sandbox.run("postdoc", *argv)
    request_run(cluster, Routine.POLL)
    request_run(cluster, Routine.DRIFT)  # It may have run before the sample project was made.


def is_visible(cluster: Cluster, since: datetime) -> bool:
    polled = cluster.routines.filter(name=Routine.POLL, succeeded_at__gte=since).exists()
    return polled and cluster.queue.filter(state=JobState.RUNNING).exists()
