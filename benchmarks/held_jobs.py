"""Makes a sandbox's real controller hold many separate jobs."""

from portal.sandbox import Sandbox

AT_A_TIME = 2500
SUBMIT = 'seq "$1" | xargs -P 4 -I{} sbatch -Q --uid="$2" -H -t 10 -J job-{} -D / --wrap=true'


def make_room(sandbox: Sandbox, count: int) -> None:
    with (sandbox.layout.root / "etc/slurm.conf").open("a") as conf:
        conf.write(f"MaxJobCount={count + 5000}\n")
    sandbox.stop("slurmctld")
    sandbox.up()


def hold_jobs(sandbox: Sandbox, owner: str, count: int) -> None:
    for done in range(0, count, AT_A_TIME):
        some = str(min(AT_A_TIME, count - done))
        sandbox.run(sandbox.layout.owner, "bash", "-c", SUBMIT, "bash", some, owner, timeout=600)
