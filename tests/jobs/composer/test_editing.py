import subprocess

import pytest

from accounts.models import Membership
from clusters.models import Node
from jobs.composer.blocks.helpers import AT_EXIT
from jobs.composer.sizes import propose, refresh_proposals
from jobs.models import ComposerSettings, Job, Size
from jobs.submission import script_text
from tests.jobs.composer.conftest import SCRIPT
from tests.support import HOSTILE


def directives(state):
    return [line[8:] for line in state["script"].splitlines() if line.startswith("#SBATCH")]


@pytest.mark.parametrize(
    ("name", "typed", "directive", "shown"),
    [
        ("time_seconds", "90", "--time=01:30:00", "1h 30m"),
        ("memory_mib", "1.5 GB", "--mem=1536M", "1536M"),
        ("qos", "short", "--qos=short", "short"),
        ("reservation", "course", "--reservation=course", "course"),
        ("constraint", "ib&skylake", "--constraint=ib&skylake", "ib&skylake"),
        ("node_list", "cn[01-02]", "--nodelist=cn[01-02]", "cn[01-02]"),
        ("exclusive", "on", "--exclusive", True),
        ("stdout", "my logs/%j.out", '--output="my logs/%j.out"', "my logs/%j.out"),
        ("directory", "/work", "--chdir=/work", "/work"),
    ],
)
def test_a_field_adds_one_line_and_emptying_it_gives_the_script_back(edit, name, typed, directive, shown):
    state = edit.field(name, typed)
    assert state["script"] == SCRIPT.replace("this\n", f"this\n#SBATCH {directive}\n")
    assert edit(state["script"])["values"][name] == shown
    assert edit.field(name, "", state["script"])["script"] == SCRIPT


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("partition", "nope", "“nope” is not one that you may use"),
        ("partition", "astro", "not one that you may use"),
        ("reservation", "maint", "not one that you may use"),
        ("name", "a\n#SBATCH --account=astro", "one line"),
        ("time_seconds", "1:30", "such as 30m"),
        ("memory_mib", "16", "with its unit"),
        ("throttle", "2", "indices first"),
    ],
)
def test_a_bad_value_is_explained_at_its_field_and_changes_nothing(edit, name, typed, message):
    state = edit.field(name, typed)
    assert (state["script"], message in state["errors"][name]) == (SCRIPT, True)


def test_a_projects_partition_brings_its_account(edit, login, astro):
    Membership.objects.create(project=astro, user=login.user, state="active")
    assert directives(edit.field("partition", "astro"))[1:] == ["--partition=astro", "--account=astro"]


def test_the_throttle_and_the_indices_share_a_directive(edit):
    script = edit.field("throttle", "2", edit.field("array", "1-9")["script"])["script"]
    assert directives(edit.field("array", "0-20:5", script))[-1] == "--array=0-20:5%2"


def test_picking_dependencies_keeps_those_that_the_form_does_not_list(edit, login):
    Job.objects.create(cluster=login.cluster, login=login, scheduler_id="12", state="running")
    script = "#!/bin/sh\n#SBATCH -d afterok:7,singleton\n"
    assert directives(edit.field("after_jobs", ["12"], script, after="afterany")) == ["-d afterany:7:12,singleton"]


def test_a_size_stays_in_the_script_and_gains_a_block_that_yields_to_the_scripts_own_lines(edit):
    pasted = "#!/bin/bash\n#YBATCH -r gpu_2\n#SBATCH --ntasks-per-node=2\n./train\n"
    state = edit(pasted, "paste")
    assert state["script"].startswith("#!/bin/bash\n#YBATCH -r gpu_2\n# >>> cluster-portal size")
    assert directives(state)[:4] == ["--partition=gpu", "--gres=gpu:a100:2", "--cpus-per-task=8", "--mem=32G"]
    assert (state["values"]["size"], state["problems"]) == ("gpu_2", [])

    state = edit.field("memory_mib", "4G", state["script"])
    assert [line for line in directives(state) if "mem" in line] == ["--mem=4G"]
    assert (
        edit.field("size", "", state["script"])["script"]
        == "#!/bin/bash\n#SBATCH --ntasks-per-node=2\n#SBATCH --mem=4G\n./train\n"
    )


def test_picking_a_size_replaces_the_resources_that_it_sets(edit):
    state = edit.field("size", "gpu_1", "#!/bin/bash\n#SBATCH -p batch -c 2 -t 5\n")
    assert directives(state) == ["-t 5", "--partition=gpu", "--gres=gpu:a100:1", "--cpus-per-task=8", "--mem=16G"]


def test_sizes_are_each_kind_of_nodes_fair_share():
    nodes = [
        Node(partitions=["dgx-a100"], gpus={"a100": 8}, cpus=128, memory_mib=8000),
        Node(partitions=["titanrtx"], gpus={"": 1}, cpus=12, memory_mib=600),
        Node(partitions=["mixed"], gpus={"v100": 2, "t4": 1}, cpus=30, memory_mib=300),
    ]
    sizes = {size["name"]: (size["gpus"], size["cpus"], size["memory_mib"]) for size in propose(nodes)}
    assert list(sizes) == ["dgx-a100_1", "dgx-a100_2", "dgx-a100_4", "dgx-a100_8", "t4", "v100_1", "v100_2", "titanrtx"]
    assert (sizes["dgx-a100_2"], sizes["v100_2"], sizes["titanrtx"]) == ((2, 32, 2000), (2, 20, 200), (1, 12, 600))


def test_an_administrators_edit_and_a_sites_table_override_the_proposals(edit, login, people, as_user):
    size = Size.objects.get(name="gpu_1")
    fields = {
        "cluster": login.cluster.pk,
        "name": "gpu_1",
        "partition": "gpu",
        "gpus": 1,
        "memory_mib": "9M",
        "is_offered": "on",
    }
    as_user(people.admin).post(f"/console/site/sizes/{size.pk}/", fields | {"cpus": 3})
    refresh_proposals(login.cluster)
    assert list(Size.objects.order_by("name").values_list("cpus", flat=True)) == [3, 16, 32]

    ComposerSettings.objects.create(cluster=login.cluster, propose_sizes=False)
    refresh_proposals(login.cluster)
    assert Size.objects.get().name == "gpu_1"


def test_cards_show_what_is_free_and_the_gpus_memory(edit, login):
    ComposerSettings.objects.create(cluster=login.cluster, gpu_memory_gb={"a100": 80})
    Node.objects.filter(name="gpu01").update(gpus_used={"a100": 1})
    cards = edit.client.get("/jobs/new/").context["cards"]
    assert [(card.free, card.gpu_memory_gb) for card in cards] == [(3, 80), (1, 80), (0, 80)]


BLOCKS = {
    "modules": {"names": "gcc/12 'my module'"},
    "conda": {"environment": HOSTILE, "installation": "~/mini forge"},
    "virtualenv": {"path": HOSTILE},
    "guix": {"packages": "python '$(id)'"},
    "apptainer": {"image": HOSTILE, "command": "ls | wc", "gpus": True},
    "sweep": {"variable": "RATE", "values": f"0.1\n{HOSTILE}\n'"},
    "staging": {"inputs": "data 'a b'/*.in", "results": "out*", "margin": 60},
    "machine-file": {},
}


@pytest.mark.parametrize("name", BLOCKS)
def test_a_block_is_sound_bash_fills_its_form_again_and_leaves_without_a_trace(edit, name):
    script = edit.block(name, **BLOCKS[name])["script"]
    state = edit(script)

    assert subprocess.run(["bash", "-n"], input=script, text=True).returncode == 0
    assert {field: state["values"][f"{name}-{field}"] for field in BLOCKS[name]} == BLOCKS[name]
    assert (state["values"][f"use-{name}"], state["problems"]) == (True, [])
    assert edit.block(name, script, use="")["script"] == SCRIPT


def test_blocks_stand_in_one_order_however_they_were_added(edit):
    scripts = []
    for names in (list(BLOCKS), list(BLOCKS)[::-1]):
        scripts.append(SCRIPT)
        for name in names:
            scripts[-1] = edit.block(name, scripts[-1], **BLOCKS[name])["script"]
    assert scripts[0] == scripts[1]


def test_a_block_edited_by_hand_is_never_written_over(edit):
    script = edit.block("modules", names="gcc")["script"].replace("module load", "module purge; module load")
    for state in (edit.block("modules", script, names="other"), edit.block("modules", script, use="")):
        assert (state["script"], state["edited"]) == (script, ["modules"])


def test_mpirun_brings_a_machine_file_and_srun_follows_the_components(edit):
    assert edit.block("mpi", program="./a", launcher="mpirun")["values"]["use-machine-file"]
    state = edit(edit.block("mpi", program="./a", launcher="srun")["script"], "add-component")
    assert (state["component"], "srun --het-group=0-1 ./a\n" in state["script"]) == (1, True)


def test_a_size_block_whose_line_was_deleted_stays_when_another_field_changes(edit):
    script = edit.field("size", "gpu_1")["script"].replace("#YBATCH -r gpu_1\n", "")
    assert edit.field("name", "other", script)["script"] == script.replace("-J run", "-J other")


def test_a_directive_that_is_moved_up_stays_out_of_the_size_block(edit):
    script = edit.field("size", "gpu_1")["script"] + "#SBATCH -t 5\n"
    script = edit(script, "fix", edit(script)["problems"][0]["key"])["script"]
    assert directives(edit.field("size", "gpu_2", script)).count("--partition=gpu") == 1


def test_a_change_that_could_not_take_effect_is_refused(edit):
    assert (
        "#PBS line"
        in edit.field("time_seconds", "2h", "#!/bin/sh\n#PBS -l walltime=1:00:00\n")["errors"]["time_seconds"]
    )
    with_mpirun = edit.block("mpi", program="./a", launcher="mpirun")["script"]
    assert edit.block("machine-file", with_mpirun, use="")["script"] == with_mpirun

    odd = '#!/bin/sh\n#SBATCH -o "a\rb$USER"\n'
    assert edit(odd, "fix", edit(odd)["problems"][0]["key"])["script"] == script_text.for_textarea(odd)


def test_a_marker_with_odd_settings_still_gives_json(edit):
    script = '#!/bin/bash\n# >>> cluster-portal modules {"names": NaN, "x": [1e999]}\n# <<< cluster-portal modules 0\n'
    assert edit(script)["values"]["modules-names"] == "NaN"


def test_changing_a_sizes_gpu_count_keeps_its_model(edit):
    assert "--gres=gpu:a100:1" in directives(edit.field("gpus_per_node", "1", edit.field("size", "gpu_2")["script"]))


def test_a_throttle_typed_before_the_indices_is_applied_with_them(edit):
    assert directives(edit.field("array", "1-9", throttle="2"))[-1] == "--array=1-9%2"


def test_an_array_that_does_not_match_its_sweep_is_pointed_out(edit):
    script = edit.block("sweep", variable="V", values="a\nb\nc")["script"]
    assert edit.field("array", "1-5", script)["problems"][0]["fix"] == "Use 0-2"


def test_exit_steps_run_once_though_a_background_process_is_killed_as_it_starts():
    script = AT_EXIT + "at_exit 'kill $child; echo once'\n{ :; } & child=$!; disown\n"
    assert {subprocess.run(["bash", "-c", script], capture_output=True).stdout for _ in range(30)} == {b"once\n"}


@pytest.mark.parametrize("commands", ["sed 's/\r$//' a\n", "printf 'a\r\rb'\n", "ls\necho a\r"])
def test_a_carriage_return_that_ends_no_line_comes_back_from_a_browser(commands):
    shown = script_text.for_textarea(f"#!/bin/sh\n{commands}")
    assert "\r" not in shown
    assert script_text.encode(shown) == f"#!/bin/sh\n{commands}".encode()
