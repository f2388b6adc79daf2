"""The composer, for the described cluster that the demo has. Its queues and vnodes are those of the real site."""

import pytest

from clusters.models import Cluster, Node, Partition
from jobs.composer.starters import STARTERS
from jobs.models import ComposerSettings, Draft
from portal.demo.pbs_sample import describe_pbs_sample
from tests.pbs.test_script_reading import script


@pytest.fixture
def client(login, as_user):
    describe_pbs_sample()
    return as_user(login.user)


@pytest.fixture
def edit(client):
    def edit(text, action="type", target="", cluster="pbs-sample", **data):
        response = client.post(
            f"/jobs/new/{cluster}/edit/", {"script": text, "action": action, "target": target} | data
        )
        return response.json() | {"problems": response.context["editor"].problems()}

    return edit


@pytest.mark.parametrize(
    ("asked", "cause", "nearest"),
    [
        (
            "select=1:ngpus=8",
            "has 4 GPUs. The closest request that can run is select=2:ngpus=4:ncpus=20:mem=188gb, for at most 3 h",
            "select=2:ngpus=4:ncpus=20:mem=188gb",
        ),
        ("select=1:ngpus=8,walltime=10:00:00", "one vnode", "select=2:ngpus=4:ncpus=20:mem=188gb,walltime=03:00:00"),
        ("select=1:ngpus=9", "one vnode", "select=2:ngpus=4"),
        ("select=1:ncpus=30:mpiprocs=30", "20 cores", "select=2:ncpus=15:mpiprocs=15"),
        ("select=100:ncpus=1", "Even when empty", "select=40:ncpus=1"),
        (
            "select=2:ngpus=4,walltime=03:00:01",
            "in middle, where one person may run at most 4 GPUs",
            "select=2:ngpus=4,walltime=03:00:00",
        ),
        (
            "select=1:ngpus=2,walltime=100:00:00",
            "in long, where one person may run at most 1 GPU",
            "select=1:ngpus=2,walltime=72:00:00",
        ),
        ("select=1:ncpus=6,walltime=240:00:01", "No destination", "select=1:ncpus=6,walltime=72:00:00"),
        ("walltime=240:00:01", "long: over 3 d, up to 10 d", "walltime=240:00:00"),
        ("select=2:ngpus=4,place=scatter", "placed as asked", "select=2:ngpus=4,place=vscatter"),
        (
            "select=1:vnode=gpu1[0],walltime=5:00:00",
            "serves middle matches gpu1[0]",
            "select=1:vnode=gpu1[0],walltime=03:00:00",
        ),
    ],
)
def test_a_request_that_can_never_run_is_stopped_with_the_nearest_that_can(edit, asked, cause, nearest):
    [problem] = edit(script(f"-l {asked}"))["problems"]
    assert (problem["severity"], cause in problem["message"]) == ("error", True), problem["message"]
    mended = edit(script(f"-l {asked}"), "fix", problem["key"])
    assert (mended["script"], mended["problems"]) == (script(f"-l {nearest}"), [])


@pytest.mark.parametrize(
    ("walltime", "queue"),
    [
        ("03:00:00", "short"),
        ("03:00:01", "middle"),
        ("72:00:00", "middle"),
        ("72:00:01", "long"),
        ("240:00:00", "long"),
    ],
)
def test_each_boundary_of_the_route(edit, walltime, queue):
    answer = edit(script(f"-l walltime={walltime}"))
    assert (f">{queue}</strong>" in answer["landing"], answer["problems"]) == (True, [])


def test_unless_the_site_forbids_it_a_chunk_spans_its_hosts_vnodes(edit):
    ComposerSettings.objects.filter(cluster__slug="pbs-sample").delete()
    assert edit(script("-l select=1:ngpus=8"))["problems"] == []


def test_a_limit_that_names_a_person_replaces_the_general_one(edit):
    long = Partition.objects.get(name="long")
    long.limits.append({"scope": "user", "amount": "gpus", "value": 3, "user": "student", "source": ""})
    long.save()
    assert edit(script("-l select=1:ngpus=3,walltime=99:00:00"))["problems"] == []


def test_a_destination_that_shuts_the_person_out_is_passed_over(edit):
    Partition.objects.filter(name="short").update(allowed_users=["teammate"])
    assert ">middle<" in edit(script("-l select=1"))["landing"]


def test_a_queue_that_is_only_a_destination(edit):
    [problem] = edit(script("-q long"))["problems"]
    assert problem["fix"] == "Use gpuq"


def test_fields_and_sizes(edit):
    text = edit(script(""), "field", "size", size="gpuq_2")["script"]
    answer = edit(text, "field", "time_seconds", time_seconds="1m 30s")
    assert answer["script"] == script("-q gpuq|-l select=1:ngpus=2:ncpus=10:mem=94gb|-l walltime=00:01:30")
    assert (answer["values"]["size"], answer["values"]["time_seconds"]) == ("gpuq_2", "1m 30s")
    assert edit(text, "field", "name", name="Мой расчёт")["values"]["name"] == "Мой расчёт"
    assert "chunk_resources" in edit(text, "field", "chunk_resources", chunk_resources="a=b+9")["errors"]


@pytest.mark.parametrize("version", ["14.1.0", "23.06.06"])
def test_every_starter_is_free_of_problems(client, version):
    Cluster.objects.filter(slug="pbs-sample").update(version=version)
    for starter in STARTERS:
        editor = client.get("/jobs/new/", {"cluster": "pbs-sample", "starter": starter}).context["editor"]
        assert (editor.problems(), 'cd "$PBS_O_WORKDIR"' in editor.draft.script) == ([], True)


def test_a_described_cluster_takes_no_job_and_has_no_status(client, login, api):
    assert "not submit them" in client.get("/jobs/new/?cluster=pbs-sample").text
    assert client.post("/jobs/new/?cluster=pbs-sample", {"script": script("")}).status_code == 403
    assert api(login.user).post("/api/v1/jobs/", {"cluster": "pbs-sample", "script": "#!/bin/sh"}).status_code == 403
    assert client.get("/nodes/?cluster=pbs-sample").status_code == 404
    assert client.get("/api/v1/nodes/").json()["count"] == Node.objects.filter(cluster=login.cluster).count()


SLURM = """#!/bin/bash
#SBATCH -J train -p gpu --qos=short   # the fast lane
#SBATCH -N 2 --ntasks-per-node=2 -c 4 --mem=16G --gres=gpu:a100:2 -t 1-00:00:00
#SBATCH --array=1-8%2 -o logs/%x-%j.out --mail-type=END,FAIL

srun ./train $SLURM_ARRAY_TASK_ID $((SLURM_CPUS_PER_TASK - 1)) "$SLURM_NNODES"
"""


@pytest.fixture
def move(client, edit):
    def move(text, source, target):
        draft = edit(text, cluster=source)["draft"]
        editor = client.get("/jobs/new/", {"cluster": target, "move": draft}).context["editor"]
        assert Draft.objects.get(pk=draft).script == text
        return editor

    return move


def test_a_job_moves_to_pbs_and_lists_what_did_not(move):
    editor = move(SLURM, "lab", "pbs-sample")
    assert editor.reading.components[0].options == {
        **{"-N": "train", "walltime": "24:00:00", "place": "scatter", "-J": "1-8%2", "-o": "logs/", "-j": "oe"},
        **{"select": "2:ncpus=8:mpiprocs=2:ompthreads=4:mem=16gb:ngpus=2", "-m": "ea", "-q": "gpuq"},
    }
    assert 'srun ./train $PBS_ARRAY_INDEX $((NCPUS - 1)) "$SLURM_NNODES"' in editor.draft.script
    assert "# the fast lane\n" in editor.draft.script
    listed = " ".join(problem["message"] for problem in editor.problems())
    for text in (
        "--qos=short",
        "gpu:a100",
        "--output=logs/%x-%j.out",
        "--partition=gpu",
        "srun is",
        "set SLURM_NNODES",
    ):
        assert text in listed


@pytest.mark.parametrize(
    "directives",
    [
        "-N 2 --ntasks-per-node=2 -c 4 --mem=16G --gres=gpu:2 -t 90 --exclusive -J 'my run' -o out.%a -e err -a 0-6:2",
        "-n 16 -c 2 --mem-per-cpu=1G",
        "-N 1 -c 2\n#SBATCH hetjob\n#SBATCH -N 1 -c 1 --gres=gpu:1",
    ],
)
def test_there_and_back_asks_for_the_same(move, login, directives):
    text = f"#!/bin/bash\n#SBATCH {directives}\necho $SLURM_JOB_ID\n"
    back = move(move(text, "lab", "pbs-sample").draft.script, "pbs-sample", "lab")

    def asked(reading):
        apart = ("options", "lines", "first_line", "partition", "account")
        return [{name: value for name, value in vars(part).items() if name not in apart} for part in reading.components]

    assert asked(back.reading) == asked(back.context.read(text))
    assert back.draft.script.endswith("echo $SLURM_JOB_ID\n")
    assert "PBS" not in back.draft.script


def test_generated_blocks_are_written_again_for_the_other_scheduler(move, client):
    text = client.get("/jobs/new/", {"cluster": "lab", "starter": "mpi"}).context["editor"].draft.script
    moved = move(text, "lab", "pbs-sample").draft.script
    assert 'mpiexec -n "$(wc -l <"$PBS_NODEFILE")" -machinefile "$PBS_NODEFILE" "./hello-$PBS_JOBID"' in moved


def test_a_pasted_torque_script_is_converted_for_slurm_with_its_node_file(edit):
    text = "#PBS -l nodes=2:ppn=4,walltime=5:00 -v A=1\ncd $PBS_O_WORKDIR; wc -l $PBS_NODEFILE\n"
    [problem] = edit(text, cluster="lab")["problems"]
    answer = edit(text, "fix", problem["key"], cluster="lab")
    assert [answer["values"][name] for name in ("nodes", "tasks_per_node", "use-machine-file")] == [2, 4, True]
    assert answer["problems"][0]["message"] == "This could not be converted: -v A=1"


def test_nobody_elses_draft_can_be_moved(edit, people, as_user):
    draft = edit("#!/bin/bash\nsecret\n", cluster="lab")["draft"]
    assert "secret" not in as_user(people.teammate).get("/jobs/new/", {"cluster": "pbs-sample", "move": draft}).text


@pytest.mark.parametrize(
    ("text", "noted"),
    [
        ("#SBATCH -t 10\n#SBATCH hetjob\n#SBATCH -t 500 -p other", "--time=500"),
        ("#SBATCH --gres=gpu:1,gpumem:20G", "--gres=gpumem:20G"),
        ("#SBATCH -a 1-2 -o o_%3a.log", "--output=o_%3a.log"),
        ("#SBATCH -n 8 --mem=4G", "--ntasks=8"),
        ("#SBATCH -n 1\necho $((SLURM_JOB_ID % 7))", "((SLURM_JOB_ID % 7))"),
        ("#PBS -l select=1:ncpus=8:ompthreads=2", "ompthreads=2"),
        ("#PBS -l select=2,place=vscatter", "place=vscatter"),
        ("#PBS -l =4", "-l =4"),
    ],
)
def test_whatever_changes_in_a_move_is_noted(move, text, noted):
    way = ("lab", "pbs-sample") if "#SBATCH" in text else ("pbs-sample", "lab")
    assert f"# Not carried over: {noted}\n" in move(f"#!/bin/bash\n{text}\n", *way).draft.script


def test_only_the_schedulers_own_variables_are_renamed(move):
    moved = move(script("-N a", "PBS_QUEUE=x\nmake NCPUS=$NCPUS $PBS_QUEUE\n"), "pbs-sample", "lab").draft.script
    assert moved.endswith("PBS_QUEUE=x\nmake NCPUS=$SLURM_CPUS_PER_TASK $PBS_QUEUE\n")
    assert "--cpus-per-task=1" in moved


def test_a_fix_that_cannot_be_written_spoils_no_check(edit):
    assert edit(script('-l select=1:ngpus=8|-l "mem=4\rg"'))["problems"]


def test_a_sweep_of_one_value_is_no_array_and_members_share_no_file(edit):
    def sweep(values):
        return edit(
            script("-o run.log"), "block", "sweep", **{"use-sweep": "on", "sweep-variable": "V", "sweep-values": values}
        )

    assert ("-J" in sweep("0.1")["script"], sweep("0.1")["problems"]) == (False, [])
    assert [problem["fix"] for problem in sweep("a\nb")["problems"]] == ["Use run-^array_index^.log"]


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("#SBATCH -a 5", "export PBS_ARRAY_INDEX=5"),
        ("#SBATCH -D '/my data'", "cd '/my data' || exit"),
        ("#PBS -l select=1:ncpus=2:ompthreads=2", "export OMP_NUM_THREADS=2"),
    ],
)
def test_what_the_first_scheduler_did_by_itself_becomes_a_command(move, text, command):
    way = ("lab", "pbs-sample") if "#SBATCH" in text else ("pbs-sample", "lab")
    assert move(f"#!/bin/bash\n{text}\nrun\n", *way).draft.script.endswith(f"{command}\nrun\n")
