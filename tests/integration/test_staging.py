"""Work in scratch, as real Slurm jobs: no version of a file is lost, and the job's page says where each one is."""

import re

import pytest

from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.composer.starters import write_starter
from jobs.submission.services import cancel_job, requeue_job

# The job says that it has got this far, and waits for the test.
PAUSE = 'touch "$WORK/begun$SLURM_ARRAY_TASK_ID"; until [ -e "$WORK/go" ]; do sleep .1; done'
BEGUN = 'touch "$WORK/begun"'


@pytest.fixture
def stage(work):
    def submit(commands, header="", **settings):
        return work.submit(f"-t 5 -w cn01 {header}", commands, {"staging": {"margin": 10, **settings}})

    return submit


def scratch_of(lab, job, node="cn01"):
    return lab.sandbox.layout.root / f"tmp/{node}/job-{job.scheduler_id}"


def test_a_clean_run_replaces_its_input_keeps_paths_and_leaves_nothing_behind(work, lab, stage):
    work.sh("mkdir -p data/run1 real; echo one >data/run1/in.txt; echo other >in.txt; chmod 640 data/run1/in.txt")
    work.sh("echo linked >real/input; ln -s real link; echo outside >../outside")
    commands = """set -euo pipefail; export TMPDIR=$PWD/elsewhere; echo two >>data/run1/in.txt
mkdir -m 700 sub; cat link/input outside >sub/.hidden; ln -s "$PWD/sub/.hidden" latest; touch $'odd\\n\\xff'"""
    job = stage(commands, inputs="data/run1/in.txt link ~/outside")

    assert work.output(job) == ""
    assert work.sh("cat data/run1/in.txt in.txt latest").split() == ["one", "two", "other", "linked", "outside"]
    assert work.sh("stat -c %a data/run1/in.txt sub; readlink link latest") == "640\n700\nreal\nsub/.hidden"
    assert work.sh("ls -AbmI 'slurm-*'") == r"bin, data, in.txt, latest, link, odd\n\377, real, sub"
    assert not scratch_of(lab, job).exists()
    assert work.sh("ls ~/.cluster-portal/staging") == work.said_of_scratch(job) == ""


def test_a_failed_copy_fails_the_job_and_the_page_gives_a_command_that_fetches_it(work, lab, stage):
    work.sh("mkdir -m 555 results")
    job = stage("mkdir results; echo precious >results/out; echo fine >other")

    assert "Permission denied" in work.output(job, "failed")
    assert (job.exit_code, work.sh("cat other")) == (1, "fine")
    said = work.said_of_scratch(job)
    assert "Copying back failed" in said
    assert f"{scratch_of(lab, job)} on the node cn01" in said
    assert "Not copied back: results/out " in said
    work.sh(re.search("srun .*", said)[0])
    assert work.sh("cat scratch.kept-*/results/out") == "precious"


def test_results_go_through_a_linked_folder_and_take_a_shared_folders_group(work, lab, stage, member):
    other = lab.sh("root", 'id -Gn "$1" | tr " " "\\n" | grep -vx "$(id -gn "$1")" | head -1', member.unix_name)
    work.sh('mkdir elsewhere; ln -s elsewhere results; chgrp "$1" . elsewhere; chmod 2770 . elsewhere', other)
    work.output(stage("mkdir -p results new/deep; echo a | tee results/a new/deep/b c"))

    assert set(work.sh("stat -c %G elsewhere/a new/deep new/deep/b c").split()) == {other}


def test_array_tasks_that_append_to_one_file_each_keep_their_line(work, stage):
    work.sh("echo head >results.csv")
    job = stage(f"echo task$SLURM_ARRAY_TASK_ID >>results.csv; {PAUSE}", "--array=0-3", inputs="results.csv")
    work.wait_for("begun0", "begun1", "begun2", "begun3")
    work.sh("touch go")
    work.output(job, member="0")

    assert sorted(work.sh("tail -qn1 results.csv*").split()) == ["task0", "task1", "task2", "task3"]
    kept = work.sh("ls results.csv.kept-*").split()
    assert len(kept) == 3
    assert all(re.fullmatch(rf"results.csv.kept-{job.scheduler_id}_\d-cn01", name) for name in kept)
    assert all(name in work.said_of_scratch(job) for name in kept)


def test_a_job_that_ends_while_another_replaces_the_file_keeps_its_version(work, stage):
    """This mv stops once the old file has lost its name, until the other task is done."""
    work.sh("echo head >results.csv")
    slow_mv = """/bin/mv "$@" || exit; [[ $3 = *-before ]] || exit 0
touch "$WORK/between"; until [ -e "$WORK/go" ]; do sleep .1; done"""
    work.stand_in("mv", slow_mv)
    commands = f"""echo task$SLURM_ARRAY_TASK_ID >>results.csv; touch {"n" * 254}$SLURM_ARRAY_TASK_ID
after=begun; ((SLURM_ARRAY_TASK_ID == 0)) || {{ {BEGUN}; after=between; }}
until [ -e "$WORK/$after" ]; do sleep .1; done"""
    job = stage(commands, "--array=0-1", inputs="results.csv")
    work.wait_for("between")
    work.lab.eventually(lambda: not work.sh(f"squeue -h -j {job.scheduler_id}_1"))
    work.sh("touch go")
    work.output(job, member="0")

    assert work.sh("tail -qn1 results.csv*").split() == ["task0", "task1"]
    assert len(work.sh("ls nnn*").split()) == 2, "The longest names need a lock too."


def test_a_file_that_was_not_copied_in_or_was_edited_meanwhile_is_not_replaced(work, stage):
    work.sh("echo old | tee history.log untouched both")
    commands = f"chmod +x *; chmod -R u+w .; echo new | tee -a history.log >>both; {PAUSE}"
    job = stage(commands, inputs="untouched both")
    work.wait_for("begun")
    work.sh("echo edited | tee untouched >both; touch go")
    output = work.output(job)

    tag = f"kept-{job.scheduler_id}-cn01"
    assert work.sh("cat history.log untouched both").split() == ["old", "edited", "edited"]
    assert work.sh("grep '' *.kept-*").split() == [f"both.{tag}:old", f"both.{tag}:new", f"history.log.{tag}:new"]
    assert f"history.log.{tag}" in output
    assert f"history.log history.log.{tag}" in work.said_of_scratch(job)
    work.sh("rm *.kept-*")
    assert work.said_of_scratch(job) == ""


def test_the_output_says_when_a_name_to_copy_in_or_back_is_mistyped(work, stage):
    no_input, no_result = stage("echo ran", inputs="inptu"), stage("touch result", results="result reslut")

    assert work.output(no_input, "failed").endswith("Copying in failed, so nothing was run.\n")
    assert re.fullmatch(r"These are to be copied back, but are not in cn01:\S+: \./reslut\n", work.output(no_result))


def test_the_jobs_own_output_is_not_staged(work, stage):
    job = stage("echo before; ls; chmod -R u+w .; touch *; echo after", "-o log -e errors", inputs=".")
    assert work.output(job) == "before\nbin\nafter\n"


@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_a_half_written_checkpoint_does_not_replace_the_good_one(work, stage, member, ending):
    work.sh("echo good >checkpoint")
    rest = "exit 3" if ending == "failed" else "trap 'exit 0' TERM; sleep 300 & wait"
    job = stage(f"echo half >checkpoint; echo new >log; {BEGUN}; {rest}", inputs="checkpoint")
    if ending == "cancelled":
        work.wait_for("begun")
        cancel_job(job, member.user)
    work.output(job, ending)
    work.wait_for("log", f"checkpoint.kept-{job.scheduler_id}-cn01")

    assert work.sh("cat checkpoint checkpoint.kept-* log").split() == ["good", "half", "new"]
    assert ending == "cancelled" or job.exit_code == 3


@pytest.mark.parametrize(
    ("settings", "is_kept"),
    [
        ({"results": "result.txt"}, True),
        ({"results": "result.txt", "discard": "on"}, False),
        ({"results": "result.txt reslut", "discard": "on"}, True),
    ],
)
def test_what_is_not_copied_back_stays_unless_it_is_discarded(work, lab, stage, settings, is_kept):
    job = stage("echo result >result.txt; echo model >model.pt", **settings)
    work.output(job)

    assert work.sh("cat result.txt model.pt 2>/dev/null; true") == "result"
    assert scratch_of(lab, job).exists() == is_kept
    assert ("Not copied back: model.pt " in work.said_of_scratch(job)) == is_kept


def test_a_named_link_brings_what_it_points_to(work, stage):
    work.output(stage("echo five >ckpt-5.pt; ln -s ckpt-5.pt best.pt", results="best.pt", discard="on"))
    assert work.sh("cat best.pt") == "five"


def test_a_link_never_leads_to_the_version_that_was_not_replaced(work, stage):
    work.sh("echo old | tee model.pt >input; ln input snapshot")
    commands = "echo new | tee model.pt other.pt >input; ln -s model.pt a; ln -s a z; ln -s other.pt latest"
    work.output(stage(commands, inputs="input"))

    assert work.sh("cat a z latest input").split() == ["new"] * 4
    assert work.sh("cat model.pt snapshot; readlink latest").split() == ["old", "old", "other.pt"]


def test_a_link_from_home_into_scratch_is_not_taken_for_a_copy(work, lab, stage):
    job = stage('echo result >log; ln -s "$PWD/log" "$WORK/log"')
    work.output(job)

    assert not scratch_of(lab, job).exists()
    assert work.sh("cat log.kept-*") == "result"


def test_nothing_is_copied_back_through_a_link_into_scratch(work, lab, stage):
    job = stage('mkdir out; echo result >out/log; ln -s "$PWD/out" "$WORK/out"')

    assert "leads back into scratch" in work.output(job, "failed")
    assert "Not copied back: out/log " in work.said_of_scratch(job)
    assert work.sh('cat "$1/out/log"', str(scratch_of(lab, job))) == "result"


def test_a_job_may_clear_its_scratch_of_hidden_files(work, stage):
    assert work.output(stage("find . -mindepth 1 -delete; echo built >result")) == ""
    assert work.sh("cat result") == "built"


@pytest.mark.parametrize(
    "commands",
    ["trap 'echo done >result' EXIT; exit 3", "exec sh -c 'echo done >result; exit 3'"],
)
def test_a_scripts_own_trap_or_exec_does_not_skip_the_copy(work, stage, commands):
    job = stage(commands)
    assert (work.output(job, "failed"), job.exit_code, work.sh("cat result")) == ("", 3, "done")


def test_a_job_that_outlasts_its_grace_has_a_copy_at_home_and_names_its_scratch(work, lab, stage, member):
    job = stage(f"trap '' TERM; echo early >result; {BEGUN}; sleep 300")
    work.wait_for("begun")
    cancel_job(job, member.user)
    work.output(job, "cancelled")
    lab.eventually(lambda: not lab.as_admin(f"squeue -h -j {job.scheduler_id}"))

    said = work.said_of_scratch(job)
    assert "killed before it had finished" in said
    assert f"{scratch_of(lab, job)} on the node cn01" in said
    assert f"result.kept-{job.scheduler_id}-cn01" in said
    assert work.sh("cat result.kept-*") == "early"


@pytest.mark.parametrize(
    ("header", "ending"),
    [("-w cn01,cn02", "cancelled"), ("-w cn01,cn02", "failed"), ("-w cn01\n#SBATCH hetjob\n#SBATCH -p gpu", "failed")],
)
def test_every_node_gets_the_inputs_and_sends_its_results_home(work, lab, member, header, ending):
    work.sh("echo data >'in put.txt'")
    commands = f"""there() {{ cd "${{scratch/cn01/$SLURMD_NODENAME}}" && cp in* "result-$SLURMD_NODENAME"; }}
export scratch=$PWD; on_every_node there; {BEGUN}; {"exit 3" if ending == "failed" else "sleep 300"}"""
    job = work.submit(header, commands, {"staging": {"inputs": "in*.txt", "margin": 10}})
    if ending == "cancelled":
        work.wait_for("begun")
        cancel_job(job, member.user)
    work.output(job, ending)

    lab.eventually(lambda: not list(lab.sandbox.layout.root.glob(f"tmp/*/job-{job.scheduler_id}")))
    assert work.sh("cat result-*") == "data\ndata"


def test_a_job_that_runs_out_of_time_copies_back_before_and_at_its_limit(work, lab, stage):
    work.sh("echo good >state")
    commands = "echo first | tee state >log; trap 'echo last >state; exit' TERM; sleep 300 & wait"
    # Slurm's least limit is a minute, so the job's clock is put on.
    work.stand_in("squeue", 'echo "$SLURM_JOB_ID $SLURM_JOB_ID 0 $(($(date +%s) + 4))"')
    job = stage(commands, inputs="state")
    work.wait_for(f"state.kept-{job.scheduler_id}-cn01", f"log.kept-{job.scheduler_id}-cn01")
    lab.as_admin(f"scontrol update job={job.scheduler_id} EndTime=now+1")
    work.output(job, "timeout")
    work.wait_for("log")

    lab.eventually(lambda: not scratch_of(lab, job).exists())
    assert work.sh("cat log state state.kept-*").split() == ["first", "good", "last", "first"]


def test_a_requeued_job_gets_its_checkpoint_back_on_any_node(work, lab, member):
    """The starter requeues itself when it is signalled. Its checkpoint is neither copied in nor named as a result."""
    starter = write_starter(Composer(ComposerContext(member)), "checkpoint").replace("STEPS=5", "STEPS=300")
    starter = starter.replace("  while ((step <", '  ((step == 0)) || STEPS=0; touch "$WORK/begun"\n  while ((step <')
    job = work.start(starter, {"staging": {"results": "model", "discard": "on", "margin": 10}})
    work.wait_for("begun")
    node = lab.as_admin(f"squeue -h -j {job.scheduler_id} -o %N")
    lab.as_admin(f"scontrol update node={node} state=drain reason=test; sleep 1")
    try:
        work.sh(f"scancel --batch --signal=USR1 {job.scheduler_id}")
        lab.eventually(lambda: lab.as_admin(f"squeue -h -j {job.scheduler_id} -o %t") == "PD")
        lab.as_admin(f"scontrol update job={job.scheduler_id} StartTime=now")
        output = work.output(job)
    finally:
        lab.as_admin(f"scontrol update node={node} state=resume")

    assert re.search(r"Starting at step 0\nSaved step ([1-9]\d*)\n.*Starting at step \1\n", output, re.DOTALL), output


def test_a_requeued_job_continues_from_its_changed_input_and_replaces_it_only_at_the_end(work, lab, stage, member):
    work.sh("echo 0 >state")
    commands = f'echo run >>state; [ "$SLURM_RESTART_COUNT" ] || {{ {BEGUN}; sleep 300; }}'
    job = stage(commands, "--requeue", inputs="state")
    work.wait_for("begun")
    requeue_job(lab.until(job, "running", "follow"), member.user)
    lab.run("follow")
    work.wait_for(f"state.kept-{job.scheduler_id}-cn01")
    assert work.sh("cat state") == "0"
    work.output(job)

    assert work.sh("cat state").split() == ["0", "run", "run"]


def test_a_requeued_job_keeps_a_version_that_its_last_run_could_not_send(work, lab, stage, member):
    """The first run's early copy is older than its last version, but then looks newer."""
    commands = f"""[ "$SLURM_RESTART_COUNT" ] && exit
echo early >state; trap '' TERM; {BEGUN}
until [ -e "$WORK"/state.kept-* ]; do sleep .1; done; echo unsent >state; touch "$WORK"/state.kept-*; sleep 300"""
    job = stage(commands, "--requeue")
    work.wait_for("begun")
    requeue_job(lab.until(job, "running", "follow"), member.user)
    lab.run("follow")
    work.output(job)

    assert set(work.sh("cat state*").split()) == {"early", "unsent"}


@pytest.mark.parametrize("inputs", [".", "*"])
def test_a_whole_home_is_copied_in_only_when_that_was_allowed(work, lab, member, inputs):
    def run(state, **allowed):
        script = work.with_blocks("#!/bin/bash\nls -d *x\n", {"staging": {"inputs": inputs, "margin": 10, **allowed}})
        return work.output(lab.start(member, script), state)

    assert run("failed") == ". is your whole home. Name what to copy in.\nCopying in failed, so nothing was run.\n"
    assert run("completed", whole_home="on").endswith(" x\n")


def test_leftovers_in_a_scratch_that_the_cluster_deletes_go_to_the_home(work, lab, stage):
    settings = ComposerContext(work.member).settings
    settings.scratch = f"{lab.sandbox.layout.root}/tmp/cn01/slurm.$SLURM_JOB_ID"
    settings.save()
    job = stage("echo model >model.pt", results="result.txt")
    work.output(job)

    assert work.sh("cat ~/scratch.kept-*/model.pt") == "model"
    assert f"now in your home directory: {work.sh('echo ~/scratch.kept-*')}" in work.said_of_scratch(job)


@pytest.mark.parametrize("reach", ["--batch", "--full"])
def test_a_signal_reaches_the_scripts_own_trap_once(work, stage, reach):
    commands = f"trap 'echo signalled' USR1; {PAUSE.replace('sleep .1', 'read -t .1 <> <(:)')}; nothing-here"
    job = stage(commands)
    work.wait_for("begun")
    work.sh(f"scancel {reach} --signal=USR1 {job.scheduler_id}")
    work.sh("until grep -q . slurm-*; do sleep .1; done; sleep .5; touch go")
    signalled, error = work.output(job, "failed").splitlines()

    line = job.submission.script.split("\n").index(commands) + 1
    assert (signalled, job.exit_code) == ("signalled", 127)
    assert error.endswith(f"line {line}: nothing-here: command not found")
