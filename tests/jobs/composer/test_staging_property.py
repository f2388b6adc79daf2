"""Random trees, jobs, edits and kills. The scripts run in plain bash, so that they can be killed at any moment.

Every write adds a line that is found nowhere else. A version is lost if one of its lines is afterwards in no file at
home, nor in a scratch folder that the job's page would name.
"""

import os
import random
import shlex
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from jobs.detail import scratch
from jobs.models import ComposerSettings, Job
from tests.support import eventually

pytestmark = pytest.mark.slow

SEEDS = range(400 if os.environ.get("PORTAL_TEST_THOROUGH") else 20)
FOLDERS = ["", "data/", "data/run 1/", "-out/"]
NAMES = ["a", "b.csv", ".c", "d é", "e\n*", "$(f)]"]
PATHS = [folder + name for folder in FOLDERS for name in NAMES]
# `destroy` notes the lines that the job is about to overwrite, and `add` those that it has written.
COMMANDS = """\
destroy() { [ ! -f "$1" ] || cat "$1" >>"$LOG.destroyed"; }
add() { mkdir -p "${1%/*}" && echo "$2" >>"$1" && echo "$2" >>"$LOG.written"; }
"""


class World:
    def __init__(self, root, seed):
        self.root, self.random, self.home = root, random.Random(seed), root / "home/work"
        self.paths, self.written = self.random.sample(PATHS, 7), set()
        (root / "bin").mkdir()
        for name, body in {"squeue": "exit 1", "sleep": 'exec /bin/sleep "${1/#1/0.02}"'}.items():
            (root / "bin" / name).write_text(f"#!/bin/bash\n{body}\n")
            (root / "bin" / name).chmod(0o755)
        self.home.mkdir(parents=True)
        self.inputs = self.paths[:4]
        for path in self.paths[:5]:
            self.edit(path)

    def edit(self, name, *, as_new_file=False):
        path, line = self.home / name, f"person-{len(self.written)}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if as_new_file:  # As an editor does that keeps a backup.
            with suppress(FileNotFoundError):
                path.rename(f"{path}.{line}")
        with path.open("a") as file:
            file.write(f"{line}\n")
        self.written.add(line)

    def commands(self, number):
        lines = [COMMANDS]
        for step in range(self.random.randint(1, 6)):
            path, other = (shlex.quote(f"./{name}") for name in self.random.sample(self.paths, 2))
            add = f"add {path} job{number}-{step}"
            choices = [add, add, f"destroy {path}; rm -f {path}; {add}", f"destroy {path}; : >{path}; {add}"]
            choices += [f"destroy {other}; cp -p {path} {other}", "chmod -R u+x .", f"{add}; ln -s {path} link{step}"]
            lines.append(self.random.choice(choices))
        return "\n".join([*lines, f'touch "$LOG.ran"; exit {self.random.choice([0, 0, 0, 3])}\n'])

    def run(self, number, script, kill, waits_for_commands, delay):
        log = self.root / f"job{number}"
        log.write_text(script)
        variables = {"SLURM_JOB_ID": str(number), "SLURM_JOB_NUM_NODES": "1", "SLURMD_NODENAME": "n1", "LOG": str(log)}
        variables |= {"HOME": str(self.home.parent), "PATH": f"{self.root}/bin:/usr/bin:/bin"}
        with Path(f"{log}.out").open("w") as out:
            job = subprocess.Popen(
                ["bash", log], cwd=self.home, env=variables, stdout=out, stderr=out, start_new_session=True
            )
        if kill:
            eventually(lambda: not waits_for_commands or job.poll() is not None or self.log(number, "ran"), 60, 0.002)
            time.sleep(delay)
            with suppress(ProcessLookupError):
                os.killpg(job.pid, kill)
        status = job.wait(timeout=120)
        with suppress(ProcessLookupError):  # As the scheduler does.
            os.killpg(job.pid, signal.SIGKILL)
        return status

    def log(self, number, kind):
        return [path.read_text() for path in self.root.glob(f"job{number}.{kind}")]

    def lines(self, number, kind):
        return set("".join(self.log(number, kind)).split())

    def named_on_page(self, job):
        argv = ["bash", "-c", scratch.READ, "bash", job.scheduler_id, "10", "50"]
        notes = subprocess.run(argv, env={"HOME": str(self.home.parent)}, capture_output=True, text=True, check=True)
        return [Path(record.folder) for record, _fetch in scratch.report_in(notes.stdout, job).with_leftovers]


def lines_under(*folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return {line for path in files for line in path.read_text(errors="replace").split()}


@pytest.mark.parametrize("seed", SEEDS)
def test_no_version_of_a_file_is_lost(edit, login, tmp_path, seed):
    world = World(tmp_path, seed)
    choose = world.random.choice
    ComposerSettings.objects.update_or_create(cluster=login.cluster, defaults={"scratch": f"{tmp_path}/scratch"})
    plans = {}
    for number in range(1, choose([2, 3, 4])):
        plain = [path for path in world.paths if not {"\n", "$"} & set(path)]
        inputs = choose([".", "*", shlex.join(set(plain) & set(world.inputs))])
        results = choose(["", "", shlex.join(plain[::2])])
        state = edit.block(
            "staging", f"#!/bin/bash\n{world.commands(number)}", inputs=inputs, results=results, margin=10
        )
        assert not state["errors"]
        kill = choose([None, None, signal.SIGTERM, signal.SIGKILL])
        plans[number] = (state["script"], kill, choose([True, True, False]), world.random.uniform(0, 0.15))

    with ThreadPoolExecutor() as pool:
        runs = {number: pool.submit(world.run, number, *plan) for number, plan in plans.items()}
        while not all(run.done() for run in runs.values()):
            world.edit(choose(world.paths[2:]), as_new_file=world.random.random() < 0.1)
            time.sleep(world.random.expovariate(10))

    expected, folders = set(world.written), [world.home]
    for number, run in runs.items():
        job = Job.objects.create(cluster=login.cluster, login=login, scheduler_id=str(number), state="failed")
        folders += world.named_on_page(job)
        expected |= world.lines(number, "written")
        assert run.result() in (0, 1, 3) or plans[number][1], world.log(number, "out")
    for number, (script, *_kill) in plans.items():
        has_succeeded = world.log(number, "ran") and '.ran"; exit 0' in script
        expected -= {line for line in world.lines(number, "destroyed") if has_succeeded or f"job{number}-" in line}
    assert expected - lines_under(*folders) == set()


# With --backup, mv renames twice. Another program comes in between, or else just after the one rename.
INTRUDING_MV = """#!/bin/bash
from=${*: -2:1} to=${*: -1} name=~/work/results
if [[ $* = *--backup=simple* ]]; then /bin/mv "$to" "$to${3#--suffix=}"; else /bin/mv "$@" || exit; fi
[ -e "$name" ] || echo theirs >"$name"
[[ $* != *--backup=simple* ]] || /bin/mv -f "$from" "$to"
"""


@pytest.mark.parametrize(
    ("stand_ins", "left"),
    [
        ({"mv": INTRUDING_MV}, {"": "theirs\n", ".kept-1-n1": "job\n", ".kept-1-n1-before": "old\n"}),
        (
            {"mv": '#!/bin/bash\n[[ $3 != *-before ]] || echo edited >>"$2"; exec /bin/mv "$@"'},
            {"": "old\nedited\n", ".kept-1-n1": "job\n"},
        ),
        ({"ln": "#!/bin/bash\nexit 1"}, {"": "job\n"}),
    ],
    ids=["name taken", "edited", "no hard links"],
)
def test_nothing_is_lost_at_the_moment_when_a_result_takes_its_name(edit, login, tmp_path, stand_ins, left):
    world = World(tmp_path, 0)
    (world.home / "results").write_text("old\n")
    for name, text in stand_ins.items():
        (tmp_path / "bin" / name).write_text(text)
        (tmp_path / "bin" / name).chmod(0o755)
    ComposerSettings.objects.update_or_create(cluster=login.cluster, defaults={"scratch": f"{tmp_path}/scratch"})
    script = edit.block("staging", "#!/bin/bash\necho job >results\n", inputs="results", margin=10)["script"]

    assert world.run(1, script, None, False, 0) == 0
    assert {path.name.removeprefix("results"): path.read_text() for path in world.home.glob("results*")} == left
