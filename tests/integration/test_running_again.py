"""A job that is run again is the same job, on the real Slurm."""

from contextlib import contextmanager
from datetime import timedelta

import pytest

from jobs.models import Draft, Job
from jobs.tracking import measuring
from tests.again import Composing, Person
from tests.support import HOSTILE

RUN = """#!/bin/bash
#SBATCH -c 1 -t 5
echo "cores=$SLURM_CPUS_PER_TASK gpus=$SLURM_GPUS_ON_NODE seed=$SEED in ${PWD##*/}:" "${@/#/+}"
"""
SHARD = (
    "srun bash -c 'echo \"shard $SLURM_ARRAY_TASK_ID of $SLURM_ARRAY_TASK_COUNT,\" $SLURM_ARRAY_TASK_{MIN,MAX,STEP}'"
)


@pytest.fixture
def me(lab, member, as_user):
    person = Person(lab, member, as_user(member.user))
    person.types(f"mkdir -p {member.name}")
    return person


@contextmanager
def configured(lab, lines):
    try:
        with lab.rewritten(lab.sandbox.layout.root / "etc/slurm.conf", lambda text: f"{text}\n{lines}"):
            lab.as_admin("scontrol reconfigure")
            yield
    finally:
        lab.as_admin("scontrol reconfigure")


def test_options_variables_and_arguments_come_back_with_the_script_as_it_was(lab, me):
    first = me.submits("sbatch -p gpu --gres=gpu:1 -c 4 --export=ALL,SEED=7 run.sh a.csv --fast", run_sh=RUN)
    me.types("echo 'echo today' >>run.sh")
    page = me.opens(first)

    assert "--partition=gpu --gres=gpu:1 --cpus-per-task=4 --export=ALL,SEED=7" in page.found
    for doubt in ("run.sh` has changed since", "a word of its own: `a.csv --fast", "your shell were not recorded"):
        assert doubt in page.doubts
    assert "confirm it" in page.submit(anyway="")
    second = page.confirm().run()
    assert lab.output(first).startswith("cores=4 gpus=1 seed=7")
    assert (lab.output(second), second.name, second.partition) == (lab.output(first), "run.sh", "gpu")


LINES = [
    """sbatch --wrap 'echo "a  b" $SLURM_CPUS_PER_TASK -n 3; echo "#" $0 | wc -w' -c 2""",
    "sbatch -J 'my job' -D $USER run.sh x",
    "cp run.sh \"$USER/a b.sh\"; cd $USER; sbatch -c2 'a b.sh' c",
    "sbatch -c 3 <run.sh",
    "SBATCH_PARTITION=gpu SBATCH_TIMELIMIT=7 sbatch run.sh",
    "sbatch run.py 7",
]
PYTHON = """#!/usr/bin/env python3
#SBATCH -c 2
import os, sys
print(sys.argv[1:], "Others can plant modules:", bool(os.stat(sys.path[0]).st_mode & 0o002))
"""


def test_however_it_was_submitted_it_does_the_same_again(lab, me):
    def facts(job):
        return job.name, job.cpus, job.partition, job.time_limit, job.directory, lab.output(job)

    me.types("true", run_sh=RUN, run_py=PYTHON)
    for line, first in {line: me.submits(line) for line in LINES}.items():
        assert lab.output(first)
        assert facts(me.opens(first).confirm().run()) == facts(first), line


def test_a_wrapped_command_is_shown_to_its_owner_and_stays_text(lab, me):
    job = me.submits('sbatch -H --wrap "echo one\ntouch two # $(cat text)"', "held", text=HOSTILE)
    assert f"/jobs/{job.pk}/command/" in me.client.get(job.get_absolute_url()).text
    shown = me.client.get(f"/jobs/{job.pk}/command/").text
    assert ("echo one\ntouch two" in shown, "<img" in shown) == (True, False)

    lines = me.opens(job, "Clone").editor.text.splitlines()
    assert [line for line in lines if line and line[0] != "#"] == ["echo one", f"touch two # {HOSTILE}"]


def test_srun_becomes_a_batch_job_and_an_interactive_shell_becomes_nothing(lab, me):
    first = me.submits("srun -n 2 -c 2 --label printenv SLURM_CPUS_PER_TASK")
    shell = me.submits("srun bash </dev/null")
    assert sorted(lab.output(me.opens(first).confirm().run()).splitlines()) == ["0: 2", "1: 2"]

    page = me.opens(shell)
    assert ("interactive" in page.editor.failure, page.editor.text) == (True, "")
    assert page.submit(anyway="") == "The script is empty."


def test_once_slurm_has_no_copy_the_file_is_used_and_its_changes_are_told(lab, me):
    me.types("cp same.sh edited.sh; cp same.sh gone.sh; sleep 1", same_sh=RUN)
    with configured(lab, "MinJobAge=2"):
        jobs = [me.submits(f"sbatch -c 2 {name}.sh x") for name in ("same", "edited", "gone")]
        wrapped = me.submits("sbatch --wrap 'echo a -c 2'")
        lab.eventually(lambda: not me.types(f"squeue -h -t all -u $USER -o %i | grep -x {wrapped.scheduler_id}; true"))
    me.types("echo date >>edited.sh; rm gone.sh")
    same, edited, gone = map(me.opens, jobs)

    assert ("same.sh`, which has not changed" in same.found, same.asked.cpus_per_task) == (True, 2)
    assert "edited.sh` has changed since" in edited.doubts
    assert ("gone.sh is gone" in gone.editor.failure, gone.editor.text) == (True, "")
    assert "may have been options of sbatch: `-c 2" in me.opens(wrapped).doubts


def test_where_the_site_stores_the_environment_inherited_variables_come_back_without_secrets(lab, me):
    with configured(lab, "AccountingStoreFlags=job_script,job_env"):
        first = me.submits("export SEED='4  $(x)' HF_TOKEN=hush; sbatch run.sh", run_sh=RUN)
        page = lab.eventually(lambda: "SEED" in (page := me.opens(first)).found and page)
    assert ("HF_TOKEN" in page.doubts, "hush" in page.editor.text) == (True, False)
    assert lab.output(page.confirm().run()) == lab.output(first)
    assert "seed=4  $(x)" in lab.output(first)


def test_an_inherited_variable_does_not_hide_the_gpu_that_the_job_is_given(lab, me):
    body = '#!/bin/bash\necho "gpu=$CUDA_VISIBLE_DEVICES"\n'
    with configured(lab, "AccountingStoreFlags=job_script,job_env"):
        first = me.submits("export CUDA_VISIBLE_DEVICES=7 SEED=4; sbatch -p gpu --gres=gpu:1 run.sh", run_sh=body)
        page = lab.eventually(lambda: "SEED" in (page := me.opens(first)).found and page)
    assert "CUDA_VISIBLE_DEVICES" in page.doubts
    assert lab.output(page.confirm().run()) == lab.output(first) == "gpu=0\n"


def test_a_heterogeneous_job_keeps_each_components_options(lab, me):
    first = me.submits("sbatch -c 2 : -p gpu -c 3 run.sh", run_sh=RUN)
    second = me.opens(first).confirm().run()
    assert [(part.partition, part.cpus) for part in second.members()] == [("batch", 2), ("gpu", 3)]


def test_rerun_tasks_see_the_first_runs_bounds_however_often_they_are_rerun(lab, me):
    body = f"#!/bin/bash\n{SHARD}\nexit $((SLURM_ARRAY_TASK_ID == 3))\n"
    job = first = me.submits("sbatch --array=1-7:2 run.sh", "failed", run_sh=body)
    for _ in range(2):
        job = me.opens(job, "Rerun the failed tasks").confirm().run("failed")
        assert [task.member for task in job.members()] == ["3"]
        assert lab.output(job, member="3") == lab.output(first, member="3") == "shard 3 of 4, 1 7 2\n"


def test_one_button_reruns_only_the_tasks_that_timed_out_with_more_time(lab, me):
    body = "#SBATCH -a 0-2 -t 1\ncase $SLURM_ARRAY_TASK_ID in 1) exit 1 ;; 2) [ -e $USER/go ] || sleep 300 ;; esac"
    job = lab.submit(me.login, body)
    lab.eventually(lambda: lab.run("follow") or [task.state for task in job.members()][2:] == ["running"])
    lab.as_admin(f"scontrol update job={job.scheduler_id}_2 EndTime=now+2")
    lab.eventually(lambda: lab.run("follow") or Job.objects.get(pk=job.pk).is_final)
    me.types("touch $USER/go")

    both = me.opens(job, "Rerun all failed tasks, with more time").asked
    assert (both.array, both.time_seconds) == ("1-2", 120)
    second = me.opens(job, "Rerun the tasks that timed out, with more time").run()
    assert [(task.member, task.time_limit) for task in second.members()] == [("2", 120)]


def test_a_draft_that_is_submitted_again_makes_a_new_job_and_a_double_click_does_not(lab, me):
    page = Composing(me, "/jobs/new/")
    first = page.run()
    assert page.submit() == first
    second = Composing(me, f"/jobs/new/?draft={Draft.objects.get().pk}").run()
    assert (second.submission.script, lab.copies_of(first), lab.copies_of(second)) == (first.submission.script, 1, 1)
    assert second.scheduler_id != first.scheduler_id


HOLD = "python3 -c 'import sys, time; held = b\"x\" * int(sys.argv[1]) * 2**20; time.sleep(6)'"


def test_a_suggested_size_is_never_below_what_was_used(lab, me, monkeypatch):
    monkeypatch.setattr(measuring, "MEASURE_AFTER", timedelta(seconds=3))
    steps = f"#SBATCH -N 1 -n 4 --mem-per-cpu=1G\nfor i in 1 2 3 4; do srun -n 1 --exact {HOLD} 150 & done; wait"
    lopsided = f"#SBATCH -N 2 --mem=2G\nsrun bash -c 'exec \"$@\" $((SLURM_PROCID ? 1 : 500))' - {HOLD}"
    for job, used in [(lab.submit(me.login, steps), 600), (lab.submit(me.login, lopsided), 500)]:
        lab.until(job, "completed", "follow")
        lab.eventually(lambda job=job: lab.run(measuring.COUNT) or Job.objects.get(pk=job.pk).is_measured)
        # A job of under a minute gets no suggestion.
        Job.objects.filter(pk=job.pk).update(started_at=job.started_at - timedelta(minutes=1))
        second = me.opens(job, "Open with these resources").submit()
        lab.send()
        second = lab.until(second, "running", "follow")
        assert used < second.memory_mib / second.nodes < 2 * used + 256
