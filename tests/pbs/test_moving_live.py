"""Slurm scripts that were moved, and odd values, on a real PBS."""

from clusters.schedulers import DIALECTS
from jobs.composer import moving
from jobs.submission import script_text
from tests.pbs.conftest import live_only
from tests.pbs.test_live import composer, folder  # noqa: F401
from tests.support import ROOT

pytestmark = live_only
SCRIPTS = ROOT / "tests/inputs/scripts"


def test_a_slurm_script_does_on_pbs_what_it_did(pbs, member, composer, folder):  # noqa: F811
    step = '#!/bin/sh\ntouch "task$1-$SLURM_ARRAY_TASK_ID"\n'
    pbs.typed_by(member, 'cd "$1"; mkdir sub; printf %s "$2" >step; chmod +x step', folder, step)
    scripts = [
        (SCRIPTS / "array-brackets.sh").read_text(),
        "#!/bin/sh\n#SBATCH -t 5 -a 7,9\n./step\n",
        "#!/bin/bash\n#SBATCH -t 5 -c 2 -D sub -o log -e log\nNCPUS=8\necho $SLURM_CPUS_PER_TASK; echo $NCPUS >&2\n",
        script_text.decode((SCRIPTS / "latin1-comment.sh").read_bytes()),
    ]
    jobs = [pbs.start(member, moving.convert(composer, script, DIALECTS["slurm"]), folder) for script in scripts]
    for job in jobs:
        pbs.until(job, "completed", "follow")

    made = pbs.typed_by(member, 'cd "$1"; LC_ALL=C ls task*; cat sub/log', folder).text.split()
    assert made == ["task-7", "task-9", *(f"task{index}-" for index in range(5)), "2", "8"]
    assert pbs.output(jobs[-1]) == "hi\n"


def test_odd_values_that_qsub_takes_are_no_errors(pbs, member, composer):  # noqa: F811
    for options in ("-m abeabe", "-k oeoe", "-p 0005", "-o vm:log", "-l nodes=2:ppn=2#excl"):
        script = f"#!/bin/sh\n#PBS {options}\ntrue\n"
        asked = pbs.typed_by(member, 'id=$(printf %s "$1" | qsub -f -h -q pair) && qdel "$id"', script)
        errors = [problem.code for problem in composer.context.read(script).problems if problem.severity == "error"]
        assert (asked.status, errors) == (0, []), options
