import pytest

from clusters.schedulers.slurm import Slurm
from clusters.schedulers.slurm.releases import is_at_least
from tests.integration.conftest import new_name
from tests.integration.test_script_oracle import version_of


@pytest.fixture
def edit(lab, member, as_user):
    lab.run("poll")
    client = as_user(member.user)

    def edit(options, action="check", target="", **data):
        script = f"#!/bin/bash\n#SBATCH {options}\n"
        return client.post(
            "/jobs/new/sandbox/edit/", {"script": script, "action": action, "target": target} | data
        ).context["editor"]

    return edit


def test_missing_folders_are_named_and_made_in_one_click(edit, lab, member):
    folder = f"~/{new_name()}"
    for line in (0,) if is_at_least(version_of(lab.sandbox), (23, 2)) else (0, 2):
        problem = edit("-J run -o logs/%x/%j.out", folder=folder).problems()[0]
        assert (problem["line"], problem["fix"]) == (line, "Create the folder")
        editor = edit("-J run -o logs/%x/%j.out", "fix", problem["key"], folder=folder)

    assert editor.outlook.accepted
    job = editor.submit(despite_errors=False)
    lab.send()
    lab.until(job, "completed", "follow")
    assert lab.sh(member.name, f"ls {folder}/logs") == "run"


@pytest.mark.parametrize("pattern", ["new/deep/%j.out", "new/%j/out", "file/%j.out", "/usr/new/%j/out"])
def test_an_output_folder_is_a_problem_only_if_the_job_fails_for_it(edit, lab, member, pattern):
    folder = lab.sh(member.name, f"mkdir {(name := new_name())}; cd {name}; touch file; pwd")
    editor = edit(f"-o {pattern}", folder=folder)
    fails = lab.sandbox.run(member.name, "sbatch", "--wait", "-D", folder, "-o", pattern, "--wrap=true").returncode
    assert bool(editor.problems()) == bool(fails)


def test_the_dry_run_gives_an_estimate_and_the_partitions_with_room(edit):
    outlook = edit("-c 4").outlook
    assert (outlook.accepted, outlook.starts_at is not None, outlook.roomy_partitions) == (True, True, ("gpu",))
    assert edit("-t 36:00:00").outlook.roomy_partitions == ()


def test_what_only_the_scheduler_knows_comes_in_its_words(edit):
    assert "Invalid license" in edit("-L matlab").problems()[0]["message"]


def test_a_lack_of_nodes_is_final_unless_the_partition_autoscales(edit, lab):
    lab.as_admin("scontrol create partition=compute")
    try:
        lab.run("poll")
        assert edit("-p compute -N 2").has_errors
        lab.cluster.autoscaling.create(partition="compute")
        editor = edit("-p compute -N 2")
    finally:
        lab.as_admin("scontrol delete partition=compute")
    assert (editor.has_errors, "created for pending jobs" in editor.problems()[0]["message"]) == (False, True)


def test_a_script_opened_on_the_cluster_keeps_its_name_and_folder(edit, lab, member):
    lab.sh(member.name, "mkdir -p old; printf '#!/bin/sh\\r\\ntrue\\r\\n' >'old/my run.sh'; mkfifo old/pipe")
    editor = edit("-t 5", "open", "~/old/my run.sh")
    assert (editor.draft.script, editor.converted) == ("#!/bin/sh\ntrue\n", True)

    job = editor.submit(despite_errors=False)
    lab.send()
    lab.until(job, "completed", "follow")
    assert (job.name, job.directory.endswith("/old")) == ("my run.sh", True)
    assert "not a file" in edit("-t 5", "open", "~/old/pipe").errors[""]
    assert "1 MiB" in edit("-t 5", "open", "/bin/bash").errors[""]


def test_a_job_that_only_needs_a_drained_node_is_not_called_refused(edit, lab):
    lab.as_admin("scontrol update nodename=gpu01 state=drain reason=fan")
    try:
        editor = edit("-p gpu --gres=gpu:a100:1")
        assert (editor.has_errors, "reserved: gpu01." in editor.problems()[0]["message"]) == (False, True)
        assert edit("-p gpu --gres=gpu:a100:9").has_errors
        job = editor.submit(despite_errors=False)
        lab.send()
        lab.until(job, "pending", "follow")
    finally:
        lab.as_admin("scontrol update nodename=gpu01 state=resume")


def test_a_node_that_comes_back_during_the_check_is_no_refusal(edit, lab, monkeypatch):
    def resumed_first(scheduler, nodes=Slurm.nodes):
        lab.as_admin("scontrol update nodename=gpu01 state=resume")
        lab.eventually(lambda: lab.as_admin("sinfo -h -n gpu01 -p gpu -o %t") == "idle")
        return nodes(scheduler)

    lab.as_admin("scontrol update nodename=gpu01 state=drain reason=fan")
    monkeypatch.setattr(Slurm, "nodes", resumed_first)
    assert edit("-p gpu --gres=gpu:a100:1").outlook.accepted


def test_a_job_whose_reservation_has_not_begun_is_not_called_refused(edit, lab, member):
    lab.as_admin(f"scontrol create reservation=later start=now+1days duration=60 nodes=cn01 users={member.unix_name}")
    try:
        lab.run("catalog")
        editor = edit("--reservation=later -t 5")
        assert (editor.has_errors, "has not begun" in editor.problems()[0]["message"]) == (False, True)
    finally:
        lab.as_admin("scontrol delete reservation=later")
